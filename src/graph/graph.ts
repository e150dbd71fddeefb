import * as D from "./dim.js";
import type { Draft } from "./draft.js";
import type { DType } from "./dtype.js";
import { fixedSize, repeated, type Shape } from "./shape.js";
import type { Tensor } from "./tensor.js";
import type { ListType, Type } from "./type.js";

/** Each op's attributes, by its name. The file that defines an op adds it here. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface OpAttributes {}

export type OpName = keyof OpAttributes;
export type NoAttributes = Record<string, never>;

/** A parameter of a graph, an output of a node, or a constant, which belongs to no graph and is visible in all. */
export class Value implements Type {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly list: ListType | undefined;
  readonly symbolic: readonly D.Dim[] | undefined;
  /** The source's name for a value with the same elements in the same order, if there is one. */
  name: string | undefined;

  constructor(
    type: Type,
    readonly constant?: Tensor,
    readonly producer?: Node,
  ) {
    this.dtype = type.dtype;
    this.shape = type.shape;
    this.list = type.list;
    this.symbolic = type.symbolic;
  }

  get rank(): number {
    return this.shape.length;
  }
}

/** An op applied to values. Testing `op` narrows `attrs`. */
export type Call<K extends OpName = OpName> = {
  [P in K]: { readonly op: P; readonly attrs: OpAttributes[P]; readonly inputs: readonly Value[] };
}[K];

export type Node<K extends OpName = OpName> = {
  [P in K]: {
    readonly op: P;
    readonly attrs: OpAttributes[P];
    readonly inputs: readonly Value[];
    readonly outputs: readonly Value[];
    /** The source's name for the node that this one came from; several nodes may share it. */
    readonly name: string;
  };
}[K];

/**
 * A model's main graph or a region. It is closed and in order: each node sees only parameters, constants and the
 * results of earlier nodes. A graph comes from the builder, or from one of the edits here, and never changes.
 */
export class Graph {
  private constructor(
    readonly inputs: readonly Value[],
    readonly nodes: readonly Node[],
    readonly outputs: readonly Value[],
    /** Anonymous symbols are numbered below this, so that a rewrite can use numbers that mean nothing here. */
    readonly symbolCount: number,
  ) {}

  /** For the builder, which alone has drafts. */
  static from(draft: Draft, symbolCount: number): Graph {
    return new Graph(draft.inputs, draft.nodes, draft.outputs, symbolCount);
  }

  /**
   * The part that computes `outputs` from `inputs`, which may be any of the graph's values, or new ones that nothing
   * reads. `narrow` may give a node with fewer operands and results in a node's place.
   */
  part(inputs: readonly Value[], outputs: readonly Value[], narrow?: (node: Node) => Node): Graph {
    return this.#edited(inputs, neededNodes(this.nodes, outputs, { given: inputs, narrow }), outputs);
  }

  /** The same nodes, in the order of their stages. Those of one stage keep their order. */
  staged(stageOf: (node: Node) => number): Graph {
    const nodes = this.nodes.toSorted((a, b) => stageOf(a) - stageOf(b));
    return this.#edited(this.inputs, nodes, this.outputs);
  }

  #edited(inputs: readonly Value[], nodes: readonly Node[], outputs: readonly Value[]): Graph {
    const defined = new Set(inputs);
    const ensureDefined = (values: readonly Value[], reader: string) => {
      if (values.every((value) => value.constant || defined.has(value))) return;
      throw new Error(`An edit leaves ${reader} with a value that is not defined before it`);
    };
    for (const node of nodes) {
      ensureDefined(node.inputs, node.op);
      for (const value of node.outputs) defined.add(value);
    }
    ensureDefined(outputs, "a result");
    return new Graph(inputs, nodes, outputs, this.symbolCount);
  }
}

/** The nodes that `outputs` are computed by, in their order, short of those behind the `given` values. */
export function neededNodes(
  nodes: readonly Node[],
  outputs: readonly Value[],
  { given = [], narrow }: { given?: readonly Value[]; narrow?: (node: Node) => Node } = {},
): Node[] {
  const known = new Set(given);
  const needed = new Set(outputs);
  const kept: Node[] = [];
  for (const whole of nodes.toReversed()) {
    if (!whole.outputs.some((value) => needed.has(value) && !known.has(value))) continue;
    const node = narrow?.(whole) ?? whole;
    for (const value of node.inputs) needed.add(value);
    kept.push(node);
  }
  return kept.reverse();
}

/** Something that a file says about its model, such as the names of its classes. No answer depends on it. */
export interface Annotation {
  readonly name: string;
  /**
   * A `text` is a value under a key, and a `file` one that came with the model. A `table` describes the inputs and outputs
   * in TFLite's binary form. What is `opaque` cannot be carried anywhere, and has no bytes here.
   */
  readonly kind: "text" | "file" | "table" | "opaque";
  readonly bytes: Uint8Array;
}

export interface Model {
  readonly graph: Graph;
  /** One name for each of the graph's inputs and outputs. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** Inputs that stand for state which the source kept between calls. Each NAME has an output NAME_next. */
  readonly states: readonly string[];
  /** What states start from, by name, unless that is zeros. A scalar fills a state of any shape. */
  readonly starts?: ReadonlyMap<string, Tensor>;
  readonly metadata?: readonly Annotation[];
  /** The source's runtime rounds activations where the graph does not, as with dynamic-range weights. */
  readonly roundsActivations?: boolean;
  /** Sentences for the summary: whatever the user has to know. */
  readonly notes: readonly string[];
}

export const nextState = (name: string): string => `${name}_next`;

/** Taken from `OpName`, which is empty in a program that sees only the library's public types. */
export type ControlOp = Extract<OpName, "if" | "while" | "scan">;

/** Whether a call holds regions. */
export const isControl = <C extends Call>(call: C): call is C & Call<ControlOp> =>
  call.op === "if" || call.op === "while" || call.op === "scan";

export function regionsOf(call: Call): Graph[] {
  return Object.values(call.attrs).filter((attribute) => attribute instanceof Graph);
}

/** Every node, with those of a region before the node that holds it. */
export function allNodes(graph: Graph, found: Node[] = []): Node[] {
  for (const node of graph.nodes) {
    if (isControl(node)) {
      for (const region of regionsOf(node)) allNodes(region, found);
    }
    found.push(node);
  }
  return found;
}

export const hasOp = (graph: Graph, ...ops: OpName[]): boolean => allNodes(graph).some((node) => ops.includes(node.op));

/** The node that computes `value`, if its op is one of `ops`. */
export function producedBy<K extends OpName>(value: Value, ...ops: K[]): Node<K> | undefined {
  const node = value.producer;
  return node && (ops as OpName[]).includes(node.op) ? (node as Node as Node<K>) : undefined;
}

/** Who reads each value, in a graph and its regions. */
export class Uses {
  readonly #readers = new Map<Value, Node[]>();
  readonly #results = new Set<Value>();

  constructor(graph: Graph) {
    const nodes = allNodes(graph);
    for (const { outputs } of [graph, ...nodes.flatMap(regionsOf)])
      for (const value of outputs) this.#results.add(value);
    for (const node of nodes) {
      for (const value of node.inputs) {
        const readers = this.#readers.get(value);
        if (readers) readers.push(node);
        else this.#readers.set(value, [node]);
      }
    }
  }

  /** A node stands here once for each time that it takes the value. */
  readers(value: Value): readonly Node[] {
    return this.#readers.get(value) ?? [];
  }

  /** Whether the value is an output of its graph. */
  isResult(value: Value): boolean {
    return this.#results.has(value);
  }

  count(value: Value): number {
    return this.readers(value).length + (this.isResult(value) ? 1 : 0);
  }

  /** The one node that reads the value, if nothing else needs it. */
  only(value: Value): Node | undefined {
    return this.count(value) === 1 ? this.readers(value)[0] : undefined;
  }
}

/** Far above the rank of any real tensor. */
const MAX_CONTENTS = 1024;

/** What is known of each element of a small integer tensor, such as a shape operand. */
export function contents(value: Value): readonly D.Dim[] {
  if (value.symbolic) return value.symbolic;
  if (value.constant) return value.constant.numbers();
  const length = fixedSize(D.product(value.shape), "the number of axes");
  return repeated(D.UNKNOWN, Math.min(length, MAX_CONTENTS));
}

/** The one number that fills a constant or a broadcast constant, if there is one. */
export function splatOf(value: Value): number | undefined {
  const tensor = (producedBy(value, "broadcast")?.inputs[0] ?? value).constant;
  // Large tensors are weights, and not worth decoding to find out.
  if (!tensor || tensor.size === 0 || tensor.size > 1 << 16 || tensor.dtype === "string") return undefined;
  const { data } = tensor;
  for (let i = 1; i < data.length; i++) if (!Object.is(data[i], data[0])) return undefined;
  return typeof data[0] === "number" || Number.isSafeInteger(Number(data[0])) ? Number(data[0]) : undefined;
}
