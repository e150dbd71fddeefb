/**
 * A kernel runs in groups of threads, laid over columns, rows and slices of four channels. WebGPU takes at most 65,535 groups
 * along each. Past that, the accelerator runs nothing of the model, and still reports success.
 */
import { LANES } from "./lanes.js";

export const MOST_GROUPS = 65_535;

const THREADS_IN_GROUP = 256;
/** A group's depth is the first of these that divides the slices. */
const DEPTHS = [8, 4, 2, 7, 5, 3, 1];
/** A layer's group has at least so many columns, and may have one row. */
const COLUMNS_OF_LAYER = 8;
/** A longer reduction gets a group for each result. */
const MOST_STEPS_IN_THREAD = 32;

type Sizes = readonly number[];

/** The accelerator lays the batch out beside the width. Of fewer than four axes, the first is the batch. */
function gridOf(shape: Sizes): { columns: number; rows: number; slices: number } {
  const [batch = 1, ...others] = shape;
  const [channels = 1, width = 1, height = 1] = others.toReversed();
  return { columns: batch * width, rows: height, slices: Math.ceil(channels / LANES) };
}

/** Whether a kernel can write such a tensor, if its groups follow the tensor's shape, as most do. */
export function fitsGroups(shape: Sizes): boolean {
  const { columns, rows, slices } = gridOf(shape);
  const depth = DEPTHS.find((each) => slices % each === 0) ?? 1;
  const area = Math.floor(THREADS_IN_GROUP / depth);
  const width = Math.min(Math.ceil(columns / 2), area);
  const height = Math.floor(area / width);
  return Math.max(columns / width, rows / height, slices / depth) <= MOST_GROUPS;
}

export function fitsLayer(result: Sizes): boolean {
  const { columns, rows } = gridOf(result);
  return Math.max(columns / COLUMNS_OF_LAYER, rows) <= MOST_GROUPS;
}

export function fitsReduction(operand: Sizes, result: Sizes): boolean {
  const [before, after] = [operand, result].map((shape) => Object.values(gridOf(shape)));
  const steps = before.reduce((product, size, i) => product * (size / after[i]), 1);
  return steps <= MOST_STEPS_IN_THREAD || Math.max(...after) <= MOST_GROUPS;
}
