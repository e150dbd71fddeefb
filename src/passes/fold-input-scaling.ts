/**
 * Folds the scaling of an integer input, such as a camera frame, into the first layer's weights and bias.
 *
 *   conv((float(pixels) - mean) / std, w, c)   →   conv(float(pixels), w / std, c - Σ w·mean / std)
 *
 * A shift is folded only into a layer that does not pad, as the zeros would have to be shifted too.
 */
import { type Call, producedBy, type Value } from "../graph/graph.js";
import { indices, repeated } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { isUnpadded } from "../ops/windows.js";
import { isSmallInteger } from "./lowerings/small-integers.js";
import { patternPass, rule } from "./match/rule.js";
import { type Channels, weighted } from "./match/weighted.js";
import { isModerateFactor } from "./rounding.js";

/** A larger shift is no pixel's mean, and the sums would cancel it. */
const LARGEST_SHIFT = 256;

const widensIntegers = (call: Call | undefined) => call?.op === "cast" && isSmallInteger(call.inputs[0].dtype);

function holdsIntegers(x: Value): boolean {
  const moved = producedBy(x, "transpose");
  return moved ? holdsIntegers(moved.inputs[0]) : widensIntegers(x.producer);
}

const holdsShiftedIntegers = (x: Value) => holdsIntegers(producedBy(x, "add", "sub")?.inputs[0] ?? x);

type Layer = { readonly x: Value; readonly weights: Value } & Channels;

/** For a layer whose data is one of `ops` of a value and a constant, which has one element or one for each channel. */
function after<K extends "add" | "sub" | "mul" | "div">(...ops: K[]) {
  return ({ x, weights, taken, grouped }: Layer) => {
    const scaling = producedBy(x, ...ops);
    const [data, operand] = scaling?.inputs ?? [];
    if (!scaling || !operand.constant || !weights.constant || data.rank !== x.rank) return undefined;
    const channelAxis = taken.x - x.rank + operand.rank;
    const suits = operand.shape.every((size, axis) => size === 1 || (axis === channelAxis && !grouped));
    if (!suits || data.shape[taken.x] !== x.shape[taken.x]) return undefined;
    const alongWeights = (b: Builder) => b.reshape(operand, repeated(1, weights.rank).with(taken.weights, -1));
    return { op: scaling.op, data, amounts: operand.constant.numbers(), alongWeights };
  };
}

const layer = weighted("conv", "matmul");

const inputScaleIntoWeights = rule("input scale into weights", {
  match: layer.with(after("mul", "div")),
  when: ({ data, amounts }) => holdsShiftedIntegers(data) && amounts.every((n) => isModerateFactor(n, data.dtype)),
  replace(b, { product, op, data, weights, alongWeights }) {
    const scaled = b.op(op, [weights, alongWeights(b)]);
    return { ...product, inputs: product.inputs.with(0, data).with(1, scaled) };
  },
});

const inputShiftIntoBias = rule("input shift into bias", {
  match: layer.with(after("add", "sub")),
  when({ product, data, amounts }) {
    const pads = product.op === "conv" && !isUnpadded(product.attrs);
    const isFixed = product.op === "conv" || (product.inputs[1].rank === 2 && !product.attrs.transposeA);
    return !pads && isFixed && holdsIntegers(data) && amounts.every((shift) => Math.abs(shift) <= LARGEST_SHIFT);
  },
  replace(b, { product, op, data, weights, given, alongWeights }) {
    const summed = indices(weights.rank).filter((axis) => axis !== given.weights);
    const [, , bias = b.scalar(0, data.dtype)] = product.inputs;
    const shifted = b.op(op, [bias, b.sum(b.mul(weights, alongWeights(b)), summed)]);
    if (product.op === "conv") return { ...product, inputs: [data, weights, shifted] };
    return b.add(b.op("matmul", [data, weights], product.attrs), shifted);
  },
});

export const foldInputScaling = patternPass(
  "fold input scaling",
  [inputScaleIntoWeights, inputShiftIntoBias],
  widensIntegers,
);
