/**
 * Some kernels fail, or end the process, on an operand without elements. Such an axis is padded with zeros to the least size
 * that the op takes, and the results are cut back. Sizes that are large enough already stay as they are.
 *
 *   lstm(x[t, n, f], h[n, u])   →   lstm(x[t, max(n, 1), f], h[max(n, 1), u])[:, :n]
 *   conv(x[1, t, c], w[k = 3])  →   conv(x[1, max(t, 3), c], w)[:, :t - 2]
 *
 * Zeros add nothing to a sum, and all else that they reach is cut off.
 */

import * as D from "../../graph/dim.js";
import { refuse } from "../../graph/errors.js";
import type { Call, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { strandsOfResult } from "../../ops/axes/map.js";
import { axisMapOf } from "../../ops/axes/queries.js";
import type { Builder, Size } from "../../ops/builder/builder.js";
import { kernelOf } from "../../ops/convolution.js";
import { inferTypes } from "../../ops/infer.js";
import { filledTo } from "../../ops/recipes/filling.js";
import { extentOf, spatialAxes } from "../../ops/windows.js";

/** The least size that an operand's axis needs, so that the result has a position too. */
function leastSize(call: Call, operand: number, axis: number): number {
  if (operand > 0) return 1;
  if (call.op === "space_to_depth") return spatialAxes(call.attrs.layout, 4).includes(axis) ? call.attrs.block : 1;
  if (call.op !== "conv" && call.op !== "max_pool" && call.op !== "average_pool") return 1;
  const { layout, dilations, pads } = call.attrs;
  const i = spatialAxes(layout, call.inputs[0].rank).indexOf(axis);
  if (i < 0 || pads === "same") return 1;
  const kernel = call.op === "conv" ? kernelOf(call.inputs[1], layout) : call.attrs.kernel;
  return Math.max(extentOf(kernel[i], dilations[i]) - pads[i] - pads[i + kernel.length], 1);
}

/** The sizes of the operands that may be less than the op needs, each with its strand. */
export function shortSizes(call: Call): { strand: number; size: D.Dim }[] {
  const short = [];
  for (const [operand, { shape }] of call.inputs.entries()) {
    for (const [axis, size] of shape.entries()) {
      if (D.atMost(leastSize(call, operand, axis), size)) continue;
      const strand = axisMapOf(call)?.operands[operand]?.[axis];
      if (strand !== undefined) short.push({ strand, size });
    }
  }
  return short;
}

/** The sizes that a result has without the filling, along the axes that are cut. */
function wantedSizes(b: Builder, call: Call, result: number, axes: readonly number[]): Size[] {
  const { shape } = inferTypes(call)[result];
  return axes.map((axis) => {
    if (D.isKnown(shape[axis])) return shape[axis];
    if (call.op === "resize") return b.gather(call.inputs[1], call.attrs.axes.indexOf(axis));
    return refuse("a dynamic size has too long a formula to be guarded against 0", "Fix it with --dim");
  });
}

function cutBack(b: Builder, filled: Value, axes: readonly number[], sizes: readonly Size[]): Value {
  const starts = b.dims(axes.map(() => 0));
  const cut = b.op("slice", [filled, starts, b.dims(sizes)], { axes, steps: axes.map(() => 1) });
  // Where the sizes that the slice infers have longer formulas, they would grow from op to op.
  const shape = cut.shape.map((size, axis) => sizes[axes.indexOf(axis)] ?? size);
  return b.reshape(cut, shape);
}

/** The op, with its operands filled along these strands. */
export function emitFilled(b: Builder, call: Call, strands: readonly number[]): readonly Value[] {
  const map = axisMapOf(call);
  if (!map) return b.emit(call);
  const inputs = call.inputs.map((x, i) => {
    const least = map.operands[i]?.map((strand, axis) => (strands.includes(strand) ? leastSize(call, i, axis) : 0));
    return least ? filledTo(b, x, least) : x;
  });
  if (call.op === "resize") {
    const least = call.attrs.axes.map((axis) => (strands.includes(axis) ? 1 : 0));
    if (least.includes(1)) inputs[1] = b.max(inputs[1], b.dims(least));
  }
  return b.emit({ ...call, inputs }).map((filled, i) => {
    const axes = indices(filled.rank).filter((axis) => strands.includes(strandsOfResult(map, i)[axis]));
    return axes.length === 0 ? filled : cutBack(b, filled, axes, wantedSizes(b, call, i, axes));
  });
}
