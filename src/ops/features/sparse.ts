/**
 * Ops on sparse tensors, which are int64 positions [n, rank], values [n] and a shape. They stay whole until lowering,
 * so that passes/features/collapse-sparse.ts can take them out where the sparse tensor came from a dense one.
 */

import * as D from "../../graph/dim.js";
import { ensure } from "../../graph/errors.js";
import { contents, type NoAttributes, splatOf, type Value } from "../../graph/graph.js";
import { indices, isStatic, sameShape } from "../../graph/shape.js";
import type { Axes } from "../axes/map.js";
import { restating, rolesWith, UNMAPPED } from "../axes/patterns.js";
import type { Builder } from "../builder/builder.js";
import { ensureIndices, ensureSizes, type Family, isNumeric, sharedDType } from "../definition.js";
import { segmentCount } from "../recipes/sparse.js";

/** `sqrtn` divides a sum by the square root of its count. */
export type Combiner = "sum" | "mean" | "sqrtn";

interface Attributes {
  /** sparse_reshape(positions, from, to): the same elements' positions in another shape. */
  sparse_reshape: NoAttributes;
  /** sparse_order(positions, shape): the permutation that sorts them in row-major order, and keeps equal ones in theirs. */
  sparse_order: NoAttributes;
  /** fill_empty_rows(positions, values, shape, fill) puts `fill` first in each empty row. It also says which rows these are. */
  fill_empty_rows: NoAttributes;
  /** The positions and the shape that the true elements of a matrix have once each row's are moved to its start. */
  ragged_positions: NoAttributes;
  /** segment_reduce(data, ids[n]) combines the rows that have equal ids, for each id up to the highest. Others get 0. */
  segment_reduce: { readonly combiner: Combiner };
  /** A vector's distinct elements in the order of their first coming, where each element is among them, and their counts. */
  unique: NoAttributes;
  /** repack(x, from, to) moves the k-th row where `from` is true to the k-th where `to` is. The other rows are 0. */
  repack: NoAttributes;
  /**
   * bincount(ids[…, n], size, weights) sums the weights by id along the last axis, and skips ids outside [0, size).
   * `weights` is a scalar or has the ids' shape. With `binary` it is a scalar, and counts once however often its id comes.
   */
  bincount: { readonly binary: boolean };
}

declare module "../../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

function ensureSparse(positions: Value, shape: Value): void {
  ensureSizes(2, positions);
  ensureSizes(1, shape);
  ensure(D.unify(positions.shape[1], shape.shape[0]) !== undefined, "a sparse tensor's positions do not suit its rank");
}

function stridesIn(b: Builder, shape: Value): Value {
  const sizes = contents(shape).map((_, axis) => b.gather(shape, axis));
  return b.dims(
    sizes.map((_, axis) => sizes.slice(axis + 1).reduce((product, size) => b.mul(product, size), b.scalar(1))),
  );
}

function ascending(b: Builder, keys: Value): Value {
  return b.ops("top_k", [keys, b.size(keys, 0)], { axis: 0, largest: false })[1];
}

function sumByRow(b: Builder, data: Value, ids: Value, rows: Value): Value {
  const zeros = b.full([rows, ...data.shape.slice(1)], 0, data.dtype);
  return b.op("scatter_nd", [zeros, b.unsqueeze(ids, [1]), data], { reduction: "add", negative: false });
}

/** Turns sums [rows, …] into what the combiner asks for, given the count [rows] of terms in each. */
export function combine(b: Builder, combiner: Combiner, sums: Value, counts: Value): Value {
  if (combiner === "sum") return sums;
  const terms = b.unsqueeze(b.max(counts, 1), indices(sums.rank).slice(1));
  return b.div(sums, combiner === "mean" ? terms : b.sqrt(terms));
}

function fillEmptyRows(b: Builder, [positions, values, shape, fill]: readonly Value[]): Value[] {
  const rows = b.gather(positions, 0, 1);
  const untouched = b.full([b.gather(shape, 0)], 1, "int32");
  const operands = [untouched, b.unsqueeze(rows, [1]), b.full(rows.shape, 0, "int32")];
  const empty = b.cast(b.op("scatter_nd", operands, { reduction: "replace", negative: false }), "bool");
  const added = b.pad(b.op("non_zero", [empty]), [0, 0], [0, contents(shape).length - 1]);
  const all = b.concat([positions, added], 0);
  const order = ascending(b, b.gather(all, 0, 1));
  return [b.gather(all, order), b.gather(b.concat([values, b.broadcast(fill, [added.shape[0]])], 0), order), empty];
}

function uniqueBySorting(b: Builder, x: Value): Value[] {
  const order = ascending(b, x);
  const sorted = b.gather(x, order);
  const place = b.range(x.shape[0]);
  const startsRun = b.or(b.equal(place, 0), b.notEqual(sorted, b.gather(sorted, b.max(b.sub(place, 1), 0))));
  const run = b.sub(b.op("cum_sum", [b.cast(startsRun, "int64")], { axis: 0, exclusive: false, reverse: false }), 1);
  const firsts = b.gather(order, b.squeeze(b.op("non_zero", [startsRun]), [1]));
  const runsInOrder = ascending(b, firsts);
  const inverse = b.gather(ascending(b, runsInOrder), b.gather(run, ascending(b, order)));
  const counts = sumByRow(b, b.full(x.shape, 1, "int64"), inverse, b.size(firsts, 0));
  return [b.gather(x, b.gather(firsts, runsInOrder)), inverse, counts];
}

/** Up to this many pairs of an id and a bin in each row, comparing them all beats a scatter. */
const FEW_PAIRS = 256;

export function bincountByComparing(
  b: Builder,
  [ids, size, weights]: readonly Value[],
  { binary }: Attributes["bincount"],
): Value {
  const hits = b.equal(b.unsqueeze(ids, [-1]), b.cast(b.range(size), ids.dtype));
  const spread = splatOf(weights) === 1 ? b.cast(hits, weights.dtype) : b.select(hits, b.unsqueeze(weights, [-1]), 0);
  if (!binary || ids.shape.at(-1) === 1) return b.sum(spread, [-2]);
  return b.select(b.reduce("any", hits, [-2]), weights, 0);
}

function bincountByScatter(
  b: Builder,
  [ids, size, weights]: readonly Value[],
  { binary }: Attributes["bincount"],
): Value {
  // Ids outside the range go to one more bin, which is then cut off.
  const spare = b.cast(size, ids.dtype);
  const bins = b.select(b.and(b.less(-1, ids), b.less(ids, spare)), ids, spare);
  const zeros = b.full([...ids.shape.slice(0, -1), b.add(size, 1)], 0, weights.dtype);
  const axis = ids.rank - 1;
  const reduction = binary ? ("replace" as const) : ("add" as const);
  const sums = b.op("scatter_elements", [zeros, bins, b.broadcast(weights, ids.shape)], {
    axis,
    reduction,
    negative: false,
  });
  return b.slice(sums, axis, 0, size);
}

/** The ids' last strand is summed over, and the bins have one of their own. */
const bincountAxes: Axes<Attributes["bincount"]> = (call) => {
  const [{ rank }, , weights] = call.inputs;
  return {
    roles: [...rolesWith(rank, "reduced", [rank - 1]), "mixed"],
    operands: [indices(rank), undefined, indices(weights.rank)],
    results: [indices(rank).with(-1, rank)],
    rearranging: weights.rank === 0 ? { ...restating(call, () => ({})), trailing: 2 } : undefined,
  };
};

export const sparseOps: Family<keyof Attributes> = {
  sparse_reshape: {
    operands: ["positions", "from", "to"],
    axes: UNMAPPED,
    data: [],
    infer([positions, from, to]) {
      ensureSparse(positions, from);
      ensureSizes(1, to);
      return { dtype: "int64", shape: [positions.shape[0], to.shape[0]] };
    },
    simplify: (_, [positions, from, to]) => (sameShape(contents(from), contents(to)) ? positions : undefined),
    decompose(b, [positions, from, to]) {
      const offsets = b.sum(b.mul(positions, stridesIn(b, from)), [1], true);
      return b.op("rem", [b.div(offsets, b.max(stridesIn(b, to), 1)), b.max(to, 1)]);
    },
  },
  sparse_order: {
    operands: ["positions", "shape"],
    axes: UNMAPPED,
    data: [],
    infer([positions, shape]) {
      ensureSparse(positions, shape);
      return { dtype: "int64", shape: [positions.shape[0]] };
    },
    decompose: (b, [positions, shape]) => ascending(b, b.sum(b.mul(positions, stridesIn(b, shape)), [1])),
  },
  fill_empty_rows: {
    operands: ["positions", "values", "shape", "fill"],
    axes: UNMAPPED,
    data: ["values", "fill"],
    infer([positions, values, shape, fill]) {
      ensureSparse(positions, shape);
      ensure(
        values.rank === 1 && fill.rank === 0 && shape.shape[0] !== 0,
        "the values are no vector, or the fill no scalar",
      );
      return [
        { dtype: "int64", shape: [D.UNKNOWN, shape.shape[0]] },
        { dtype: sharedDType(values, fill), shape: [D.UNKNOWN] },
        { dtype: "bool", shape: [contents(shape)[0]] },
      ];
    },
    decompose: fillEmptyRows,
  },
  ragged_positions: {
    operands: ["mask"],
    axes: UNMAPPED,
    data: [],
    infer([mask]) {
      ensure(sharedDType(mask) === "bool" && mask.rank === 2, "the mask is no matrix of booleans");
      return [
        { dtype: "int64", shape: [D.UNKNOWN, 2] },
        { dtype: "int64", shape: [2], symbolic: [mask.shape[0], D.UNKNOWN] },
      ];
    },
    decompose(b, [mask]) {
      const counts = b.sum(b.cast(mask, "int64"), [1]);
      const width = segmentCount(b, b.sub(counts, 1));
      return [b.op("non_zero", [b.less(b.range(width), b.unsqueeze(counts, [1]))]), b.dims([mask.shape[0], width])];
    },
  },
  segment_reduce: {
    operands: ["data", "ids"],
    axes: UNMAPPED,
    data: ["data"],
    infer([data, ids]) {
      ensureIndices(ids);
      ensure(
        isNumeric(sharedDType(data)) && data.rank > 0 && ids.rank === 1,
        "segments need numbers, and an id for each row",
      );
      return { dtype: data.dtype, shape: data.shape.with(0, D.UNKNOWN) };
    },
    decompose(b, [data, ids], { combiner }) {
      const rows = segmentCount(b, ids);
      return combine(
        b,
        combiner,
        sumByRow(b, data, ids, rows),
        sumByRow(b, b.full(ids.shape, 1, data.dtype), ids, rows),
      );
    },
  },
  unique: {
    operands: ["x"],
    axes: UNMAPPED,
    infer([x]) {
      ensure(x.rank === 1, "the operand is no vector");
      return [
        { dtype: sharedDType(x), shape: [D.UNKNOWN] },
        { dtype: "int64", shape: x.shape },
        { dtype: "int64", shape: [D.UNKNOWN] },
      ];
    },
    decompose: (b, [x]) => (isNumeric(x.dtype) ? uniqueBySorting(b, x) : undefined),
  },
  repack: {
    operands: ["x", "from", "to"],
    axes: UNMAPPED,
    picks: true,
    data: ["x"],
    infer([x, from, to]) {
      ensure(
        sharedDType(from, to) === "bool" && from.rank === 1 && to.rank === 1 && x.rank > 0,
        "masks are vectors of booleans",
      );
      return { dtype: x.dtype, shape: x.shape.with(0, to.shape[0]) };
    },
    decompose(b, [x, from, to]) {
      const rows = b.gather(x, b.squeeze(b.op("non_zero", [from]), [1]));
      const zeros = b.zeros(x.shape.with(0, to.shape[0]), x.dtype);
      return b.op("scatter_nd", [zeros, b.op("non_zero", [to]), rows], { reduction: "replace", negative: false });
    },
  },
  bincount: {
    operands: ["ids", "size", "weights"],
    axes: bincountAxes,
    data: ["weights"],
    infer([ids, size, weights], { binary }) {
      ensureIndices(ids);
      ensureSizes(0, size);
      const fits = ids.rank > 0 && (weights.rank === 0 || (weights.rank === ids.rank && !binary));
      ensure(
        fits && isNumeric(sharedDType(weights)) && !D.atMost(contents(size)[0], -1),
        "the weights or the size do not suit the ids",
      );
      return { dtype: weights.dtype, shape: ids.shape.with(-1, contents(size)[0]) };
    },
    decompose(b, inputs, attrs) {
      const pairs = [inputs[0].shape[inputs[0].rank - 1], contents(inputs[1])[0]];
      const few = isStatic(pairs) && (pairs[0] === 1 || pairs[0] * pairs[1] <= FEW_PAIRS);
      return (few ? bincountByComparing : bincountByScatter)(b, inputs, attrs);
    },
  },
};
