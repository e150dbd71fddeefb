/** What a target can compute in integers, and at what cost. */

import type { DType } from "../../graph/dtype.js";
import type { Node } from "../../graph/graph.js";

/** real = scale · (level - zero) */
export interface Grid {
  readonly dtype: DType;
  readonly scale: number;
  readonly zero: number;
}

export type Width = "int8" | "int16";

/**
 * How a node computes. A `dynamic` kernel takes and gives floats. It finds its operand's range on each call, and multiplies
 * in int8.
 */
export type Precision = Width | "dynamic" | "float";

/** Rough times, in units of one float multiplication of a large layer. Only their ratios matter. */
export interface Costs {
  readonly multiplication: Readonly<Record<Precision, number>>;
  /** Of each element that any node gives. */
  readonly element: Readonly<Record<Precision, number>>;
  /** Of each element that changes its precision between two nodes. */
  readonly border: number;
}

/** What shares one range in a dynamic kernel: a row of a matrix, an item of the batch, or the whole operand. */
export type DynamicSpan = "row" | "symmetric row" | "item" | "whole";

export interface IntegerScheme {
  /** The type of 8-bit activations. */
  readonly levels: "int8" | "uint8";
  /** Their zero point has to be 0. */
  readonly isSymmetric?: boolean;
  /** What a node computes in where 8 bits do harm. */
  readonly wide: "int16" | "float";
  /** Nothing may stay in floats. */
  readonly onlyIntegers?: boolean;
  /** Nothing turns 8 bits into 16, so all that comes before a wide kernel is wide too. */
  readonly neverWidens?: boolean;
  /** Loops carry integers from one step to the next. */
  readonly carriesIntegers?: boolean;
  readonly costs: Costs;
  /** Whether the node is one integer kernel between `dequantize` and `quantize`. */
  hasKernel(node: Node, width: Width): boolean;
  /** The grid on which that kernel gives its result, if that is not free. */
  fixedGrid?(node: Node, width: Width): Grid | undefined;
  /** Given if the node has a dynamic kernel. */
  dynamicSpan?(node: Node): DynamicSpan | undefined;
  /** The node's integer kernels take one scale for all its weights, and not one for each channel. */
  sharesScale?(node: Node): boolean;
  /** They add each two neighbouring products in 16 bits, which the weights must not overflow. */
  addsPairs?(node: Node): boolean;
}

/** A processor with fast floats. Its integer layers are faster, and its other integer kernels only save the borders. */
export const CPU_COSTS: Costs = {
  multiplication: { int8: 0.55, dynamic: 0.7, int16: 1, float: 1 },
  element: { int8: 12, dynamic: 20, int16: 12, float: 12 },
  border: 8,
};

/** A microcontroller or an NPU, where time goes with the bytes, and floats are slow or absent. */
export const EMBEDDED_COSTS: Costs = {
  multiplication: { int8: 1, int16: 2, dynamic: 10, float: 10 },
  element: { int8: 8, int16: 16, dynamic: 80, float: 80 },
  border: 8,
};
