import { type Graph, type Node, type OpName, Value } from "../../../graph/graph.js";
import { repeated } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Type } from "../../../graph/type.js";
import type { Capabilities, Support } from "../../../passes/capabilities.js";
import { Fences } from "../../fences.js";
import type { Fragments, Recipe } from "../../fragments.js";
import { Names } from "../../names.js";
import type { LongList } from "./long-lists.js";
import { optimizerFences } from "./optimizer.js";
import { asDeclared, type PlainAttribute } from "./protos.js";

/** When ONNX has an op, and how it is written. `write` has to emit each of the node's outputs. */
export interface Entry<K extends OpName = OpName> extends Support<K> {
  write(w: GraphWriter, node: Node<K>): void;
}

/** An op that the opset in hand lacks is absent or undefined. */
export type Table = { readonly [K in OpName]?: Entry<K> };

export interface OnnxCapabilities extends Capabilities {
  readonly ops: Table;
}

/** An op of the default domain by its name, or one of another domain. */
export type Operator = string | { readonly type: string; readonly domain: string; readonly version: number };
/** Undefined leaves out an optional operand, result or attribute. */
export type Operand = Value | Tensor | undefined;
export type Attributes = Readonly<Record<string, PlainAttribute | LongList | GraphWriter | undefined>>;

export interface OnnxNode {
  readonly name: string;
  readonly opType: string;
  readonly domain: string | undefined;
  readonly input: string[];
  readonly output: string[];
  readonly attributes: Attributes;
}

export interface Declared {
  readonly name: string;
  readonly type: Type;
}

/** What the graphs of one file share. ONNX has a single namespace for the values of all of them. */
export class ModelWriter {
  readonly values: Names;
  readonly nodes = new Names();
  readonly fences = new Fences(optimizerFences);
  /** The version of each further domain. */
  readonly domains = new Map<string, number>();
  /**
   * Each stands in the innermost graph that encloses all its readers. It is then written once, and in the loop body
   * itself where it can be: ONNX Runtime repacks a convolution's weights only if they are in the same graph.
   */
  readonly initializers = new Map<Tensor | string, { name: string; tensor: Tensor; home: GraphWriter }>();

  constructor(
    readonly opset: number,
    readonly table: Table,
    readonly fragments: Fragments,
    interfaceNames: readonly string[],
  ) {
    this.values = new Names(interfaceNames);
  }
}

/** Up to this size, constants are shapes, axes and the like, which shape inference sees only in their own graph. */
const LOCAL_ELEMENTS = 32;

/** Collects one ONNX graph: the main one, a branch or a loop body. */
export class GraphWriter {
  readonly name: string;
  readonly inputs: Declared[] = [];
  nodes: OnnxNode[] = [];
  readonly outputs: Declared[] = [];
  readonly computed = new Map<string, Type>();
  readonly #names = new Map<Value, string>();
  readonly #shared = new Map<string, Value>();
  readonly #depth: number;
  /** The source's name for the node in hand. */
  #origin = "";

  constructor(
    private readonly model: ModelWriter,
    name: string,
    private readonly parent?: GraphWriter,
  ) {
    this.name = model.nodes.claim(name);
    this.#depth = parent ? parent.#depth + 1 : 0;
  }

  get opset(): number {
    return this.model.opset;
  }

  /** Adds a node that gives `outputs`. */
  emit(
    operator: Operator,
    inputs: readonly Operand[],
    outputs: readonly (Value | undefined)[],
    attributes: Attributes = {},
  ): void {
    const opType = typeof operator === "string" ? operator : operator.type;
    const domain = typeof operator === "string" ? undefined : operator.domain;
    if (typeof operator !== "string") this.model.domains.set(operator.domain, operator.version);
    // A `Loop` has to have both its trip count and its condition, if only as empty names.
    const least = opType === "Loop" ? 2 : 0;
    const given = <T>(items: readonly T[]) => items.slice(0, Math.max(items.findLastIndex(Boolean) + 1, least));
    const input = given(inputs).map((operand) => (operand ? this.#nameOf(operand) : ""));
    const output = given(outputs).map((value) => (value ? this.#define(value, opType) : ""));
    this.nodes.push({
      name: this.model.nodes.claim(this.#origin || opType),
      opType,
      domain,
      input,
      output,
      attributes,
    });
  }

  /** Adds a node on the way to a result, and gives its one output. */
  step(operator: Operator, inputs: readonly Operand[], result: Type, attributes?: Attributes): Value {
    const value = new Value(result);
    this.emit(operator, inputs, [value], attributes);
    return value;
  }

  /** A graph to hang on the node in hand. It may read this graph's values. */
  subgraph(role: string): GraphWriter {
    const graph = new GraphWriter(this.model, this.#origin ? `${this.#origin}/${role}` : role, this);
    graph.#origin = this.#origin;
    return graph;
  }

  input(type: Type, name = this.model.values.claim(`${this.name}/input`)): Value {
    const value = new Value(type);
    this.#names.set(value, name);
    this.inputs.push({ name, type });
    return value;
  }

  /** Writes a graph's nodes with these values for its parameters, and gives its results. */
  inline(graph: Graph, parameters: readonly Value[]): readonly Value[] {
    const origin = this.#origin;
    for (const [i, parameter] of graph.inputs.entries()) this.#names.set(parameter, this.#nameOf(parameters[i]));
    const fenced = this.model.fences.in(graph);
    for (const node of graph.nodes) {
      const entry = this.model.table[node.op] as Entry | undefined;
      if (!entry) throw new Error(`Lowering left a ${node.op}, which ONNX lacks`);
      this.#origin = node.name || origin;
      const outputs = node.outputs.map((y) => (fenced.has(y) ? new Value(y) : y));
      entry.write(this, { ...node, outputs });
      for (const [i, y] of node.outputs.entries()) if (fenced.has(y)) this.fence(outputs[i], y);
    }
    this.#origin = origin;
    return graph.outputs;
  }

  /** Passes `x` on through a `Reshape` in which each 0 keeps a size, and which the optimiser does not look through. */
  fence(x: Value, y = new Value(x)): Value {
    this.emit("Reshape", [x, Tensor.of("int64", [x.rank], repeated(0, x.rank))], [y]);
    return y;
  }

  /** Writes what the recipe builds from the operands, and gives its result. */
  build(operands: readonly Value[], recipe: Recipe): Value {
    return this.inline(this.model.fragments.build(operands, recipe), operands)[0];
  }

  /** The value that `write` gave when this graph first asked for the key. */
  once(key: string, write: () => Value): Value {
    const value = this.#shared.get(key) ?? write();
    this.#shared.set(key, value);
    return value;
  }

  /** Has a value that is yet to be computed take this name, unless it has one already. */
  reserve(value: Value, name: string): void {
    if (value.producer && !this.#names.has(value)) this.#names.set(value, name);
  }

  /** Makes an output of the main graph. */
  export(value: Value, name: string): void {
    const own = this.#nameOf(value);
    if (own !== name && !this.outputs.some((output) => output.name === name)) {
      const copy = new Value(value);
      this.#names.set(copy, name);
      this.emit("Identity", [value], [copy]);
    }
    this.computed.delete(name);
    this.outputs.push({ name, type: asDeclared(value) });
  }

  /** Makes an output of a subgraph, each of which has to come from a node of its own. */
  yield(value: Value): void {
    const own = this.#nameOf(value);
    const name = this.computed.has(own) ? own : this.#nameOf(this.step("Identity", [value], value));
    this.computed.delete(name);
    this.outputs.push({ name, type: value });
  }

  #define(value: Value, opType: string): string {
    const name = this.#names.get(value) ?? this.model.values.claim(value.name || `${opType}_output`);
    this.#names.set(value, name);
    this.computed.set(name, value);
    return name;
  }

  #nameOf(operand: Value | Tensor): string {
    if (operand instanceof Tensor) return this.#initializer(operand);
    if (operand.constant) return this.#initializer(operand.constant, operand.name);
    const name = this.#names.get(operand) ?? (this.parent ? this.parent.#nameOf(operand) : undefined);
    if (name === undefined) throw new Error(`A value is read before it is written, at ${this.#origin}`);
    return name;
  }

  #initializer(tensor: Tensor, wanted?: string): string {
    const { initializers, values } = this.model;
    const local = tensor.size <= LOCAL_ELEMENTS && tensor.dtype !== "string";
    const key = local ? `${tensor.dtype} ${tensor.shape} ${tensor.bytes().join()} ${this.name}` : tensor;
    const entry = initializers.get(key) ?? { name: values.claim(wanted || "constant"), tensor, home: this };
    initializers.set(key, entry);
    entry.home = this.#enclosing(entry.home);
    return entry.name;
  }

  /** The innermost graph that holds both. */
  #enclosing(other: GraphWriter): GraphWriter {
    if (this.#depth < other.#depth) return other.#enclosing(this);
    return this === other || !this.parent ? this : this.parent.#enclosing(other);
  }
}
