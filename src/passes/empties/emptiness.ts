/** Which dynamic sizes may be 0 when a model runs, and so are worth the cost of a guard. */
import * as D from "../../graph/dim.js";
import type { Call, Node, Value } from "../../graph/graph.js";
import type { Shape } from "../../graph/shape.js";
import { rolesOf } from "../../ops/axes/queries.js";

// biome-ignore format: one list
export const IMAGE_OPS = new Set<Node["op"]>([
  "conv", "conv_transpose", "max_pool", "average_pool", "resize", "depth_to_space", "space_to_depth",
]);

/** Inputs that name a dimension alike are meant to agree on it. */
export const keysOf = (size: D.Dim): string[] => D.symbolsOf(size).map(({ name, key }) => name ?? key);

/** The sizes without which a node fails. */
function neededSizes(call: Call): Shape {
  const [x] = call.inputs;
  if (call.op === "softmax") return [x.shape[call.attrs.axis]];
  return rolesOf(call, 0).flatMap((role, axis) => (role === "windowed" ? [x.shape[axis]] : []));
}

const batchSizes = ({ op, inputs }: Node): Shape =>
  op === "softmax" || IMAGE_OPS.has(op) ? inputs[0].shape.slice(0, 1) : [];

const comesFromData = (bound: Value) => !bound.constant && !bound.symbolic?.every(D.isKnown);

/** The sizes that the data decide: how much a node finds, or where it cuts. */
function foundSizes({ op, inputs, outputs: [y] }: Node): Shape {
  const [x, ...bounds] = inputs;
  if (op === "slice" && bounds.some(comesFromData)) return y.shape.filter((size, axis) => !D.same(size, x.shape[axis]));
  const countsData = op === "non_zero" || (op === "range" && comesFromData(bounds[0]));
  return countsData ? [y.shape[0]] : [];
}

/** What a graph tells of its sizes. */
export class Emptiness {
  readonly #needed: ReadonlySet<string>;
  readonly #batches: ReadonlySet<string>;
  readonly #found: ReadonlySet<string>;

  constructor(nodes: readonly Node[]) {
    this.#needed = new Set(nodes.flatMap(neededSizes).flatMap(keysOf));
    this.#batches = new Set(nodes.flatMap(batchSizes).flatMap(keysOf));
    this.#found = new Set(nodes.flatMap(foundSizes).flatMap(keysOf));
  }

  mayBeEmpty(size: D.Dim): boolean {
    if (typeof size === "number") return size === 0;
    return !D.atMost(1, size) && !keysOf(size).every((key) => this.#needed.has(key));
  }

  mayBeEmptyBatch(size: D.Dim): boolean {
    const isOrdinary = keysOf(size).some((key) => this.#batches.has(key));
    return isOrdinary ? this.mayFindNothing(size) : this.mayBeEmpty(size);
  }

  /** Whether the size can be 0 though every input has elements. */
  mayFindNothing(size: D.Dim): boolean {
    if (size === 0) return true;
    return this.mayBeEmpty(size) && keysOf(size).some((key) => this.#found.has(key));
  }
}
