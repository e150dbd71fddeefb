/** TensorFlow's non-maximum suppression of one set of boxes [n, 4], each two opposite corners, by scores [n]. */
import { splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import { ensureRank } from "./operands.js";
import { justBelow } from "./suppression.js";

export interface Limits {
  /** How many boxes are chosen at most. */
  readonly most: Value;
  /** A box that overlaps a chosen one by more, as intersection over union, is dropped. */
  readonly overlap: Value;
  /** Only higher scores count. */
  readonly threshold?: Value;
  /** If positive, the scores of the boxes that are left fall by exp(-overlap² / 2σ). */
  readonly sigma?: Value;
  /** In TFLite, an overlap of exactly `overlap` drops a box too, and does so even where `sigma` is positive. */
  readonly asTflite?: boolean;
}

function hard(b: Builder, boxes: Value, scores: Value, limits: Limits): readonly Value[] {
  const { overlap, threshold, asTflite } = limits;
  // No overlap is below zero, so there the best box drops all others.
  const most = asTflite
    ? b.select(b.greater(overlap, 0), b.dim(limits.most), b.min(b.dim(limits.most), 1))
    : b.dim(limits.most);
  const operands = [
    b.unsqueeze(boxes, [0]),
    b.unsqueeze(scores, [0, 1]),
    most,
    asTflite ? justBelow(b, overlap) : overlap,
  ];
  const chosen = b.op("suppress", threshold ? [...operands, threshold] : operands);
  const positions = b.gather(chosen, 2, 1);
  return [positions, b.gather(scores, positions)];
}

/** Each round takes the best box left, and lowers the scores of those that overlap it. */
function soft(b: Builder, boxes: Value, scores: Value, sigma: Value, limits: Limits): readonly Value[] {
  const { most, overlap, threshold = -Infinity, asTflite } = limits;
  const [first, second] = b.split(boxes, 1, [2, 2]);
  const low = b.min(first, second);
  const high = b.max(first, second);
  const area = (from: Value, to: Value) => b.reduce("prod", b.relu(b.sub(to, from)), [-1]);
  const areas = area(low, high);
  const softens = b.greater(sigma, 0);
  const eligible = (candidates: Value) => b.select(b.greater(candidates, threshold), candidates, -Infinity);
  const goesOn = ([round, left]: readonly Value[]) =>
    b.and(b.less(round, b.dim(most)), b.reduce("any", b.greater(left, -Infinity), [0]));
  const start = [b.scalar(0), eligible(scores)];

  return b.while(goesOn(start), start, ([round, left]) => {
    const best = b.op("arg_max", [left], { axis: 0 });
    const shared = area(b.max(low, b.gather(low, best)), b.min(high, b.gather(high, best)));
    const ratio = b.select(b.greater(shared, 0), b.div(shared, b.sub(b.add(areas, b.gather(areas, best)), shared)), 0);
    const decay = b.exp(b.mul(b.mul(ratio, ratio), b.select(softens, b.div(-0.5, sigma), 0)));
    const overlaps = asTflite ? b.lessEqual(overlap, ratio) : b.and(b.greater(ratio, overlap), b.not(softens));
    const dropped = b.or(overlaps, b.equal(b.range(left.shape[0]), best));
    const carried = [
      b.add(round, 1),
      b.reshape(b.select(dropped, -Infinity, eligible(b.mul(left, decay))), left.shape),
    ];
    return { condition: goesOn(carried), carried, stacked: [best, b.gather(left, best)] };
  }).stacked;
}

/** With `padded`, zeros fill the results up to `most`. */
export function chooseBoxes(b: Builder, boxes: Value, scores: Value, limits: Limits, padded: boolean) {
  ensureRank(boxes, 2);
  ensureRank(scores, 1);
  const { sigma } = limits;
  const chosen = sigma && splatOf(sigma) !== 0 ? soft(b, boxes, scores, sigma, limits) : hard(b, boxes, scores, limits);
  const count = b.size(chosen[0], 0);
  const most = b.dim(limits.most);
  const [positions, kept] = chosen.map((x) => (padded ? b.reshape(b.pad(x, [0], [b.sub(most, count)]), [most]) : x));
  return { positions: b.cast(positions, "int32"), scores: kept, count: b.cast(count, "int32") };
}
