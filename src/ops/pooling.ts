import * as D from "../graph/dim.js";
import { extremes } from "../graph/dtype.js";
import type { Value } from "../graph/graph.js";
import { repeated, type Shape } from "../graph/shape.js";
import type { Axes } from "./axes/map.js";
import { keepingAxes } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { type Family, floatDType, sharedDType } from "./definition.js";
import {
  channelAxis,
  ensureWindow,
  extentOf,
  fixedSamePads,
  imageShape,
  isUnpadded,
  padSpatial,
  padsOf,
  spatialAxes,
  spatialOf,
  taps,
  type Window,
  windowCounts,
} from "./windows.js";

export interface Pool extends Window {
  readonly kernel: readonly number[];
  /** Also takes a last window that hangs over the end, unless it starts in the padding. */
  readonly ceil: boolean;
}

interface Attributes {
  /** Padding never wins. */
  max_pool: Pool;
  /** Padding counts, as zeros, only with `includePad`. The overhang of `ceil` never does. */
  average_pool: Pool & { readonly includePad: boolean };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

function pooledShape(x: Value, pool: Pool): Shape {
  ensureWindow(x, pool.kernel, pool);
  const { layout } = pool;
  return imageShape(
    x.shape[0],
    x.shape[channelAxis(layout, x.rank)],
    windowCounts(x, pool.kernel, pool, pool.ceil),
    layout,
  );
}

/** How far the last window hangs over the padded end of each axis, as pads. */
function overhang(x: Value, pool: Pool): Shape {
  const { kernel, strides, dilations } = pool;
  if (!pool.ceil) return repeated(0, 2 * kernel.length);
  const pads = padsOf(x, kernel, pool);
  const counts = windowCounts(x, kernel, pool, true);
  const after = spatialOf(x.shape, pool.layout).map((size, i) => {
    const reach = D.add(D.mul(D.sub(counts[i], 1), strides[i]), extentOf(kernel[i], dilations[i]));
    return D.max(D.sub(reach, D.sum([pads[i], size, pads[i + kernel.length]])), 0);
  });
  return [...repeated(0, kernel.length), ...after];
}

const fullPads = (x: Value, pool: Pool) =>
  overhang(x, pool).map((extra, i) => D.add(extra, padsOf(x, pool.kernel, pool)[i]));
const unpadded = <A extends Pool>(pool: A): A => ({ ...pool, ceil: false, pads: repeated(0, 2 * pool.kernel.length) });
const isPlain = (pool: Pool) => isUnpadded(pool) && !pool.ceil;

/** Each window is one pixel, and none is skipped. XNNPACK gives wrong values for two such pools in a row. */
const copies = (pool: Pool) => isUnpadded(pool) && [...pool.kernel, ...pool.strides].every((size) => size === 1);

/** The same pooling without `same`, and without a `ceil` that changes nothing. */
function settled<A extends Pool>(x: Value, pool: A): A | undefined {
  const pads = fixedSamePads(x, pool.kernel, pool);
  if (pads) return { ...pool, pads, ceil: false };
  const [floor, ceil] = [false, true].map((rounding) => windowCounts(x, pool.kernel, pool, rounding));
  return pool.ceil && floor.every((count, i) => D.same(count, ceil[i])) ? { ...pool, ceil: false } : undefined;
}

function averagePadded(b: Builder, x: Value, pool: Attributes["average_pool"]): Value {
  const { layout, kernel, includePad } = pool;
  const average = (image: Value) => b.op("average_pool", [image], unpadded(pool));
  const all = average(padSpatial(b, x, fullPads(x, pool), layout));
  if (includePad && !pool.ceil) return all;
  // The same average over ones is the share of each window that counts.
  const ones = b.full(imageShape<D.Dim>(1, 1, spatialOf(x.shape, layout), layout), 1, x.dtype);
  const counted = padSpatial(b, ones, padsOf(x, kernel, pool), layout, includePad ? 1 : 0);
  return b.div(all, average(padSpatial(b, counted, overhang(x, pool), layout)));
}

const poolAxes: Axes<Pool> = ({ inputs: [x], attrs }) => keepingAxes(x, "windowed", spatialAxes(attrs.layout, x.rank));

export const poolingOps: Family<keyof Attributes> = {
  max_pool: {
    operands: ["x"],
    axes: poolAxes,
    picks: true,
    infer: ([x], pool) => ({ dtype: sharedDType(x), shape: pooledShape(x, pool) }),
    simplify(b, [x], pool) {
      if (copies(pool)) return x;
      const simpler = settled(x, pool);
      return simpler && b.op("max_pool", [x], simpler);
    },
    decompose(b, [x], pool) {
      if (isPlain(pool)) return taps(b, x, pool.kernel, pool).reduce((best, tap) => b.max(best, tap));
      return b.op("max_pool", [padSpatial(b, x, fullPads(x, pool), pool.layout, extremes(x.dtype)[0])], unpadded(pool));
    },
  },
  average_pool: {
    operands: ["x"],
    axes: poolAxes,
    infer: ([x], pool) => ({ dtype: floatDType(x), shape: pooledShape(x, pool) }),
    simplify(b, [x], pool) {
      if (copies(pool)) return x;
      const simpler =
        settled(x, pool) ?? (pool.includePad && isUnpadded(pool) ? { ...pool, includePad: false } : undefined);
      return simpler && b.op("average_pool", [x], simpler);
    },
    decompose(b, [x], pool) {
      if (!isPlain(pool)) return averagePadded(b, x, pool);
      const parts = taps(b, x, pool.kernel, pool);
      return b.div(
        parts.reduce((sum, tap) => b.add(sum, tap)),
        parts.length,
      );
    },
  },
};
