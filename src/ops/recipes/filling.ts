import * as D from "../../graph/dim.js";
import { splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";

/** Pads with zeros, behind, each axis that is shorter than its `least` size. */
export function filledTo(b: Builder, x: Value, least: readonly number[]): Value {
  const isLongEnough = (axis: number) => least[axis] === 0 || D.atMost(least[axis], x.shape[axis]);
  if (least.every((_, axis) => isLongEnough(axis))) return x;
  const sizes = least.map((size, axis) => (isLongEnough(axis) ? b.size(x, axis) : b.max(b.size(x, axis), size)));
  // A state of zeros is left out of an ONNX file, and has to stay one.
  if (splatOf(x) === 0) return b.zeros(sizes, x.dtype);
  const before = least.map(() => 0);
  const after = sizes.map((size, axis) => b.sub(size, b.size(x, axis)));
  return b.pad(x, before, after);
}
