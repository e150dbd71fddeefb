import { product } from "../../../graph/dim.js";
import { isStatic } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { constantTarget } from "../../../ops/reshaping.js";
import type { Builtin } from "../schema/builtins.js";
import type { OptionValues } from "../schema/encode.js";
import type { TensorType } from "../schema/options.js";
import { type Operator, type OperatorTensor, type Quantization, type ShapedType, tensorTypeOf } from "./graph.js";

type Operands = Operator["inputs"];

/** Of MINIMUM and MAXIMUM. */
const MAX_BOUNDED_RANK = 4;

export function constantTensor(data: Tensor, quantization?: Quantization): OperatorTensor {
  return { name: "constant", type: tensorTypeOf(data.dtype), shape: data.shape, data, quantization };
}

export const int32Vector = (values: readonly number[]): OperatorTensor =>
  constantTensor(Tensor.of("int32", [values.length], values));

/** Builds a run of operators, for a new subgraph or for one place in an old one. */
export class OperatorList {
  readonly operators: Operator[] = [];
  /** Those that were made or read here, in that order. */
  readonly tensors = new Set<OperatorTensor>();

  /** New results are named `scope`. */
  constructor(public scope: string) {}

  declare(tensor: OperatorTensor): OperatorTensor {
    this.tensors.add(tensor);
    return tensor;
  }

  ops<Name extends Builtin>(
    name: Name,
    inputs: Operands,
    results: readonly ShapedType[],
    options: OptionValues<Name> = {},
  ): OperatorTensor[] {
    for (const input of inputs) if (input) this.declare(input);
    const outputs = results.map(({ type, shape, quantization }) =>
      this.declare({ name: this.scope, type, shape, ...(quantization && { quantization }) }),
    );
    // The types cannot follow that `options` are those of `name`.
    this.operators.push({ name, options, version: 1, inputs, outputs } as Operator);
    return outputs;
  }

  /** A builtin with one result. */
  op<Name extends Builtin>(
    name: Name,
    inputs: Operands,
    result: ShapedType,
    options?: OptionValues<Name>,
  ): OperatorTensor {
    return this.ops(name, inputs, [result], options)[0];
  }

  int32(value: number): OperatorTensor {
    return this.declare(constantTensor(Tensor.scalar("int32", value)));
  }

  cast(x: OperatorTensor, type: TensorType): OperatorTensor {
    const inDataType = x.type === "UNKNOWN" ? undefined : x.type;
    return this.op("CAST", [x], { type, shape: x.shape }, { inDataType, outDataType: type });
  }

  /** The same elements in a tensor of their own. */
  copy(x: OperatorTensor): OperatorTensor {
    if (x.quantization) {
      const sizes = constantTarget(x.shape, x.shape);
      return this.op("RESHAPE", [x, sizes ? int32Vector(sizes) : this.shape(x)], x);
    }
    return x.type === "UINT64" || x.type === "UNKNOWN" ? this.op("BITCAST", [x], x) : this.cast(x, x.type);
  }

  /** Floats, held between `-limit` and `limit`. The builtin kernels keep a NaN only in their second operand. */
  bounded(x: OperatorTensor, limit: number): OperatorTensor {
    if (x.shape.length > MAX_BOUNDED_RANK) {
      const flat = this.op("RESHAPE", [x, int32Vector([-1])], { type: x.type, shape: [product(x.shape)] });
      const sizes = isStatic(x.shape) ? int32Vector(x.shape) : this.shape(x);
      return this.op("RESHAPE", [this.bounded(flat, limit), sizes], x);
    }
    const [high, low] = [limit, -limit].map((end) => constantTensor(Tensor.scalar("float32", end)));
    return this.op("MAXIMUM", [low, this.op("MINIMUM", [high, x], x)], x);
  }

  /** The sizes of `x`, as int32. */
  shape(x: OperatorTensor): OperatorTensor {
    return this.op("SHAPE", [x], { type: "INT32", shape: [x.shape.length] }, { outType: "INT32" });
  }
}
