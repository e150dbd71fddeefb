import type { DType } from "../../../graph/dtype.js";
import { refuse } from "../../../graph/errors.js";
import { type Graph, type Model, type Node, type OpName, Value } from "../../../graph/graph.js";
import { isStatic, type Shape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Type } from "../../../graph/type.js";
import { asArray } from "../../../ops/definition.js";
import { END } from "../../../ops/slicing.js";
import type { Builtin } from "../schema/builtins.js";
import {
  type OperatorEntry,
  type OptionValues,
  optionsEntry,
  type SubGraphEntry,
  type TensorEntry,
} from "../schema/encode.js";
import type { Activation, TensorType } from "../schema/options.js";
import type { FileWriter } from "./file.js";
import { boundedWindows, overwrittenViews, readAgain, type Step, sizedLate } from "./hazards.js";
import type { Entry } from "./table.js";
import { versionOf } from "./versions.js";
import { storedWeight } from "./weights.js";

export function tensorTypeOf(dtype: DType): TensorType {
  if (dtype === "string") refuse("it has a tensor of strings, which only the ONNX and SavedModel targets take");
  return dtype.toUpperCase() as Uppercase<typeof dtype>;
}

/** The activation that an op can apply to its own result in place of `node`. */
export function fusibleActivation(node: Node): Activation | undefined {
  if (node.op === "relu") return "RELU";
  if (node.op !== "clip") return undefined;
  const { min, max } = node.attrs;
  return min === 0 && max === 6 ? "RELU6" : min === -1 && max === 1 ? "RELU_N1_TO_1" : undefined;
}

/** Writes one subgraph. Each tensor is stood for by a `Value`: one of the graph's, or one that `op` made. */
export class SubgraphWriter {
  private readonly tensors: TensorEntry[] = [];
  private readonly values: Value[] = [];
  private readonly operators: (OperatorEntry & Step)[] = [];
  private readonly indices = new Map<Value, number>();
  private readonly derived = new Map<Value, Map<string, Value>>();
  private readonly fused = new Set<Node>();
  /** The name of the node in hand, which its tensors take. */
  private scope = "";

  constructor(readonly file: FileWriter) {}

  /** Writes a builtin with one result. An operand that is `undefined` is an optional one left out. */
  op<Name extends Builtin>(
    name: Name,
    inputs: readonly (Value | undefined)[],
    result: Type,
    options: OptionValues<Name> = {},
  ): Value {
    return this.ops(name, inputs, [result], options)[0];
  }

  ops<Name extends Builtin>(
    name: Name,
    inputs: readonly (Value | undefined)[],
    results: readonly Type[],
    options: OptionValues<Name> = {},
  ): Value[] {
    const operands = inputs.map((input) => (input ? this.index(input) : -1));
    const outputs = results.map(({ dtype, shape }) => new Value({ dtype, shape }));
    this.operators.push({
      name,
      opcodeIndex: this.file.opcode(name, versionOf(name, inputs, options)),
      inputs: operands,
      outputs: outputs.map((output) => this.declare(output)),
      ...optionsEntry(name, options),
    });
    return outputs;
  }

  constant(tensor: Tensor, quantization?: TensorEntry["quantization"]): Value {
    const value = new Value({ dtype: tensor.dtype, shape: tensor.shape }, tensor);
    this.declare(value, quantization);
    return value;
  }

  /** An int32 constant. */
  ints(values: number | readonly number[], shape?: readonly number[]): Value {
    const list = [values].flat().map((value) => Math.min(Math.max(value, -END - 1), END));
    return this.constant(Tensor.of("int32", shape ?? (typeof values === "number" ? [] : [list.length]), list));
  }

  cast(x: Value, dtype: DType): Value {
    if (x.dtype === dtype) return x;
    return this.op(
      "CAST",
      [x],
      { dtype, shape: x.shape },
      { inDataType: tensorTypeOf(x.dtype), outDataType: tensorTypeOf(dtype) },
    );
  }

  /** A tensor that is derived from `x`, written the first time that this `form` is asked for. */
  once(x: Value, form: string, write: () => Value): Value {
    const forms = this.derived.get(x) ?? new Map<string, Value>();
    const value = forms.get(form) ?? write();
    this.derived.set(x, forms.set(form, value));
    return value;
  }

  /** Sizes, bounds or indices, as the int32 that kernels take. */
  int32(x: Value): Value {
    return this.once(x, "int32", () =>
      x.constant ? this.ints(x.constant.numbers(), x.constant.shape) : this.cast(x, "int32"),
    );
  }

  /** The shape of `x`, as int32. */
  shapeOf(x: Value): Value {
    return isStatic(x.shape) ? this.ints(x.shape) : this.readShape(x);
  }

  readShape(x: Value): Value {
    return this.once(x, "shape", () =>
      this.op("SHAPE", [x], { dtype: "int32", shape: [x.rank] }, { outType: "INT32" }),
    );
  }

  /** Reshapes to `sizes`, which are fixed but for one -1, or computed. */
  reshape(x: Value, shape: Shape, sizes: readonly number[] | Value): Value {
    const type = { dtype: x.dtype, shape };
    // An empty list of sizes has no buffer, so runtimes would not see that it is constant.
    if (shape.length === 0) return this.op("SQUEEZE", [x], type);
    return sizes instanceof Value
      ? this.op("RESHAPE", [x, sizes], type)
      : this.op("RESHAPE", [x, this.ints(sizes)], type, { newShape: sizes });
  }

  /** Takes over the activation that follows `node`, if it is all that reads the result. */
  activation({ outputs: [result] }: Node): Activation {
    const next = this.file.uses.only(result);
    const activation = next && result.dtype === "float32" ? fusibleActivation(next) : undefined;
    if (!next || !activation) return "NONE";
    this.fused.add(next);
    return activation;
  }

  main({ graph, inputs, outputs }: Model): SubGraphEntry {
    return this.write(graph, (i) => inputs.indexOf(outputs[i]), [...inputs, ...outputs]);
  }

  /** A loop's body. Runtimes copy each result over its parameter in turn, so only that parameter may be the result. */
  body(graph: Graph): SubGraphEntry {
    return this.write(graph, (i) => i);
  }

  /** `prologue` may write ops on the parameters, ahead of the graph's own. */
  branch(graph: Graph, prologue: () => void): SubGraphEntry {
    for (const input of graph.inputs) this.declare(input);
    prologue();
    return this.write(graph, () => -1);
  }

  /** Each result gets a computed tensor of its own, except that result `i` may be the parameter `twin(i)`. */
  private write(graph: Graph, twin: (i: number) => number, names: readonly string[] = []): SubGraphEntry {
    const inputs = graph.inputs.map((input) => this.indices.get(input) ?? this.declare(input));
    // A stored weight waits for its reader, which may want it in another order.
    for (const node of graph.nodes) if (!storedWeight(node.outputs[0])) this.node(node);
    const taken = new Set([...inputs, ...(names.length > 0 ? this.unfitOutputs(graph) : [])]);
    const outputs = graph.outputs.map((value, i) => {
      const shared = value.constant || taken.has(this.index(value));
      const index = this.index(shared && value !== graph.inputs[twin(i)] ? this.copy(value) : value);
      taken.add(index);
      return index;
    });
    if (this.file.profile.runtime === "litert") {
      for (const index of [...overwrittenViews(this.operators), ...boundedWindows(this.operators)])
        this.readShape(this.values[index]);
    }
    const ends = [...inputs, ...outputs];
    const given = new Map(names.map((name, i) => [ends[i], name]));
    return { tensors: this.named(given), operators: this.operators, inputs, outputs };
  }

  /** The tensors from which a caller could not read the model's outputs. */
  private unfitOutputs({ outputs }: Graph): number[] {
    if (this.file.profile.runtime === "onert")
      return readAgain(
        this.operators,
        outputs.map((value) => this.index(value)),
      );
    const late = sizedLate(this.operators, (index) => !!this.values[index].constant);
    return late.filter((index) => !isStatic(this.values[index].shape));
  }

  private node<K extends OpName>(node: Node<K>): void {
    const entry: Entry<K> | undefined = this.file.profile.ops[node.op];
    this.scope = node.name || node.op;
    const results = this.fused.has(node as Node) ? node.inputs : entry?.write(this, node);
    if (!results) throw new Error(`Lowering left a ${node.op} node`);
    for (const [i, result] of asArray(results).entries()) this.indices.set(node.outputs[i], this.index(result));
  }

  copy(x: Value): Value {
    const type = tensorTypeOf(x.dtype);
    return x.dtype === "uint64"
      ? this.op("BITCAST", [x], x)
      : this.op("CAST", [x], x, { inDataType: type, outDataType: type });
  }

  private index(value: Value): number {
    const stored = !this.indices.has(value) && storedWeight(value);
    if (stored) this.node(stored);
    const index = this.indices.get(value);
    if (index === undefined && !value.constant) throw new Error("A value is read before it is written");
    return index ?? this.declare(value);
  }

  private declare(value: Value, quantization?: TensorEntry["quantization"]): number {
    const { dtype, shape, constant } = value;
    if (value.list) refuse("it takes or gives a list of tensors, which only the ONNX target has");
    this.indices.set(value, this.values.push(value) - 1);
    this.tensors.push({
      name: value.name ?? (constant ? "constant" : this.scope || "parameter"),
      type: tensorTypeOf(dtype),
      shape: shape.map(this.file.placeholder),
      shapeSignature: isStatic(shape) ? undefined : shape.map((dim) => (typeof dim === "number" ? dim : -1)),
      hasRank: true,
      buffer: constant && this.file.buffer(constant),
      quantization,
    });
    return this.tensors.length - 1;
  }

  /** The tensors with unique names: those `given`, and the others' own with their index. */
  private named(given: ReadonlyMap<number, string>): TensorEntry[] {
    const reserved = new Set(given.values());
    return this.tensors.map((tensor, index) => {
      let name = `${tensor.name};${index}`;
      while (reserved.has(name)) name += "_";
      return { ...tensor, name: given.get(index) ?? name };
    });
  }
}
