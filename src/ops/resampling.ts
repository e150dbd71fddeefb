/** Ops that change an image's resolution. */

import * as D from "../graph/dim.js";
import { isFloat } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { indices, permute, repeated } from "../graph/shape.js";
import type { Axes } from "./axes/map.js";
import { alongAxes, keepingAxes } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureAxes, type Family, sharedDType } from "./definition.js";
import { sizesIn } from "./reshaping.js";
import { channelAxis, imageShape, type Layout, spatialOf } from "./windows.js";

export interface Resize {
  readonly axes: readonly number[];
  readonly mode: "nearest" | "linear" | "cubic";
  /**
   * Where output position i reads, with s = new size / old size. The names are ONNX's:
   * `asymmetric` i/s; `half_pixel` (i + ½)/s - ½; `tf_half_pixel_for_nn` (i + ½)/s; `align_corners` i·(old - 1)/(new - 1);
   * `pytorch_half_pixel` as `half_pixel`, but 0 if the new size is 1; `half_pixel_symmetric` as `half_pixel`, centred.
   */
  readonly coordinates:
    | "asymmetric"
    | "half_pixel"
    | "tf_half_pixel_for_nn"
    | "align_corners"
    | "pytorch_half_pixel"
    | "half_pixel_symmetric";
  /** For `nearest`. */
  readonly rounding: "floor" | "ceil" | "round_prefer_floor" | "round_prefer_ceil";
  /** s for each of `axes`, where the source gives factors, which need not be the ratios of the rounded sizes. */
  readonly scales?: readonly number[];
  /** For `cubic`: the kernel's coefficient (-0.75 if absent), and whether taps outside the image are left out, not clamped. */
  readonly cubicA?: number;
  readonly excludeOutside?: boolean;
}

interface Blocks {
  readonly layout: Layout;
  readonly block: number;
}

interface Attributes {
  /** resize(x, sizes), with one size for each of `axes`. Only `nearest` takes integers. */
  resize: Resize;
  /** In two spatial axes. The deep side's channel is (row in block · block + column in block) · C + c. */
  depth_to_space: Blocks;
  space_to_depth: Blocks;
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

/**
 * Where each of `to` output positions reads among `from` input positions. It is in float32, as the runtimes compute it.
 * Without a `factor`, that is the ratio of the sizes.
 */
export function sourcePositions(
  b: Builder,
  coordinates: Resize["coordinates"],
  from: Value,
  to: Value,
  factor?: Value,
): Value {
  const [i, old, size] = [b.range(to), from, to].map((value) => b.cast(value, "float32"));
  const scale = factor ?? b.div(size, old);
  const centre = b.div(b.add(i, 0.5), scale);
  switch (coordinates) {
    case "asymmetric":
      return b.div(i, scale);
    case "tf_half_pixel_for_nn":
      return centre;
    case "align_corners":
      return b.div(b.mul(i, b.sub(old, 1)), b.max(b.sub(size, 1), 1));
    case "half_pixel":
      return b.sub(centre, 0.5);
    case "pytorch_half_pixel":
      return b.select(b.greater(size, 1), b.sub(centre, 0.5), 0);
    case "half_pixel_symmetric":
      return b.add(b.sub(centre, 0.5), b.mul(b.mul(old, 0.5), b.sub(1, b.div(size, b.mul(scale, old)))));
  }
}

/** Keys's kernel, at distances up to 1 and from 1 to 2. */
export const cubicNear = (b: Builder, d: Value, a: number): Value =>
  b.add(b.mul(b.mul(b.sub(b.mul(d, a + 2), a + 3), d), d), 1);
export const cubicFar = (b: Builder, d: Value, a: number): Value =>
  b.mul(b.sub(b.mul(b.add(b.mul(b.sub(d, 5), d), 8), d), 4), a);

/** The whole position that `nearest` reads, still as a float. */
export function nearestPosition(b: Builder, position: Value, rounding: Resize["rounding"]): Value {
  const shift = { floor: 0, ceil: 0, round_prefer_floor: -0.5, round_prefer_ceil: 0.5 }[rounding];
  const up = rounding === "ceil" || rounding === "round_prefer_floor";
  return b.op(up ? "ceil" : "floor", [b.add(position, shift)]);
}

function resizeAxis(b: Builder, x: Value, axis: number, size: Value, factor: number | undefined, attrs: Resize): Value {
  const scale = factor === undefined ? undefined : b.scalar(factor, "float32");
  const position = sourcePositions(b, attrs.coordinates, b.size(x, axis), size, scale);
  const last = b.cast(b.sub(b.size(x, axis), 1), "float32");
  const inside = (tap: Value) => b.min(b.max(tap, 0), last);
  const read = (tap: Value) => b.gather(x, b.cast(inside(tap), "int32"), axis);
  if (attrs.mode === "nearest") return read(nearestPosition(b, position, attrs.rounding));
  const along = (weights: Value) => b.unsqueeze(b.cast(weights, x.dtype), indices(x.rank - axis).slice(1));
  const low = b.floor(position);
  const t = b.sub(position, low);
  if (attrs.mode === "linear") return b.add(b.mul(read(low), along(b.sub(1, t))), b.mul(read(b.add(low, 1)), along(t)));

  const { cubicA: a = -0.75, excludeOutside } = attrs;
  const tapsAt = [-1, 0, 1, 2].map((offset) => b.add(low, offset));
  let weights = [
    cubicFar(b, b.add(t, 1), a),
    cubicNear(b, t, a),
    cubicNear(b, b.sub(1, t), a),
    cubicFar(b, b.sub(2, t), a),
  ];
  if (excludeOutside) {
    weights = weights.map((weight, i) => b.select(b.equal(tapsAt[i], inside(tapsAt[i])), weight, 0));
    const total = weights.reduce((sum, weight) => b.add(sum, weight));
    weights = weights.map((weight) => b.div(weight, total));
  }
  return tapsAt.map((tap, i) => b.mul(read(tap), along(weights[i]))).reduce((sum, term) => b.add(sum, term));
}

function blockShape(x: Value, { layout, block }: Blocks, deepen: boolean) {
  ensure(x.rank === 4 && block > 0, "blocks need an image with two spatial axes");
  const part = (size: D.Dim, by: number) => {
    ensure(typeof size !== "number" || size % by === 0, () => `${size} is no multiple of ${by}`);
    return D.floorDiv(size, by);
  };
  const channels = x.shape[channelAxis(layout, 4)];
  const spatial = spatialOf(x.shape, layout);
  return deepen
    ? imageShape(
        x.shape[0],
        D.mul(channels, block * block),
        spatial.map((size) => part(size, block)),
        layout,
      )
    : imageShape(
        x.shape[0],
        part(channels, block * block),
        spatial.map((size) => D.mul(size, block)),
        layout,
      );
}

/** Both sides as six axes, numbered batch 0, row 1, column 2, row in block 3, column in block 4, channel 5. */
const DEEP = { channels_first: [0, 3, 4, 5, 1, 2], channels_last: [0, 1, 2, 3, 4, 5] };
const WIDE = { channels_first: [0, 5, 1, 3, 2, 4], channels_last: [0, 1, 3, 2, 4, 5] };

function moveBlocks(b: Builder, x: Value, attrs: Blocks, deepen: boolean): Value {
  const { layout, block } = attrs;
  const shape = blockShape(x, attrs, deepen);
  const [deep, wide] = deepen ? [shape, x.shape] : [x.shape, shape];
  const sizes = [x.shape[0], ...spatialOf(deep, layout), ...repeated(block, 2), wide[channelAxis(layout, 4)]];
  const [from, to] = deepen ? [WIDE[layout], DEEP[layout]] : [DEEP[layout], WIDE[layout]];
  return b.reshape(
    b.transpose(
      b.reshape(x, permute(sizes, from)),
      to.map((axis) => from.indexOf(axis)),
    ),
    shape,
  );
}

const blockAxes: Axes<Blocks> = ({ inputs: [x] }) => keepingAxes(x, "mixed", [1, 2, 3]);

export const resamplingOps: Family<keyof Attributes> = {
  resize: {
    operands: ["x", "sizes"],
    axes: alongAxes("mixed"),
    data: ["x"],
    infer([x, sizes], { axes, mode }) {
      ensureAxes(axes, x.rank);
      const wanted = sizesIn(sizes);
      ensure(wanted.length === axes.length, () => `${wanted.length} sizes are given for ${axes.length} axes`);
      ensure(mode === "nearest" || isFloat(x.dtype), () => `${x.dtype} cannot be interpolated`);
      return { dtype: sharedDType(x), shape: x.shape.map((size, axis) => wanted[axes.indexOf(axis)] ?? size) };
    },
    simplify(b, [x, sizes], attrs, { shape }) {
      const { axes, scales } = attrs;
      const changed = indices(axes.length).filter(
        (i) => !D.same(shape[axes[i]], x.shape[axes[i]]) || (scales?.[i] ?? 1) !== 1,
      );
      if (changed.length === 0) return x;
      const exact = scales?.every(
        (scale, i) => Number.isInteger(scale) && D.same(D.mul(x.shape[axes[i]], scale), shape[axes[i]]),
      );
      if (changed.length === axes.length && !exact) return undefined;
      const kept = { axes: permute(axes, changed), scales: exact ? undefined : scales && permute(scales, changed) };
      return b.op("resize", [x, b.gather(sizes, b.vector(changed))], { ...attrs, ...kept });
    },
    decompose: (b, [x, sizes], attrs) =>
      attrs.axes.reduce((y: Value, axis, i) => resizeAxis(b, y, axis, b.gather(sizes, i), attrs.scales?.[i], attrs), x),
  },
  depth_to_space: {
    operands: ["x"],
    axes: blockAxes,
    moves: true,
    infer: ([x], attrs) => ({ dtype: sharedDType(x), shape: blockShape(x, attrs, false) }),
    decompose: (b, [x], attrs) => moveBlocks(b, x, attrs, false),
  },
  space_to_depth: {
    operands: ["x"],
    axes: blockAxes,
    moves: true,
    infer: ([x], attrs) => ({ dtype: sharedDType(x), shape: blockShape(x, attrs, true) }),
    decompose: (b, [x], attrs) => moveBlocks(b, x, attrs, true),
  },
};
