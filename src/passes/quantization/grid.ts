/** A grid is the set of floats that a tensor's integers stand for: real = scale · (level - zero). */
import { type DType, extremes } from "../../graph/dtype.js";
import { type Call, producedBy, type Value } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Grid } from "./scheme.js";

export type { Grid };

export interface Range {
  readonly low: number;
  readonly high: number;
}

export const hull = (a: Range, b: Range): Range => ({ low: Math.min(a.low, b.low), high: Math.max(a.high, b.high) });

export const overlap = (a: Range, b: Range): Range => ({ low: Math.max(a.low, b.low), high: Math.min(a.high, b.high) });

/** How far from zero the range goes. */
export const reachOf = ({ low, high }: Range): number => Math.max(-low, high);

export const within = (range: Range, reach: number): Range => overlap(range, { low: -reach, high: reach });

export const sameGrid = (a: Grid, b: Grid | undefined): boolean =>
  a.dtype === b?.dtype && a.scale === b.scale && a.zero === b.zero;

/** Kernels multiply scales with each other, which has to stay within float32. */
const SMALLEST_SPAN = 2 ** -40;

/** The finest grid that covers the range and has zero as a level. 16-bit kernels take only grids around zero. */
export function gridOver(range: Range, dtype: DType, symmetric = dtype === "int16"): Grid {
  const [first, last] = extremes(dtype).map(Number);
  const { low, high } = hull(range, { low: 0, high: 0 });
  if (high - low < SMALLEST_SPAN) return gridOver({ low: 0, high: 1 }, dtype, symmetric);
  if (symmetric) return { dtype, scale: Math.fround(Math.max(-low, high) / last), zero: 0 };
  const scale = Math.fround((high - low) / (last - first));
  return { dtype, scale, zero: first + Math.round(-low / scale) };
}

export function rangeOfConstant(tensor: Tensor): Range {
  let low = 0;
  let high = 0;
  for (const element of tensor.numeric) {
    low = Math.min(low, element);
    high = Math.max(high, element);
  }
  return { low, high };
}

/** The nearest level of each element. */
export function levelsOf(tensor: Tensor, { dtype, scale, zero }: Grid): Tensor {
  const [first, last] = extremes(dtype).map(Number);
  const { numeric } = tensor;
  const level = (i: number) => Math.round(numeric[i] / scale) + zero;
  return Tensor.generate(dtype, tensor.shape, (i) => Math.min(Math.max(level(i), first), last));
}

export const floatsOf = ({ shape, numeric }: Tensor, { scale, zero }: Grid): Tensor =>
  Tensor.generate("float32", shape, (i) => scale * (numeric[i] - zero));

/** The grid of a `quantize` or `dequantize` that has one constant scale for all elements. */
export function gridOfCall({ inputs: [, scale, zero] }: Call<"quantize" | "dequantize">): Grid | undefined {
  if (scale.constant?.size !== 1 || !zero.constant || scale.dtype !== "float32") return undefined;
  return { dtype: zero.dtype, scale: scale.constant.numeric[0], zero: zero.constant.numeric[0] };
}

/** The grid that a float value lies on because it is made from integers. */
export function gridOf(x: Value): Grid | undefined {
  const node = producedBy(x, "dequantize");
  return node && gridOfCall(node);
}

const operandsOf = (b: Builder, { dtype, scale, zero }: Grid) => [b.scalar(scale, "float32"), b.scalar(zero, dtype)];

/** Rounds to the grid, and gives the integers. */
export function toLevels(b: Builder, x: Value, grid: Grid): Value {
  const source = producedBy(x, "dequantize");
  if (source && sameGrid(grid, gridOfCall(source))) return source.inputs[0];
  if (x.constant) return b.constant(levelsOf(x.constant, grid));
  return b.op("quantize", [x, ...operandsOf(b, grid)], { axis: 0 });
}

/** With one scale, `axis` means nothing. Two calls that differ in it are not shared. */
export const fromLevels = (b: Builder, levels: Value, grid: Grid, axis = 0): Value =>
  b.op("dequantize", [levels, ...operandsOf(b, grid)], { axis });

/** Rounds to the grid, and gives floats. */
export const roundTo = (b: Builder, x: Value, grid: Grid): Value =>
  sameGrid(grid, gridOf(x)) ? x : fromLevels(b, toLevels(b, x, grid), grid);
