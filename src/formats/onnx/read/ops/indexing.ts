import { isFloat } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, movingAxis, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Reduction } from "../../../../ops/indexing.js";
import { truePositions } from "../../../../ops/recipes/arrays.js";
import type { OnnxNode, Translator, Translators } from "../node.js";
import { scalarOf } from "./elementwise.js";
import { positionsAlong } from "./reshaping.js";

type Scatter = (x: Value, updates: Value, reduction: Reduction) => Value;

/** A mean counts the old value once. That of integers is rounded down. */
function scattered(b: Builder, node: OnnxNode, scatter: Scatter): Value {
  const [x, , updates] = node.inputs(3);
  const reduction = node.choice("reduction", "none", "add", "mul", "max", "min", "mean");
  if (reduction !== "mean") return scatter(x, updates, reduction === "none" ? "replace" : reduction);
  if (x.dtype === "int64" || x.dtype === "uint64") refuse(`the sum behind a mean of ${x.dtype} could overflow`);
  const floats = x.dtype === "float64" ? x.dtype : "float32";
  const wide = isFloat(x.dtype) ? floats : "int64";
  const sums = scatter(b.cast(x, wide), b.cast(updates, wide), "add");
  const counts = scatter(b.full(x.shape, 1, wide), b.full(updates.shape, 1, wide), "add");
  return b.cast(isFloat(wide) ? b.div(sums, counts) : b.floorDiv(sums, counts), x.dtype);
}

const scatterElements: Translator = (b, node) =>
  scattered(b, node, (x, updates, reduction) =>
    b.op("scatter_elements", [x, node.input(1), updates], { axis: node.axis(0), reduction, negative: true }),
  );

const scatterNd: Translator = (b, node) =>
  scattered(b, node, (x, updates, reduction) =>
    b.op("scatter_nd", [x, node.input(1), updates], { reduction, negative: true }),
  );

/** Without the attribute `axis`, these ops work on the flattened operand. */
export const axisOrFlat = (b: Builder, node: OnnxNode): [Value, number] =>
  node.has("axis") ? [node.x, node.axis(0)] : [b.reshape(node.x, [-1]), 0];

function oneHot(b: Builder, node: OnnxNode): Value {
  const given = b.cast(node.x, "int64");
  const values = node.input(2);
  const depth = scalarOf(b, b.cast(node.input(1), "int64"));
  const positions = b.select(b.less(given, 0), b.add(given, depth), given);
  const hot = b.op("one_hot", [positions, depth, b.gather(values, 0), b.gather(values, 1)]);
  return b.transpose(hot, movingAxis(hot.rank, hot.rank - 1, node.axis(-1, hot.rank)));
}

/** Each batch entry's update goes into the cache from that entry's own position along `axis`. */
function tensorScatter(b: Builder, node: OnnxNode): Value {
  const [cache, update] = node.inputs(2);
  const axis = node.axis(-2);
  const starts = node.optional(2);
  ensure(axis > 0, "the axis is the batch axis");
  const circular = node.choice("mode", "linear", "circular") === "circular";
  const distance = b.sub(
    positionsAlong(b, cache, axis),
    starts ? b.unsqueeze(starts, indices(cache.rank).slice(1)) : 0,
  );
  const source = circular ? b.op("mod", [distance, b.size(cache, axis)]) : distance;
  const written = b.and(b.lessEqual(0, source), b.less(source, b.size(update, axis)));
  const picks = b.broadcast(b.select(written, source, 0), cache.shape);
  return b.select(written, b.op("gather_elements", [update, picks], { axis, negative: false }), cache);
}

export const indexingOps: Translators = {
  Compress(b, node) {
    const [x, axis] = axisOrFlat(b, node);
    return b.gather(x, truePositions(b, b.slice(node.ranked(1, 1), 0, 0, b.size(x, axis))), axis);
  },
  Gather: (b, node) => b.op("gather", node.inputs(2), { axis: node.axis(0), negative: true }),
  GatherElements: (b, node) => b.op("gather_elements", node.inputs(2), { axis: node.axis(0), negative: true }),
  GatherND: (b, node) => b.op("gather_nd", node.inputs(2), { batchDims: node.int("batch_dims", 0), negative: true }),
  NonZero: (b, { x }) => b.transpose(b.op("non_zero", [b.cast(x.rank ? x : b.reshape(x, [1]), "bool")]), [1, 0]),
  OneHot: oneHot,
  ReverseSequence(b, node) {
    const [batchAxis, timeAxis] = [node.int("batch_axis", 1), node.int("time_axis", 0)].map((axis) =>
      resolveAxis(axis, 2),
    );
    return b.op("reverse_sequence", node.inputs(2), { batchAxis, timeAxis });
  },
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: scatterNd,
  TensorScatter: tensorScatter,
};
