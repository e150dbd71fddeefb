/** Ops that keep some of their operand's entries, so that the size of the result depends on the values. */

import type { Value } from "../../../../graph/graph.js";
import { movingAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { truePositions } from "../../../../ops/recipes/arrays.js";
import type { OnnxNode, Translators } from "../node.js";
import { scalarOf } from "./elementwise.js";
import { axisOrFlat } from "./indexing.js";
import { flatten } from "./reshaping.js";

/** The stable ascending order of a vector. */
const sortOrder = (b: Builder, keys: Value) => b.ops("top_k", [keys, b.size(keys, 0)], { axis: 0, largest: false })[1];

/** The lexicographic order of a matrix's rows: a stable sort by each column, from the last to the first. */
function rowOrder(b: Builder, rows: Value): Value {
  if (rows.shape[1] === 1) return sortOrder(b, b.squeeze(rows, [1]));
  const width = b.size(rows, 1);
  return b.while(b.less(0, width), [b.range(b.size(rows, 0)), width], ([order, left]) => {
    const column = b.sub(left, 1);
    const sorted = b.gather(order, sortOrder(b, b.gather(b.gather(rows, column, 1), order)));
    return { condition: b.less(0, column), carried: [sorted, column] };
  }).carried[0];
}

/** The distinct entries, where each first stands, which of them each entry is, and how often each occurs. */
function unique(b: Builder, node: OnnxNode): Value[] {
  const [x, axis] = axisOrFlat(b, node);
  const rows = flatten(b, b.transpose(x.dtype === "bool" ? b.cast(x, "int32") : x, movingAxis(x.rank, axis, 0)), 1);
  const count = b.size(rows, 0);
  const order = rowOrder(b, rows);
  const place = b.range(count);
  const earlier = b.gather(order, b.max(b.sub(place, 1), 0));
  const differs = b.reduce("any", b.notEqual(b.gather(rows, order), b.gather(rows, earlier)), [1]);
  const isFirst = b.or(differs, b.equal(place, 0));
  const starts = truePositions(b, isFirst);
  const run = b.sub(b.op("cum_sum", [b.cast(isFirst, "int64")], { axis: 0, exclusive: false, reverse: false }), 1);
  const firsts = b.gather(order, starts);
  const inverse = b.gather(run, sortOrder(b, order));
  const counts = b.sub(b.slice(b.concat([starts, b.dims([count])], 0), 0, 1), starts);
  if (node.flag("sorted", true)) return [b.gather(x, firsts, axis), firsts, inverse, counts];
  const arrival = sortOrder(b, firsts);
  const kept = b.gather(firsts, arrival);
  return [b.gather(x, kept, axis), kept, b.gather(sortOrder(b, arrival), inverse), b.gather(counts, arrival)];
}

function suppress(b: Builder, node: OnnxNode): Value {
  const given = node.ranked(0, 3);
  const [centre, extent] = b.split(given, 2, [2, 2]);
  const half = b.mul(extent, 0.5);
  const boxes = node.flag("center_point_box") ? b.concat([b.sub(centre, half), b.add(centre, half)], 2) : given;
  const [most, overlap, least] = [2, 3, 4]
    .map((index) => node.optional(index))
    .map((limit) => limit && scalarOf(b, limit));
  const operands = [boxes, node.ranked(1, 3), most ?? b.scalar(0), overlap ?? b.scalar(0, boxes.dtype)];
  return b.op("suppress", least ? [...operands, least] : operands);
}

export const selectionOps: Translators = { NonMaxSuppression: suppress, Unique: unique };
