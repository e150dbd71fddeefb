/** Greedy non-maximum suppression. A box is two opposite corners, and overlap is intersection over union. */
import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import type { NoAttributes } from "../graph/graph.js";
import { UNMAPPED } from "./axes/patterns.js";
import { ensureSizes, type Family, floatDType } from "./definition.js";
import { justBelow, suppressInRounds } from "./recipes/suppression.js";

interface Attributes {
  /**
   * Of boxes [images, n, 4] with scores [images, classes, n], keeps at most `most` for each class that score above
   * `least` and overlap no better one by more than `overlap`. Of equal scores the earlier is better. The result is
   * int64 [kept, 3]: image, class and box, sorted by the first two and then from the best box on.
   */
  suppress: NoAttributes;
  /**
   * The same for boxes [n, 4] that have an area, with finite scores [n] that all differ. An overlap of exactly `overlap`,
   * which is in (0, 1], drops a box too. The result is the positions of those that are kept.
   */
  suppress_distinct: NoAttributes;
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

const mayEqual = (a: D.Dim, b: D.Dim) => D.unify(a, b) !== undefined;

export const detectionOps: Family<keyof Attributes> = {
  suppress: {
    operands: ["boxes", "scores", "most", "overlap", "least"],
    axes: UNMAPPED,
    infer([boxes, scores, most, ...limits]) {
      floatDType(boxes, scores, ...limits);
      ensureSizes(0, most);
      ensure(boxes.rank === 3 && scores.rank === 3, "boxes and scores have to have three axes");
      const fits = [scores.shape[0], scores.shape[2], 4].every((size, axis) => mayEqual(boxes.shape[axis], size));
      ensure(fits, "there has to be a box of four numbers for each score");
      ensure(limits.length > 0 && limits.every(({ rank }) => rank === 0), "the limits have to be scalars");
      return { dtype: "int64", shape: [D.UNKNOWN, 3] };
    },
    decompose: (b, [boxes, scores, most, overlap, least]) => suppressInRounds(b, boxes, scores, most, overlap, least),
  },
  suppress_distinct: {
    operands: ["boxes", "scores", "most", "overlap"],
    axes: UNMAPPED,
    data: ["boxes", "scores", "overlap"],
    infer([boxes, scores, most, overlap]) {
      floatDType(boxes, scores, overlap);
      ensureSizes(0, most);
      ensure(boxes.rank === 2 && scores.rank === 1 && overlap.rank === 0, "it takes one list of boxes");
      return { dtype: "int64", shape: [D.UNKNOWN] };
    },
    decompose(b, [boxes, scores, most, overlap]) {
      const kept = b.op("suppress", [
        b.unsqueeze(boxes, [0]),
        b.unsqueeze(scores, [0, 1]),
        most,
        justBelow(b, overlap),
      ]);
      return b.gather(kept, 2, 1);
    },
  },
};
