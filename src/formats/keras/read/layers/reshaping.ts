import * as D from "../../../../graph/dim.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { ensureLeastRank, ensureRank } from "../../../../ops/recipes/operands.js";
import { layoutPerm, padSpatial, spatialAxes } from "../../../../ops/windows.js";
import type { Call } from "../call.js";
import type { Definitions } from "../layer.js";
import { forRanks } from "./families.js";
import { resizeImages } from "./images.js";

/** The amounts before and after on each spatial axis, from one number, one for each axis, or a pair for each. */
function margins(call: Call, key: string, rank: number): [before: number[], after: number[]] {
  ensureRank(call.x, rank + 2);
  const given = call.ints(key);
  if (![1, rank, 2 * rank].includes(given.length) || given.some((n) => n < 0))
    throw call.wrong(key, "pairs of amounts");
  const side = (end: number) =>
    indices(rank).map((i) => given[Math.floor(((2 * i + end) * given.length) / (2 * rank))]);
  return [side(0), side(1)];
}

/** Each element `count` times in a row, along one axis. */
export function repeatAlong(b: Builder, x: Value, axis: number, count: number): Value {
  const copies = b.tile(b.unsqueeze(x, [axis + 1]), repeated(1, x.rank + 1).with(axis + 1, count));
  return b.reshape(copies, x.shape.with(axis, D.mul(x.shape[axis], count)));
}

/** TensorFlow 1.13 and 1.14 could interpolate, and did not save that setting. Every later version saves it. */
function interpolationOf(call: Call): string {
  const { version } = call;
  if (!call.has("interpolation") && !version.standaloneBackend && version.atLeast(2, 2) && !version.atLeast(2, 3)) {
    refuse(
      "TensorFlow 1.13 and 1.14 do not save whether it is nearest or bilinear",
      "If it is nearest, load the file with tf_keras and save it again. Otherwise export a SavedModel from the code that built it",
    );
  }
  return call.text("interpolation", "nearest");
}

function upSample(call: Call, rank: number): Value {
  const { b, x, layout } = call;
  ensureRank(x, rank + 2);
  const axes = spatialAxes(layout, x.rank);
  const factors = call.sizes("size", rank);
  if (rank !== 2) return axes.reduce((y, axis, i) => repeatAlong(b, y, axis, factors[i]), x);
  const sizes = axes.map((axis, i) => D.mul(x.shape[axis], factors[i]));
  const method = factors.every((factor) => factor === 1)
    ? call.text("interpolation", "nearest")
    : interpolationOf(call);
  if (method !== "nearest" && !call.version.standaloneBackend) return resizeImages(call, x, sizes, method);
  // Keras on its own used TensorFlow 1's resize, which does not centre the pixels.
  const mode = call.choice("interpolation", { nearest: "nearest", bilinear: "linear" } as const, "nearest");
  return b.op("resize", [x, b.dims(sizes)], { axes, mode, coordinates: "asymmetric", rounding: "floor" });
}

export const reshapingLayers: Definitions = {
  Reshape: {
    translate(call) {
      const { b, x } = call;
      const target = call.ints("target_shape");
      const others = D.product(target.filter((size) => size !== -1));
      const rest = D.exactDiv(D.product(x.shape.slice(1)), others) ?? -1;
      return b.reshape(x, [x.shape[0], ...target.map((size) => (size === -1 ? rest : size))]);
    },
  },
  Flatten: {
    translate({ b, x, layout }) {
      ensureLeastRank(x, 1);
      const ordered = x.rank > 2 ? b.transpose(x, layoutPerm(layout, "channels_last", x.rank)) : x;
      return b.reshape(ordered, [x.shape[0], b.count(x.shape.slice(1))]);
    },
  },
  Permute: { translate: (call) => call.b.transpose(call.x, [0, ...call.ints("dims")]) },
  RepeatVector: {
    translate(call) {
      const { b, x } = call;
      ensure(x.rank === 2, "it takes a batch of vectors");
      return b.tile(b.unsqueeze(x, [1]), [1, ...call.sizes("n", 1), 1]);
    },
  },
  ...forRanks("ZeroPadding#D", (rank) => ({
    translate: (call) => padSpatial(call.b, call.x, margins(call, "padding", rank).flat(), call.layout),
  })),
  ...forRanks("Cropping#D", (rank) => ({
    translate(call) {
      const [before, after] = margins(call, "cropping", rank);
      const crop = (x: Value, axis: number, i: number) => call.b.slice(x, axis, before[i], -after[i] || undefined);
      return spatialAxes(call.layout, rank + 2).reduce(crop, call.x);
    },
  })),
  ...forRanks("UpSampling#D", (rank) => ({ translate: (call) => upSample(call, rank) })),
};
