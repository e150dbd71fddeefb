/** Selection: each node of a lowered graph becomes the builtins that its entry in the profile's table names. */
import type { DType } from "../../../graph/dtype.js";
import { refuse } from "../../../graph/errors.js";
import { type Graph, type Node, type OpName, producedBy, Value } from "../../../graph/graph.js";
import { isIdentity, isStatic, permute, type Shape, stridesOf } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Type } from "../../../graph/type.js";
import { asArray } from "../../../ops/definition.js";
import { END } from "../../../ops/slicing.js";
import { strided } from "../../../ops/strided.js";
import {
  type OperatorTensor,
  type Quantization,
  type ShapedType,
  type Subgraph,
  tensorTypeOf,
} from "../operators/graph.js";
import { constantTensor, OperatorList } from "../operators/list.js";
import type { Builtin } from "../schema/builtins.js";
import type { OptionValues } from "../schema/encode.js";
import type { Entry, OpTable } from "./table.js";
import { storedWeight } from "./weights.js";

/** What the selectors of one file share. */
interface Selection {
  readonly ops: OpTable;
  /** One that is still being selected holds its place with `undefined`. */
  readonly subgraphs: (Subgraph | undefined)[];
  readonly transposes: Map<Tensor, Map<string, Tensor>>;
}

/** The subgraphs for a graph and its regions, the main one first. */
export function selectSubgraphs(graph: Graph, ops: OpTable): Subgraph[] {
  const selection: Selection = { ops, subgraphs: [], transposes: new Map() };
  new Selector(selection).subgraph("main", graph);
  return selection.subgraphs.filter((subgraph) => subgraph !== undefined);
}

/** A result's type, with the scale that its integers have in the file. */
type ResultType = Type & Pick<ShapedType, "quantization">;

function shapedTypeOf({ dtype, shape, list, quantization }: ResultType): ShapedType {
  if (list) refuse("it takes or gives a list of tensors, which only the ONNX target has");
  if (dtype === "string") refuse("it has a tensor of strings, which only the ONNX and SavedModel targets take");
  return { type: tensorTypeOf(dtype), shape, ...(quantization && { quantization }) };
}

/** Selects one subgraph. Each tensor is stood for by a `Value`: one of the graph's, or one that `op` made. */
export class Selector {
  readonly #list = new OperatorList("parameter");
  readonly #tensors = new Map<Value, OperatorTensor>();
  readonly #derived = new Map<Value, Map<string, Value>>();

  constructor(private readonly selection: Selection) {}

  /** Adds a builtin with one result. An operand that is `undefined` is an optional one left out. */
  op<Name extends Builtin>(
    name: Name,
    inputs: readonly (Value | undefined)[],
    result: ResultType,
    options?: OptionValues<Name>,
  ): Value {
    return this.ops(name, inputs, [result], options)[0];
  }

  ops<Name extends Builtin>(
    name: Name,
    inputs: readonly (Value | undefined)[],
    results: readonly ResultType[],
    options?: OptionValues<Name>,
  ): Value[] {
    const operands = inputs.map((input) => input && this.tensorOf(input));
    const outputs = this.#list.ops(name, operands, results.map(shapedTypeOf), options);
    return results.map(({ dtype, shape }, i) => this.bind(new Value({ dtype, shape }), outputs[i]));
  }

  constant(data: Tensor, quantization?: Quantization): Value {
    const value = new Value({ dtype: data.dtype, shape: data.shape }, data);
    return this.bind(value, constantTensor(data, quantization));
  }

  /** An int32 constant. A bound, step or index past that range means the same as the range's end. */
  ints(values: number | readonly number[], shape?: readonly number[]): Value {
    const list = [values].flat().map((value) => Math.min(Math.max(value, -END - 1), END));
    return this.constant(Tensor.of("int32", shape ?? (typeof values === "number" ? [] : [list.length]), list));
  }

  cast(x: Value, dtype: DType): Value {
    if (x.dtype === dtype) return x;
    return this.bind(new Value({ dtype, shape: x.shape }), this.#list.cast(this.tensorOf(x), tensorTypeOf(dtype)));
  }

  /** A tensor that is derived from `x`, made the first time that this `form` is asked for. */
  once(x: Value, form: string, make: () => Value): Value {
    const forms = this.#derived.get(x) ?? new Map<string, Value>();
    const value = forms.get(form) ?? make();
    this.#derived.set(x, forms.set(form, value));
    return value;
  }

  /** Sizes, bounds or indices, as the int32 that kernels take. */
  int32(x: Value): Value {
    const widened = producedBy(x, "cast")?.inputs[0];
    if (widened?.dtype === "int32") return widened;
    return this.once(x, "int32", () =>
      x.constant ? this.ints(x.constant.numbers(), x.constant.shape) : this.cast(x, "int32"),
    );
  }

  /** The shape of `x`, as int32. */
  shapeOf(x: Value): Value {
    if (isStatic(x.shape)) return this.ints(x.shape);
    const type = { dtype: "int32", shape: [x.rank] } as const;
    return this.once(x, "shape", () => this.bind(new Value(type), this.#list.shape(this.tensorOf(x))));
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

  /** One tensor for each weight and order in the file, so that it is stored once. It is computed when it is written. */
  transposed(weights: Tensor, perm: readonly number[]): Tensor {
    if (isIdentity(perm)) return weights;
    const { transposes } = this.selection;
    const orders = transposes.get(weights) ?? new Map<string, Tensor>();
    const shape = permute(weights.shape, perm);
    const compute = () => strided(weights.transient(), shape, permute(stridesOf(weights.shape), perm));
    const result = orders.get(`${perm}`) ?? Tensor.deferred(weights.dtype, shape, compute);
    transposes.set(weights, orders.set(`${perm}`, result));
    return result;
  }

  /** Adds a subgraph to the file, and gives its index. */
  subgraph(role: string, graph: Graph): number {
    const { subgraphs } = this.selection;
    const index = subgraphs.push(undefined) - 1;
    subgraphs[index] = new Selector(this.selection).select(graph, index === 0 ? role : `${role}_${index}`);
    return index;
  }

  private select(graph: Graph, name: string): Subgraph {
    const inputs = graph.inputs.map((input) => this.declare(input));
    // A stored weight waits for its reader, which may want it in another order.
    for (const node of graph.nodes) if (!storedWeight(node.outputs[0])) this.node(node);
    const outputs = graph.outputs.map((output) => this.tensorOf(output));
    return { name, tensors: [...this.#list.tensors], inputs, operators: this.#list.operators, outputs };
  }

  private node<K extends OpName>(node: Node<K>): void {
    const entry: Entry<K> | undefined = this.selection.ops[node.op];
    if (!entry) throw new Error(`Lowering left a ${node.op} node`);
    this.#list.scope = node.name || node.op;
    const results = asArray(entry.select(this, node));
    for (const [i, result] of results.entries()) this.bind(node.outputs[i], this.tensorOf(result));
  }

  private tensorOf(value: Value): OperatorTensor {
    const waiting = !this.#tensors.has(value) && storedWeight(value);
    if (waiting) this.node(waiting);
    const tensor = this.#tensors.get(value);
    if (!tensor && !value.constant) throw new Error("A value is read before it is written");
    return tensor ?? this.declare(value);
  }

  /** A parameter, or a constant of the graph's. */
  private declare(value: Value): OperatorTensor {
    const name = value.name ?? (value.constant ? "constant" : "parameter");
    const tensor = { name, ...shapedTypeOf(value), data: value.constant };
    this.bind(value, tensor);
    return tensor;
  }

  private bind(value: Value, tensor: OperatorTensor): Value {
    this.#tensors.set(value, this.#list.declare(tensor));
    return value;
  }
}
