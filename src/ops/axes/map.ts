/**
 * How an op's axes relate. Axes that belong together form a strand, as those that share a letter in an einsum do:
 *
 *   matmul    x: [m, k]   y: [k, n]   result: [m, n]      m and n run through, and k is reduced
 *
 * Strands are numbered. Passes read this one map in place of knowing the op.
 */
import type { OpName, Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import type { OneOrMore } from "../definition.js";

export type Role =
  /** A result's position comes from the operands' same position alone. Operands may lack the strand, or broadcast along it. */
  | "through"
  /** All positions are combined. Results lack the strand, or keep it at size 1. */
  | "reduced"
  /** A result's position comes from a window that slides over the operand. */
  | "windowed"
  /** A result's position comes from that position and from those before it, in the op's direction. */
  | "scanned"
  /** Indices choose positions. Results lack the strand. */
  | "picked"
  /** A result's position may come from any position. */
  | "mixed";

/** The strand of each of a value's axes. Neighbours share one where a reshape splits or merges them. */
export type Strands = readonly number[];

/** In an order of strands: one that the op did not have, and that is to run through. */
export const ADDED = -1;

export interface AxisMap {
  /** The role of each strand. */
  readonly roles: readonly Role[];
  /** An operand that holds sizes or bounds has no entry. */
  readonly operands: readonly (Strands | undefined)[];
  /** The last entry stands for any further results too. */
  readonly results: readonly Strands[];
  /** Absent if the op needs its axes where they are. */
  readonly rearranging?: Rearranging;
}

/** The same op with its strands in another order. */
export interface Rearranging {
  /** How many of the first operands take an `ADDED` strand. With 0, the op takes none. */
  readonly subjects: number;
  /** The strands in their own order, as runs that move only together. Each is alone, if absent. */
  readonly blocks?: readonly Strands[];
  /** How many strands have to stay last, as they are. */
  readonly trailing?: number;
  /**
   * Builds the op on `inputs`, whose strands stand in `order`, and gives results whose strands do too.
   * `unmoved` are the same operands as they were.
   */
  build(b: Builder, inputs: readonly Value[], order: Strands, unmoved: readonly Value[]): OneOrMore<Value>;
}

/** A call of any op that has these attributes. */
export interface CallWith<A> {
  readonly op: OpName;
  readonly inputs: readonly Value[];
  readonly attrs: A;
}

/** Gives a call's map, or undefined where its axes relate in no way that can be stated. */
export type Axes<A> = (call: CallWith<A>) => AxisMap | undefined;

/** A value's axes in one strand. */
export const axesIn = (strands: Strands, strand: number): number[] =>
  strands.flatMap((own, axis) => (own === strand ? [axis] : []));

/** The transpose that brings a value's strands into `order`. */
export const permFor = (strands: Strands, order: Strands): number[] =>
  order.flatMap((strand) => axesIn(strands, strand));

export const strandsOfResult = ({ results }: AxisMap, index: number): Strands =>
  results[Math.min(index, results.length - 1)];
