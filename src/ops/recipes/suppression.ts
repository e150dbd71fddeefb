import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import { largestFinite } from "./special.js";

/** The op `suppress`, as a loop. Each round takes the best box left in every image and class at once, and drops those that overlap it. */
export function suppressInRounds(
  b: Builder,
  boxes: Value,
  scores: Value,
  most: Value,
  overlap: Value,
  least?: Value,
): Value {
  const [first, second] = b.split(boxes, 2, [2, 2]);
  const corners = [b.min(first, second), b.max(first, second)];
  const [low, high] = corners.map((corner) => b.unsqueeze(corner, [1]));
  const area = (from: Value, to: Value) => b.reduce("prod", b.relu(b.sub(to, from)), [3]);
  const areas = area(low, high);
  const places = b.range(b.size(scores, 2));
  const candidates = least ? b.greater(scores, least) : b.full(scores.shape, 1, "bool");
  const goesOn = (round: Value, left: Value) => b.and(b.less(round, most), b.reduce("any", left, [0, 1, 2]));
  // Without a threshold, a score of -∞ counts too, and has to come before the boxes that are gone.
  const ranks = least ? scores : b.max(scores, -largestFinite(scores.dtype) / 2);
  if (scores.shape.includes(0)) return b.zeros([0, 3], "int64");

  const { stacked } = b.while(goesOn(b.scalar(0), candidates), [b.scalar(0), candidates], ([round, left]) => {
    const best = b.op("arg_max", [b.select(left, ranks, -Infinity)], { axis: 2 });
    const position = b.unsqueeze(best, [2]);
    const [bestLow, bestHigh] = corners.map((corner) =>
      b.unsqueeze(b.op("gather_nd", [corner, position], { batchDims: 1, negative: false }), [2]),
    );
    const shared = area(b.max(low, bestLow), b.min(high, bestHigh));
    const ratio = b.div(shared, b.sub(b.add(areas, area(bestLow, bestHigh)), shared));
    const dropped = b.or(b.and(b.greater(shared, 0), b.greater(ratio, overlap)), b.equal(places, position));
    const next = b.add(round, 1);
    const rest = b.reshape(b.and(left, b.not(dropped)), scores.shape);
    const pick = b.reshape(b.select(b.reduce("any", left, [2]), best, -1), scores.shape.slice(0, 2));
    return { condition: goesOn(next, rest), carried: [next, rest], stacked: [pick] };
  });
  return listPicks(b, b.transpose(stacked[0], [1, 2, 0]));
}

/** The result of `suppress`, from the boxes picked for each image and class, among which -1 stands for none. */
export function listPicks(b: Builder, picks: Value): Value {
  const kept = b.op("non_zero", [b.lessEqual(0, picks)]);
  const chosen = b.op("gather_nd", [picks, kept], { batchDims: 0, negative: false });
  return b.concat([b.slice(kept, 1, 0, 2), b.unsqueeze(chosen, [1])], 1);
}

/** About 0.6 of the relative step between float32s. Adding so much of a number to it rounds to the next one. */
const STEP = 0.6 * 2 ** -23;
const SMALLEST_NORMAL = 2 ** -126;

/** `x > limit` is `x >= justAbove(limit)`, for a positive float32 `x`. */
export const justAbove = (b: Builder, limit: Value): Value => b.max(b.add(limit, b.mul(limit, STEP)), SMALLEST_NORMAL);

/** `x >= limit` is `x > justBelow(limit)`, for a positive float32 `limit`. */
export const justBelow = (b: Builder, limit: Value): Value => b.sub(limit, b.mul(limit, STEP));
