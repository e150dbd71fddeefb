/**
 * NON_MAX_SUPPRESSION_V4 takes one class of one image, and orders equal scores as its heap happens to. So the boxes
 * that pass the threshold are sorted first, and it is given their ranks as scores.
 *
 *   suppress(boxes, scores)   →   for each image and class: order[suppress_distinct(boxes[order], ranks)]
 *
 * The best few boxes mostly fill the result. Where there are many, only those are sorted, and all only if they fall short.
 */

import * as D from "../../../../../graph/dim.js";
import type { Value } from "../../../../../graph/graph.js";
import { Tensor } from "../../../../../graph/tensor.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import { truePositions } from "../../../../../ops/recipes/arrays.js";
import { justAbove, listPicks } from "../../../../../ops/recipes/suppression.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import type { Entry } from "../../../write/table.js";

export const suppressDistinct: Entry<"suppress_distinct"> = {
  dtypes: ["float32"],
  select(s, { inputs: [boxes, scores, most, overlap], outputs: [kept] }) {
    const anyScore = s.constant(Tensor.scalar("float32", -Infinity));
    const [padded, count] = s.ops(
      "NON_MAX_SUPPRESSION_V4",
      [boxes, scores, s.int32(most), overlap, anyScore],
      [
        { dtype: "int32", shape: [D.UNKNOWN] },
        { dtype: "int32", shape: [] },
      ],
    );
    const size = s.reshape(count, [1], [1]);
    return s.cast(s.op("SLICE", [padded, s.ints([0]), size], { dtype: "int32", shape: kept.shape }), "int64");
  },
};

/** The best boxes that are tried first, for each one that may be kept. */
const TRIED_FOR_EACH = 3;
/** Up to this many boxes, sorting all costs less than a branch. */
const FEW_BOXES = 512;

/** The scores above `least`, and the way from their positions to those among all. */
function passing(b: Builder, scores: Value, least: Value | undefined) {
  if (!least) return { scores, placesOf: (positions: Value) => positions };
  const places = truePositions(b, b.greater(scores, least));
  return { scores: b.gather(scores, places), placesOf: (positions: Value) => b.gather(places, positions) };
}

const FAR = 2 ** 80;
const LARGEST_AREA = 2 ** 126;

/**
 * The kernel takes a box again and again unless its overlap with itself drops it, as for one without area. Such a box
 * drops no other and is never dropped, so a box that lies far from all others stands in for it.
 */
function selfDropping(b: Builder, boxes: Value, ranks: Value, overlap: Value): Value {
  const [first, second] = b.split(boxes, 1, [2, 2]);
  const [height, width] = b.split(b.sub(second, first), 1, [1, 1]);
  const area = b.abs(b.mul(height, width));
  const dropsItself = b.and(
    b.greater(area, 0),
    b.less(area, b.select(b.less(overlap, 1), b.scalar(LARGEST_AREA, "float32"), 0)),
  );
  const corners = (...values: number[]) => b.constant(Tensor.of("float32", [4], values));
  const distant = b.add(b.mul(b.unsqueeze(ranks, [1]), corners(1, 0, 1, 0)), corners(0, FAR, 1, 2 * FAR));
  return b.select(dropsItself, boxes, distant);
}

export const suppressByRank: Lowering = (b, call) => {
  if (call.op !== "suppress") return undefined;
  const [boxes, scores, limit, overlap, least] = call.inputs;
  if (scores.dtype !== "float32" || scores.shape.includes(0)) return undefined;
  const [images, classes, count] = [0, 1, 2].map((axis) => b.size(scores, axis));
  const most = b.max(b.min(limit, count), 0);

  const isOneSet = scores.shape[0] === 1 && scores.shape[1] === 1;

  function keptOf(ownBoxes: Value, ownScores: Value): Value {
    const candidates = passing(b, ownScores, least);
    function keptAmong(best: Value): Value {
      const order = candidates.placesOf(b.ops("top_k", [candidates.scores, best], { axis: 0, largest: true })[1]);
      const ranks = b.neg(b.cast(b.range(b.size(order, 0)), "float32"));
      const ranked = selfDropping(b, b.gather(ownBoxes, order), ranks, overlap);
      return b.gather(order, b.op("suppress_distinct", [ranked, ranks, most, b.min(justAbove(b, overlap), 1)]));
    }
    const all = b.size(candidates.scores, 0);
    // Among several classes, few boxes pass for each.
    if (!isOneSet || D.atMost(ownScores.shape[0], FEW_BOXES)) return keptAmong(all);
    const tried = b.min(all, b.mul(most, TRIED_FOR_EACH));
    const kept = keptAmong(tried);
    const fallsShort = b.and(b.less(b.size(kept, 0), most), b.less(tried, all));
    return b.if(
      fallsShort,
      () => [keptAmong(all)],
      () => [kept],
    )[0];
  }

  if (isOneSet) {
    const kept = keptOf(b.squeeze(boxes, [0]), b.squeeze(scores, [0, 1]));
    return b.pad(b.unsqueeze(kept, [1]), [0, 2], [0, 0]);
  }
  const sets = b.mul(images, classes);
  const { stacked } = b.scan(
    { count: sets, carried: [], sliced: [b.reshape(scores, [sets, count])] },
    ({ index, slices }) => {
      const image =
        scores.shape[0] === 1 ? b.squeeze(boxes, [0]) : b.gather(boxes, b.op("floor_div", [index, classes]));
      const kept = keptOf(image, slices[0]);
      return { carried: [], stacked: [b.reshape(b.pad(kept, [0], [b.sub(most, b.size(kept, 0))], -1), [most])] };
    },
  );
  return listPicks(b, b.reshape(stacked[0], [images, classes, most]));
};
