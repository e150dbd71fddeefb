/** What each value of the whole-sequence graph has become in the graph of one call. */
import * as D from "../../graph/dim.js";
import { refuse } from "../../graph/errors.js";
import type { Graph, Node, OpName, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { PadMode } from "../../ops/slicing.js";
import type { Memory } from "./memory.js";
import { FIX_OTHERS, type Length, MERGED, type Timeline } from "./timeline.js";

/** Padding along time that is not in the chunks yet. Whoever reads the stream puts it in, often at no cost. */
export interface Padding {
  readonly before: number;
  readonly after: number;
  readonly mode: Exclude<PadMode, "wrap">;
  readonly fill: Value;
}

/** A sequence that is known without any input: step `j` is `origin + slope·j`. The origin's axis of time has size 1. */
export interface Line {
  readonly origin: Value;
  readonly slope: number;
}

/**
 * A value that comes in chunks. On call `k`, position `e` of the chunk holds step `steps·k + e - delay` of the whole value.
 * What stands before step 0 means nothing.
 */
export interface Stream extends Length {
  readonly kind: "stream";
  readonly chunk: Value;
  readonly axis: number;
  readonly delay: number;
  /** The chunk goes on for so many steps, which hold if the sequence ends with this call. It is 0, or all that are pending. */
  readonly ahead: number;
  /** The axis holds `outer` sequences, one after the other, and each of their steps has `inner` elements. */
  readonly outer: D.Dim;
  readonly inner: D.Dim;
  readonly padding?: Padding;
  readonly line?: Line;
}

export type Flow =
  | Stream
  /** It does not depend on the sequence. */
  | { readonly kind: "fixed"; readonly value: Value }
  /** It is what the source gives for the sequence so far. */
  | { readonly kind: "latest"; readonly value: Value }
  /** A node that computes with it is refused. */
  | { readonly kind: "unknown"; readonly reason: string; readonly remedy?: string };

/** A node of the whole-sequence graph, as it is built for one call. */
export interface Site<K extends OpName = OpName> {
  readonly b: Builder;
  readonly node: Node<K>;
  readonly operands: readonly Flow[];
  readonly memory: Memory;
  readonly timeline: Timeline;
  /** Whether a result has to reach the end of the sequence so far. */
  readonly toEnd: boolean;
  /** Says that the operands have to. */
  needEnd(): void;
  /** Whether anything but a state's own `_next` reads a result. */
  isRead(result: Value): boolean;
  /** A size that does not depend on the sequence, in the new graph's terms. */
  size(old: D.Dim): D.Dim;
  follow(region: Graph, parameters: readonly Flow[]): Flow[];
}

export type Handler<K extends OpName> = (site: Site<K>) => Flow | readonly Flow[] | undefined;

/** How many steps the whole value has beyond those that have been given. It is never negative. */
export const pendingOf = ({ surplus, delay }: Stream): number => surplus + delay;

export const countOf = ({ steps, ahead }: Stream): number => steps + ahead;

/** The size of the chunk's axis of time. */
export const spanOf = (x: Stream): D.Dim => D.product([x.outer, countOf(x), x.inner]);

export const paddedSurplus = ({ surplus, padding }: Stream): number =>
  surplus + (padding ? padding.before + padding.after : 0);

/** A stream with the timing of `x`, and other contents. */
export const like = (x: Stream, chunk: Value, axis = x.axis): Stream => ({
  ...x,
  chunk,
  axis,
  padding: undefined,
  line: undefined,
});

/** The same elements, in steps that are `factor` times as many. */
export const finer = (x: Stream, factor: number): Stream => ({
  ...x,
  steps: x.steps * factor,
  surplus: x.surplus * factor,
  delay: x.delay * factor,
  ahead: x.ahead * factor,
});

/** A stream whose axis holds time alone. */
export const plain = (x: Stream): Stream => (x.outer === 1 && x.inner === 1 ? x : refuse(MERGED, FIX_OTHERS));

/** The value of an operand that has to be the same on each call. */
export function fixedValue(flow: Flow): Value {
  if (flow.kind === "fixed") return flow.value;
  if (flow.kind === "unknown") return refuse(flow.reason, flow.remedy);
  return refuse(
    flow.kind === "latest"
      ? "its first steps need a value that is known only at the end of the sequence"
      : "each of its steps needs the whole sequence",
  );
}
