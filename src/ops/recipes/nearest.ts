/**
 * TensorFlow's nearest neighbours. It multiplies a position by old/new, where `resize` divides by new/old. Both round,
 * so they may choose different pixels where a position lies on the border between two.
 */
import * as D from "../../graph/dim.js";
import type { Value } from "../../graph/graph.js";
import { sameShape } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { nearestPosition, type Resize, sourcePositions } from "../resampling.js";

export type NearestConvention = Extract<Resize["coordinates"], "asymmetric" | "tf_half_pixel_for_nn" | "align_corners">;

/** The first whole factor k for which k · (1/k) is below 1 in float32. */
const FIRST_INEXACT_FACTOR = 41;

const roundingOf = (convention: NearestConvention) => (convention === "align_corners" ? "round_prefer_ceil" : "floor");

function pixelsAt(b: Builder, positions: Value, from: Value, convention: NearestConvention): Value {
  const whole = b.cast(nearestPosition(b, positions, roundingOf(convention)), "int32");
  return b.min(whole, b.cast(b.sub(from, 1), "int32"));
}

function tensorFlowPixels(b: Builder, from: Value, to: Value, convention: NearestConvention): Value {
  const [i, old, size] = [b.range(to), from, to].map((value) => b.cast(value, "float32"));
  const step = convention === "align_corners" ? b.div(b.sub(old, 1), b.max(b.sub(size, 1), 1)) : b.div(old, size);
  const start = convention === "tf_half_pixel_for_nn" ? b.add(i, 0.5) : i;
  return pixelsAt(b, b.mul(start, step), from, convention);
}

/** Whether `resize` is sure to choose TensorFlow's pixels along one axis. */
function agrees(b: Builder, from: D.Dim, to: D.Dim, convention: NearestConvention): boolean {
  if (D.same(from, to)) return true;
  const factor = D.exactDiv(to, from);
  const repeats = convention !== "align_corners" && typeof factor === "number" && factor < FIRST_INEXACT_FACTOR;
  if (repeats) return true;
  if (typeof from !== "number" || typeof to !== "number") return false;
  const old = b.dim(from);
  const size = b.dim(to);
  const ours = pixelsAt(b, sourcePositions(b, convention, old, size), old, convention).constant;
  const theirs = tensorFlowPixels(b, old, size, convention).constant;
  return !!ours && !!theirs && sameShape(ours.numbers(), theirs.numbers());
}

/** `sizes` has one for each of `axes`. */
export function resizeNearest(
  b: Builder,
  x: Value,
  axes: readonly number[],
  sizes: Value,
  convention: NearestConvention,
): Value {
  const attrs = { axes, mode: "nearest", coordinates: convention, rounding: roundingOf(convention) } as const;
  const resized = b.op("resize", [x, sizes], attrs);
  if (axes.every((axis) => agrees(b, x.shape[axis], resized.shape[axis], convention))) return resized;
  const along = (y: Value, axis: number, i: number) =>
    b.gather(y, tensorFlowPixels(b, b.size(x, axis), b.gather(sizes, i), convention), axis);
  return axes.reduce(along, x);
}
