/** Follows the axis of time through a graph, and builds each node for one call. */
import * as D from "../../graph/dim.js";
import { type Blocker, Refusal, refuse, UnsupportedError } from "../../graph/errors.js";
import type { Call, Graph, Node, OpName, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { asArray } from "../../ops/definition.js";
import { type Flow, type Handler, pendingOf, type Site } from "./flow.js";
import type { Memory } from "./memory.js";
import { gather, slice } from "./picked.js";
import { cumulativeSum, recurrentLayer, scan } from "./scanned.js";
import { broadcast, random, range, reshape } from "./shapes.js";
import { isStream, through, throughRegions } from "./through.js";
import { FIX_OTHERS, growingAxes, type Timeline } from "./timeline.js";
import { pad, resize, slidingWindow, transposedWindow } from "./windowed.js";

/** A handler leaves a node to its map of axes by giving undefined, as all other ops are. */
const HANDLERS: { readonly [K in OpName]?: Handler<K> } = {
  conv: slidingWindow,
  max_pool: slidingWindow,
  average_pool: slidingWindow,
  conv_transpose: transposedWindow,
  resize,
  pad,
  slice,
  gather,
  reshape,
  broadcast,
  range,
  random_uniform: random,
  random_normal: random,
  lstm: recurrentLayer,
  gru: recurrentLayer,
  rnn: recurrentLayer,
  cum_sum: cumulativeSum,
  scan,
  while: throughRegions,
  if: throughRegions,
};

export const LENGTH: Flow = { kind: "unknown", reason: "it computes with the length of the whole sequence" };

export interface Setting {
  readonly b: Builder;
  readonly memory: Memory;
  readonly timeline: Timeline;
  /** The values whose chunks have to reach the end of the sequence so far. */
  readonly toEnd: ReadonlySet<Value>;
  isRead(result: Value): boolean;
}

export class Follower {
  readonly #flows = new Map<Value, Flow>();
  /** What each symbol of the old graph is in the new one. */
  readonly #sizes = new Map<string, D.Dim>();
  readonly #needingEnd = new Set<Node>();

  constructor(private readonly setting: Setting) {}

  /** The flows of a graph's results. One error lists each node at which a way through the graph ends. */
  follow(graph: Graph, parameters: readonly Flow[]): Flow[] {
    const { b } = this.setting;
    const { origin } = b;
    const blockers: Blocker[] = [];
    const lost = new Set<Value>();
    for (const [i, parameter] of graph.inputs.entries()) this.#record(parameter, parameters[i]);
    for (const node of graph.nodes) {
      b.origin = node.name || origin;
      const flows = node.inputs.some((x) => lost.has(x)) ? undefined : this.#attempt(node, blockers);
      for (const [i, y] of node.outputs.entries()) {
        if (flows) this.#record(y, flows[i]);
        else lost.add(y);
      }
    }
    b.origin = origin;
    if (blockers.length > 0) throw new UnsupportedError(blockers);
    return graph.outputs.map((y) => this.#flowOf(y));
  }

  /** The values whose pending steps something needs, for an answer about the sequence so far. */
  neededToEnd({ nodes }: Graph): Set<Value> {
    const needed = new Set<Value>();
    for (const node of nodes.toReversed()) {
      if (!this.#needingEnd.has(node) && !node.outputs.some((y) => needed.has(y))) continue;
      for (const x of node.inputs) {
        const flow = this.#flowOf(x);
        if (isStream(flow) && (flow.padding || pendingOf(flow) > 0)) needed.add(x);
      }
    }
    return needed;
  }

  #flowOf(old: Value): Flow {
    const flow = old.constant
      ? { kind: "fixed" as const, value: this.setting.b.constant(old.constant) }
      : this.#flows.get(old);
    if (!flow) throw new Error("A value is used before it is followed");
    return flow;
  }

  #record(old: Value, flow: Flow): void {
    this.#flows.set(old, flow);
    if (flow.kind === "unknown") return;
    const { shape } = isStream(flow) ? flow.chunk : flow.value;
    for (const [axis, size] of old.shape.entries()) {
      const atom = D.atomOf(size);
      const isTime = isStream(flow) && axis === flow.axis;
      if (atom?.kind === "symbol" && !isTime && !this.#sizes.has(atom.key)) this.#sizes.set(atom.key, shape[axis]);
    }
  }

  #isKnown(old: D.Dim): boolean {
    return D.isKnown(old) && D.symbolsOf(old).every(({ key }) => this.#sizes.has(key));
  }

  #size(old: D.Dim): D.Dim {
    if (!this.#isKnown(old)) refuse("one of its sizes is known only when the model runs", FIX_OTHERS);
    return D.substitute(old, ({ key }) => this.#sizes.get(key));
  }

  #attempt(node: Node, blockers: Blocker[]): readonly Flow[] | undefined {
    try {
      return this.#visit(node);
    } catch (error) {
      if (!(error instanceof UnsupportedError)) throw error;
      blockers.push(...(error instanceof Refusal ? [error.at(node.op, node.name)] : error.blockers));
      return undefined;
    }
  }

  #visit(node: Node): readonly Flow[] {
    const { b, toEnd } = this.setting;
    const operands = node.inputs.map((x) => this.#flowOf(x));
    const values = operands.flatMap((flow) => (flow.kind === "fixed" || flow.kind === "latest" ? [flow.value] : []));
    if (values.length === operands.length && node.outputs.every((y) => growingAxes(y).length === 0)) {
      const kind = operands.some((flow) => flow.kind === "latest") ? "latest" : "fixed";
      return b.copy({ op: node.op, attrs: node.attrs, inputs: values } as Call).map((value) => ({ kind, value }));
    }
    const [{ symbolic, shape, dtype }] = node.outputs;
    if (symbolic && node.outputs.length === 1) {
      if (!symbolic.every((size) => this.#isKnown(size))) return [LENGTH];
      const sizes = b.dims(symbolic.map((size) => this.#size(size)));
      return [{ kind: "fixed", value: b.cast(b.reshape(sizes, shape), dtype) }];
    }
    const site: Site = {
      ...this.setting,
      node,
      operands,
      toEnd: node.outputs.some((y) => toEnd.has(y)),
      needEnd: () => this.#needingEnd.add(node),
      size: (old) => this.#size(old),
      follow: (region, parameters) => this.follow(region, parameters),
    };
    const handler = HANDLERS[node.op] as Handler<OpName> | undefined;
    return asArray(handler?.(site) ?? through(site));
  }
}
