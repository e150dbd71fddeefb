/** Non-maximum suppression, as a loop that takes the best box left and lowers the scores of those that overlap it. */
import { splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import { asSize, ensureRank } from "./operands.js";

export interface Limits {
  /** How many boxes are chosen at most. */
  readonly most: Value;
  /** A box that overlaps a chosen one by more, as intersection over union, is dropped. */
  readonly overlap: Value;
  /** Only higher scores count. */
  readonly threshold: Value;
  /** If positive, no box is dropped, and each score is scaled by exp(-overlap² / 2σ). */
  readonly sigma?: Value;
}

/**
 * For boxes [set, box, 4], as two opposite corners, and scores [set, box]. It gives the positions and the scores of
 * the chosen boxes as [round, set], where a set that has run out has the score -Infinity.
 */
export function suppress(
  b: Builder,
  boxes: Value,
  scores: Value,
  { most, overlap, threshold, sigma }: Limits,
): readonly Value[] {
  ensureRank(boxes, 3);
  ensureRank(scores, 2);
  const [first, second] = b.split(boxes, 2, [2, 2]);
  const [low, high] = [b.min(first, second), b.max(first, second)];
  const area = (from: Value, to: Value) => b.reduce("prod", b.relu(b.sub(to, from)), [2]);
  const [areas, places] = [area(low, high), b.range(scores.shape[1])];
  const eligible = (candidates: Value) => b.select(b.greater(candidates, threshold), candidates, -Infinity);
  const goesOn = (round: Value, left: Value) =>
    b.and(b.less(round, asSize(b, most)), b.reduce("any", b.greater(left, -Infinity), [0, 1]));
  const start = [b.scalar(0), eligible(scores)];

  return b.while(goesOn(start[0], start[1]), start, ([round, left]) => {
    const best = b.op("arg_max", [left], { axis: 1 });
    const position = b.unsqueeze(best, [1]);
    const [bestLow, bestHigh] = [low, high].map((corner) =>
      b.unsqueeze(b.op("gather_nd", [corner, position], { batchDims: 1, negative: false }), [1]),
    );
    const shared = area(b.max(low, bestLow), b.min(high, bestHigh));
    const ratio = b.select(
      b.greater(shared, 0),
      b.div(shared, b.sub(b.add(areas, area(bestLow, bestHigh)), shared)),
      0,
    );
    let lowered = b.select(b.greater(ratio, overlap), -Infinity, left);
    if (sigma && splatOf(sigma) !== 0) {
      const decayed = eligible(b.mul(left, b.exp(b.div(b.mul(b.mul(ratio, ratio), -0.5), sigma))));
      lowered = b.select(b.greater(sigma, 0), decayed, lowered);
    }
    const carried = [b.add(round, 1), b.reshape(b.select(b.equal(places, position), -Infinity, lowered), left.shape)];
    return { condition: goesOn(carried[0], carried[1]), carried, stacked: [best, b.reduce("max", left, [1])] };
  }).stacked;
}

/** For one set of boxes. With `padded`, zeros fill the results up to `most`. */
export function suppressOne(b: Builder, boxes: Value, scores: Value, limits: Limits, padded: boolean) {
  const chosen = suppress(b, b.unsqueeze(boxes, [0]), b.unsqueeze(scores, [0]), limits).map((x) => b.reshape(x, [-1]));
  const [count, most] = [b.size(chosen[0], 0), asSize(b, limits.most)];
  const [positions, kept] = chosen.map((x) => (padded ? b.reshape(b.pad(x, [0], [b.sub(most, count)]), [most]) : x));
  return { positions: b.cast(positions, "int32"), scores: kept, count: b.cast(count, "int32") };
}
