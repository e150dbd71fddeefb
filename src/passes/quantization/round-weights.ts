/**
 * Rounds weights to int8 around zero, with a scale for each channel. Where it is known how the layer's inputs vary together,
 * each weight's error is handed on to the weights that are still to be rounded, so that the errors cancel in the sum.
 */
import { indices, permute, stridesOf } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import { strided } from "../../ops/strided.js";
import type { Block } from "./covariance.js";
import type { Weights } from "./weights.js";

export interface RoundedWeights {
  readonly levels: Tensor;
  /** One for each channel, or a scalar. */
  readonly scales: Tensor;
  /** The rounded weights less the true ones. */
  readonly error: Tensor;
}

export interface Rounding {
  /** The blocks of the depth, where its channels' covariance is known. */
  readonly blocks?: readonly Block[];
  /** For each channel, the least scale at which its bias still fits in int32. */
  readonly leastScales?: readonly number[];
}

const LAST_LEVEL = 127;
/** 255 times this fits in 16 bits. */
export const LARGEST_PAIR = 128;
/** Kernels take no scale that is far below the others of its layer, which only a channel without effect has. */
const SCALE_SPREAD = 2 ** 16;

/** In the order in which a kernel sums them: for each channel, the taps of the window, and for each tap its depth. */
export function summingOrder(rank: number, axis: number, depthAxis: number | undefined): number[] {
  const last = depthAxis === undefined ? [] : [depthAxis];
  return [axis, ...indices(rank).filter((other) => other !== axis && other !== depthAxis), ...last];
}

export const transposed = (tensor: Tensor, perm: readonly number[]): Tensor =>
  strided(tensor.transient(), permute(tensor.shape, perm), permute(stridesOf(tensor.shape), perm));

/** Whether the weight at `position` is added to the one before it. At an odd depth, kernels pair in different ways. */
export const endsPair = (position: number, depth: number): boolean =>
  position > 0 && (position % 2 === 1 || depth % 2 === 1);

function scaleOf(row: Float32Array, depth: number, addsPairs: boolean): number {
  let scale = 0;
  for (let k = 0; k < row.length; k++) {
    scale = Math.max(scale, Math.abs(row[k]) / LAST_LEVEL);
    if (addsPairs && endsPair(k, depth)) scale = Math.max(scale, Math.abs(row[k - 1] + row[k]) / LARGEST_PAIR);
  }
  return scale;
}

function roundRow(row: Float32Array, scale: number, depth: number, addsPairs: boolean, blocks?: readonly Block[]) {
  const wanted = Float64Array.from(row, (weight) => weight / scale);
  const levels = new Int8Array(row.length);
  const round = (k: number) => {
    const partner = addsPairs && endsPair(k, depth) ? levels[k - 1] : 0;
    const high = Math.min(LAST_LEVEL, LARGEST_PAIR - partner);
    const low = Math.max(-LAST_LEVEL, -LARGEST_PAIR - partner);
    levels[k] = Math.min(Math.max(Math.round(wanted[k]), low), high);
  };
  if (!blocks) for (let k = 0; k < row.length; k++) round(k);
  for (let first = 0; blocks && first < row.length; ) {
    for (const { size, shares } of blocks) {
      for (let i = 0; i < size; i++) {
        round(first + i);
        const error = wanted[first + i] - levels[first + i];
        for (let j = i + 1; j < size; j++) wanted[first + j] += error * shares[i * size + j];
      }
      first += size;
    }
  }
  return levels;
}

export function roundWeights(weights: Weights, { blocks, leastScales }: Rounding = {}): RoundedWeights {
  const { tensor, axis, depthAxis, addsPairs, sharesScale } = weights;
  const order = summingOrder(tensor.shape.length, axis, depthAxis);
  const ordered = transposed(tensor, order);
  const floats = Float32Array.from(ordered.numeric);
  const channels = tensor.shape[axis];
  const length = tensor.size / channels;
  const depth = depthAxis === undefined ? length : tensor.shape[depthAxis];
  const rows = indices(channels).map((channel) => floats.subarray(channel * length, (channel + 1) * length));

  const needed = rows.map((row, channel) => Math.max(scaleOf(row, depth, addsPairs), leastScales?.[channel] ?? 0));
  const largest = needed.reduce((most, scale) => Math.max(most, scale)) || 1;
  const scales = needed.map((scale) => Math.fround(sharesScale ? largest : Math.max(scale, largest / SCALE_SPREAD)));
  const rounded = new Int8Array(tensor.size);
  for (const [channel, row] of rows.entries()) {
    rounded.set(roundRow(row, scales[channel], depth, addsPairs, blocks), channel * length);
  }

  const back = indices(order.length).map((each) => order.indexOf(each));
  const levels = transposed(Tensor.wrap("int8", ordered.shape, rounded), back);
  return {
    levels,
    scales: sharesScale ? Tensor.scalar("float32", scales[0]) : Tensor.of("float32", [channels], scales),
    error: Tensor.deferred("float32", tensor.shape, () => errorOf(weights, levels, scales)),
  };
}

function errorOf({ tensor, axis }: Weights, { numeric: levels }: Tensor, scales: readonly number[]): Tensor {
  const { numeric } = tensor.transient();
  const stride = stridesOf(tensor.shape)[axis];
  const scaleAt = (i: number) => scales[Math.floor(i / stride) % scales.length];
  return Tensor.generate("float32", tensor.shape, (i) => levels[i] * scaleAt(i) - numeric[i]);
}
