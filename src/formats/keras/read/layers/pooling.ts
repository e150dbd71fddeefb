import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices } from "../../../../graph/shape.js";
import { ensureRank } from "../../../../ops/recipes/operands.js";
import { channelAxis, spatialAxes } from "../../../../ops/windows.js";
import type { Call } from "../call.js";
import type { Definitions } from "../layer.js";
import { windowOf } from "./convolution.js";
import { forRanks } from "./families.js";

type Kind = "max" | "mean";

export function pool(call: Call, kind: Kind, rank: number): Value {
  const kernel = call.sizes("pool_size", rank);
  const attrs = { ...windowOf(call, kernel, kernel), kernel, ceil: false };
  if (kind === "max") return call.b.op("max_pool", [call.x], attrs);
  return call.b.op("average_pool", [call.real], { ...attrs, includePad: false });
}

function globalPool(call: Call, kind: Kind, rank: number): Value {
  const { b, x, layout, mask } = call;
  ensureRank(x, rank + 2);
  const axes = spatialAxes(layout, x.rank);
  const keep = call.flag("keepdims");
  if (!mask || kind === "max" || rank > 1) return b.reduce(kind, x, axes, keep);
  const counted = b.cast(b.unsqueeze(mask, [channelAxis(layout, x.rank)]), x.dtype);
  return b.div(b.sum(b.mul(x, counted), axes, keep), b.sum(counted, axes, keep));
}

const MAX_ADAPTIVE_SIZE = 4096;

/** Output i of n pools the positions from floor(i·size / n) up to ceil((i + 1)·size / n). */
function adaptivePool(call: Call, kind: Kind, rank: number): Value {
  const { b, x, layout } = call;
  ensureRank(x, rank + 2);
  const counts = call.sizes("output_size", rank);
  return spatialAxes(layout, x.rank).reduce((y, axis, i) => {
    const size = fixedSize(y.shape[axis], "the size of an adaptive pool's input");
    const count = counts[i];
    ensure(count <= MAX_ADAPTIVE_SIZE, `its output size is above ${MAX_ADAPTIVE_SIZE}`);
    if (size % count === 0)
      return b.reduce(kind, b.reshape(y, y.shape.toSpliced(axis, 1, count, size / count)), [axis + 1]);
    const span = (j: number) => b.slice(y, axis, Math.floor((j * size) / count), Math.ceil(((j + 1) * size) / count));
    return b.concat(
      indices(count).map((j) => b.reduce(kind, span(j), [axis], true)),
      axis,
    );
  }, x);
}

const family = (prefix: string, translate: (call: Call, kind: Kind, rank: number) => Value): Definitions => ({
  ...forRanks(`${prefix}MaxPooling#D`, (rank) => ({ translate: (call) => translate(call, "max", rank) })),
  ...forRanks(`${prefix}AveragePooling#D`, (rank) => ({ translate: (call) => translate(call, "mean", rank) })),
});

export const poolingLayers: Definitions = {
  ...family("", pool),
  ...family("Global", globalPool),
  ...family("Adaptive", adaptivePool),
};
