/** TFLite_Detection_PostProcess: decodes an SSD's boxes against their anchors, and keeps the best that do not overlap. */
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { ensureRank } from "../../../../ops/recipes/operands.js";
import { Tracked } from "../../../reading/tracked.js";
import type { Operator } from "../ops/table.js";
import { numbersIn } from "./flexbuffer.js";

/** What the kernel takes where `detections_per_class` is absent. */
const PER_CLASS = 100;
/** Far above any real detector. */
const MOST_DETECTIONS = 2 ** 16;

const UNUSED_ROWS =
  "The rows of the detections past their count are zeros. LiteRT leaves whatever an earlier call has put there.";

interface Limits {
  readonly most: number;
  readonly perClass: number;
  /** Scores from this on count. */
  readonly threshold: number;
  readonly overlap: number;
}

/** Encodings and anchors [n, 4] are centres and sizes, as (y, x, h, w). The result is two corners, each [n, 2]. */
function decodeBoxes(b: Builder, encodings: Value, anchors: Value, scales: readonly number[]): Value[] {
  const [offsets, logSizes] = b.split(b.div(encodings, b.vector(scales, "float32")), 1, [2, 2]);
  const [anchorCentres, anchorSizes] = b.split(anchors, 1, [2, 2]);
  const centres = b.add(b.mul(offsets, anchorSizes), anchorCentres);
  const halves = b.mul(b.mul(b.exp(logSizes), 0.5), anchorSizes);
  return [b.sub(centres, halves), b.add(centres, halves)];
}

/**
 * Each round takes the best of scores [classes, n] that is left, and drops the boxes of its class that overlap it. So all
 * sizes are fixed. It gives each round's class and box, and whether there was any left.
 */
function suppress(b: Builder, [low, high]: readonly Value[], scores: Value, limits: Limits) {
  const [classes, count] = scores.shape.map((size) => fixedSize(size, "the number of boxes and classes"));
  const area = (from: Value, to: Value) => {
    const [height, width] = b.split(b.relu(b.sub(to, from)), 1, [1, 1]);
    return b.reshape(b.mul(height, width), [-1]);
  };
  const areas = area(low, high);
  const numbers = (size: number) => b.cast(b.range(size), "int32");
  const candidates = b.select(b.greaterEqual(scores, limits.threshold), scores, -Infinity);
  const start = { count: b.scalar(limits.most), carried: [candidates, b.zeros([classes], "int32")] };

  const { stacked } = b.scan(start, ({ carried: [left, taken] }) => {
    const bests = b.reduce("max", left, [1]);
    const label = b.cast(b.op("arg_max", [bests], { axis: 0 }), "int32");
    const box = b.cast(b.op("arg_max", [b.gather(left, label)], { axis: 0 }), "int32");
    const shared = area(b.max(low, b.gather(low, box)), b.min(high, b.gather(high, box)));
    const ratios = b.div(shared, b.sub(b.add(b.gather(areas, box), areas), shared));
    const overlaps = b.or(b.and(b.greater(shared, 0), b.greater(ratios, limits.overlap)), b.equal(numbers(count), box));
    const isOwn = b.equal(numbers(classes), label);
    const next = b.add(taken, b.cast(isOwn, "int32"));
    const dropped = b.or(overlaps, b.greaterEqual(b.gather(next, label), limits.perClass));
    const rest = b.select(b.and(b.unsqueeze(isOwn, [1]), dropped), -Infinity, left);
    return { carried: [rest, next], stacked: [label, box, b.gather(bests, label)] };
  });
  const [labels, boxes, best] = stacked;
  return { labels, boxes, best, isFound: b.greater(best, -Infinity) };
}

export function detectionPostProcess(node: Operator, bytes: Uint8Array): Value[] {
  const { b } = node;
  const options = new Tracked("option", numbersIn(bytes));
  const option = (name: string, absent = 0) => options.get(name) ?? absent;
  const [encodings, predictions, anchors] = [0, 1, 2].map((index) => node.input(index));
  ensureRank(predictions, 3);
  ensureRank(encodings, 3);
  const classes = option("num_classes");
  const background = fixedSize(predictions.shape[2], "the number of classes") - classes;
  const most = option("max_detections");
  const width = option("max_classes_per_detection");
  const perClass = option("detections_per_class", PER_CLASS);
  const isCount = (count: number) => Number.isInteger(count) && count > 0 && count <= MOST_DETECTIONS;
  ensure(
    [classes, most, width, most * width].every(isCount) && (background === 0 || background === 1),
    "its options do not suit its inputs",
  );
  const limits = { most, threshold: option("nms_score_threshold"), overlap: option("nms_iou_threshold") };
  const scales = ["y_scale", "x_scale", "h_scale", "w_scale"].map((name) => option(name));
  const isByClass = option("use_regular_nms") !== 0;
  // The converter's own notes start with `_`.
  options.refuseUnread((name) => name.startsWith("_"));

  // The kernel takes one image, and numbers past the first four are key points.
  const [count] = anchors.shape;
  const corners = decodeBoxes(b, b.slice(b.reshape(encodings, [count, encodings.shape[2]]), 1, 0, 4), anchors, scales);
  const scores = b.slice(b.reshape(predictions, [count, classes + background]), 1, background);
  const ranked = isByClass ? b.transpose(scores, [1, 0]) : b.unsqueeze(b.reduce("max", scores, [1]), [0]);
  const chosen = suppress(b, corners, ranked, { ...limits, perClass: isByClass ? perClass : most });
  const [best, labels] = isByClass
    ? [chosen.best, chosen.labels].map((each) => b.unsqueeze(each, [1]))
    : b.ops("top_k", [b.gather(scores, chosen.boxes), b.scalar(Math.min(width, classes))], { axis: 1, largest: true });
  if (!isByClass) node.note(UNUSED_ROWS);

  // [most, rows for each box, numbers] as [1, most·width, numbers]. Without classes of their own, boxes have `width` rows.
  const laidOut = (x: Value) => {
    const kept = b.select(b.reshape(chosen.isFound, [most, 1, 1]), b.cast(x, "float32"), 0);
    const missing = width - fixedSize(x.shape[1], "the number of classes");
    const filled = isByClass ? b.pad(kept, [0, 0, 0], [most * missing, 0, 0]) : b.pad(kept, [0, 0, 0], [0, missing, 0]);
    return b.reshape(filled, [1, most * width, x.shape[2]]);
  };
  const boxes = b.broadcast(b.unsqueeze(b.gather(b.concat(corners, 1), chosen.boxes), [1]), [most, best.shape[1], 4]);
  const [labelRows, scoreRows] = [labels, best].map((x) => b.squeeze(laidOut(b.unsqueeze(x, [2])), [2]));
  return [laidOut(boxes), labelRows, scoreRows, b.sum(b.cast(chosen.isFound, "float32"), [0], true)];
}
