/** Ops that turn a network's scores into its answers: boxes, and sequences of labels. */
import type { Value } from "../../../../graph/graph.js";
import { chooseBoxes, type Limits } from "../../../../ops/recipes/boxes.js";
import { ensureRank } from "../../../../ops/recipes/operands.js";
import type { OpNode, OpTable, OpTranslator } from "./table.js";

function chosen(
  { b, attrs }: OpNode,
  boxes: Value,
  scores: Value,
  most: Value,
  overlap: Value,
  rest: Partial<Limits> = {},
) {
  const { threshold, sigma } = rest;
  const limits = {
    most,
    overlap: b.cast(overlap, scores.dtype),
    threshold: threshold && b.cast(threshold, scores.dtype),
    sigma,
  };
  return chooseBoxes(b, boxes, scores, limits, attrs.bool("pad_to_max_output_size", false));
}

/** Suppresses in each class of each image, and keeps each image's best. Boxes are [image, box, class or 1, 4]. */
const combined: OpTranslator = ({ b, attrs }, boxes, scores, perClass, total, overlap, threshold) => {
  ensureRank(scores, 3);
  const [images, count, classes] = scores.shape;
  ensureRank(boxes, 4);
  const most = b.dim(perClass);
  const corners = b.transpose(boxes, [0, 2, 1, 3]);
  const shared = corners.shape[1] === 1;
  // Where each class has boxes of its own, each counts as an image with one class.
  const [sets, each] = shared ? [images, classes] : [b.count([images, classes]), 1];
  const everyBox = shared ? corners : b.broadcast(corners, [images, classes, count, 4]);
  const bySet = b.reshape(b.transpose(scores, [0, 2, 1]), [sets, each, count]);
  const kept = b.op("suppress", [b.reshape(everyBox, [sets, count, 4]), bySet, most, overlap, threshold]);
  const keptScores = b.op("gather_nd", [bySet, kept], { batchDims: 0, negative: false });
  const nothing = b.full(bySet.shape, -Infinity, scores.dtype);
  const left = b.op("scatter_nd", [nothing, kept, keptScores], { reduction: "replace", negative: false });

  const size = attrs.bool("pad_per_class", false) ? b.min(b.dim(total), b.mul(most, b.dim(classes))) : b.dim(total);
  const byImage = b.pad(b.reshape(left, [images, b.count([classes, count])]), [0, 0], [0, size], -Infinity);
  const [best, places] = b.ops("top_k", [byImage, size], { axis: 1, largest: true });
  const valid = b.greater(best, -Infinity);
  const place = b.select(valid, places, 0);
  const labels = b.div(place, b.dim(count));
  const row = b.unsqueeze(shared ? b.op("rem", [place, b.dim(count)]) : place, [2]);
  const found = b.op("gather_nd", [b.reshape(everyBox, [images, -1, 4]), row], { batchDims: 1, negative: false });
  return {
    nmsed_boxes: b.select(b.unsqueeze(valid, [2]), attrs.bool("clip_boxes", true) ? b.clip(found, 0, 1) : found, 0),
    nmsed_scores: b.select(valid, best, 0),
    nmsed_classes: b.cast(labels, "float32"),
    valid_detections: b.sum(b.cast(valid, "int32"), [1]),
  };
};

/** The best label at each step of logits [time, batch, class], without blanks, as a sparse tensor. */
const greedyCtc: OpTranslator = ({ b, attrs }, logits, lengths) => {
  ensureRank(logits, 3);
  const byEntry = b.transpose(logits, [1, 0, 2]);
  const labels = b.op("arg_max", [byEntry], { axis: 2 });
  const running = b.less(b.range(labels.shape[1]), b.unsqueeze(b.cast(lengths, "int64"), [1]));
  const blank = attrs.int("blank_index", -1);
  let kept = b.and(running, b.notEqual(labels, blank < 0 ? b.add(b.size(logits, 2), blank) : blank));
  if (attrs.bool("merge_repeated", false))
    kept = b.and(kept, b.notEqual(labels, b.slice(b.pad(labels, [0, 1], [0, 0], -1), 1, 0, -1)));
  const found = b.op("non_zero", [kept]);
  const ones = b.cast(kept, "int64");
  const pick = (x: Value) => b.op("gather_nd", [x, found], { batchDims: 0, negative: false });
  const columns = b.op("cum_sum", [ones], { axis: 1, exclusive: true, reverse: false });
  return {
    decoded_indices: b.stack([b.gather(found, 0, 1), pick(columns)], 1),
    decoded_values: pick(labels),
    decoded_shape: b.dims([labels.shape[0], b.reduce("max", b.sum(ones, [1]), [0])]),
    log_probability: b.neg(b.sum(b.select(running, b.reduce("max", byEntry, [2]), 0), [1], true)),
  };
};

export const decodingOps: OpTable = {
  NonMaxSuppression: (node, boxes, scores, most) =>
    chosen(node, boxes, scores, most, node.b.scalar(node.attrs.float("iou_threshold", 0.5), "float32")).positions,
  NonMaxSuppressionV2: (node, boxes, scores, most, overlap) => chosen(node, boxes, scores, most, overlap).positions,
  NonMaxSuppressionV3: (node, boxes, scores, most, overlap, threshold) =>
    chosen(node, boxes, scores, most, overlap, { threshold }).positions,
  NonMaxSuppressionV4(node, boxes, scores, most, overlap, threshold) {
    const { positions, count } = chosen(node, boxes, scores, most, overlap, { threshold });
    return { selected_indices: positions, valid_outputs: count };
  },
  NonMaxSuppressionV5(node, boxes, scores, most, overlap, threshold, sigma) {
    const { positions, scores: kept, count } = chosen(node, boxes, scores, most, overlap, { threshold, sigma });
    return { selected_indices: positions, selected_scores: kept, valid_outputs: count };
  },
  CombinedNonMaxSuppression: combined,
  CTCGreedyDecoder: greedyCtc,
};
