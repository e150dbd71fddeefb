/** Ops that place each element among constant keys or boundaries. */

import { isInteger } from "../../graph/dtype.js";
import { ensure } from "../../graph/errors.js";
import type { NoAttributes, Value } from "../../graph/graph.js";
import { broadcastShapes, indices, movingAxis } from "../../graph/shape.js";
import { type Element, Tensor } from "../../graph/tensor.js";
import type { Axes } from "../axes/map.js";
import { lastStrands, rolesWith } from "../axes/patterns.js";
import type { Builder } from "../builder/builder.js";
import { type Family, isNumeric, sharedDType } from "../definition.js";
import { broadcastTensor, takeAlong } from "../strided.js";

interface Attributes {
  /**
   * lookup(x, keys[n], values[n], fallback): the value for each element's key, or the scalar `fallback`. All but `x` are
   * constants, and no key repeats. A NaN key matches NaN. Readers go through `lookUp` in recipes/tables.ts.
   */
  lookup: NoAttributes;
  /**
   * bucketize(x, boundaries[…, n]): how many of the sorted, constant boundaries are at most x, as int32; n for NaN.
   * Their leading axes broadcast against `x`.
   */
  bucketize: NoAttributes;
}

declare module "../../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

export interface Table {
  readonly keys: Tensor;
  readonly values: Tensor;
  readonly fallback: Element;
}

export function tableOf([, keys, values, fallback]: readonly Value[]): Table {
  ensure(keys.constant && values.constant && fallback.constant, "a table has to be constant");
  return { keys: keys.constant, values: values.constant, fallback: fallback.constant.data[0] };
}

/** Up to this many slots, or four for each key, a table is stored as an array with a slot for every possible key. */
const SMALL_TABLE = 1024;

export const isWorthAnArray = (slots: number, keys: number): boolean => slots <= Math.max(SMALL_TABLE, 4 * keys);

/** The lowest key and the count of integers up to the highest, if the keys are integers that lie close together. */
export function denseSpan(keys: Tensor): { first: number; count: number } | undefined {
  if (!isInteger(keys.dtype) || keys.size === 0) return undefined;
  const all = keys.numbers();
  const first = all.reduce((x, y) => Math.min(x, y));
  const last = all.reduce((x, y) => Math.max(x, y));
  const count = last - first + 1;
  return Math.max(-first, last) < 2 ** 30 && isWorthAnArray(count, keys.size) ? { first, count } : undefined;
}

/** The values in the order of `picks`, with the fallback for a negative pick. */
export const valuesAt = ({ values, fallback }: Table, picks: ArrayLike<number>): Tensor =>
  takeAlong(values, 0, picks, fallback);

/** A slot for each key of the span, and one behind them for every other key. */
export function denseSlots(table: Table, { first, count }: { first: number; count: number }): Tensor {
  const picks = new Int32Array(count + 1).fill(-1);
  for (const [i, key] of table.keys.numbers().entries()) picks[key - first] = i;
  return valuesAt(table, picks);
}

/** The position of `x` among the `count` integers from `first`, or `count` outside them. */
export function slotOf(b: Builder, x: Value, first: Value, count: Value): Value {
  const inside = b.and(b.less(b.sub(first, 1), x), b.less(x, b.add(first, count)));
  return b.select(inside, b.sub(x, first), count);
}

/** Comparing with every boundary takes four ops, where a binary search takes five for each halving. */
const FEW_BOUNDARIES = 64;

/** How many of the sorted boundaries […, n] are not above each element of `x`. */
function countReached(b: Builder, x: Value, boundaries: Value): Value {
  const n = Number(boundaries.shape.at(-1));
  if (n <= FEW_BOUNDARIES) {
    const aligned = b.unsqueeze(boundaries, indices(Math.max(x.rank + 1 - boundaries.rank, 0)));
    const above = b.less(x, b.transpose(aligned, movingAxis(aligned.rank, aligned.rank - 1, 0)));
    return b.sub(n, b.sum(b.cast(above, "int32"), [0]));
  }
  const flat = b.reshape(boundaries, [-1]);
  const rows = boundaries.shape.slice(0, -1).map(Number);
  const start = b.constant(Tensor.generate("int32", rows, (row) => row * n));
  // The answer lies in [low, low + size] throughout.
  let low = start;
  for (let size = n; size > 0; size >>= 1) {
    const half = (size + 1) >> 1;
    low = b.select(b.less(x, b.gather(flat, b.add(low, half - 1))), low, b.add(low, half));
  }
  return b.sub(low, start);
}

/** Finds the last key that is not above `x`, and checks that it is `x`. */
function lookupBySearch(b: Builder, x: Value, table: Table): Value {
  const { data } = table.keys;
  const nan = indices(data.length).find((i) => Number.isNaN(data[i]));
  const order = indices(data.length)
    .filter((i) => i !== nan)
    .sort((i, j) => (data[i] < data[j] ? -1 : 1));
  const sorted = b.constant(takeAlong(table.keys, 0, order));
  const place = order.length ? b.op("bucketize", [x, b.slice(sorted, 0, 1)]) : b.scalar(0, "int32");
  const miss =
    nan === undefined ? order.length : b.select(b.equal(x, x), b.scalar(order.length, "int32"), order.length + 1);
  const slot = b.select(
    b.equal(order.length ? b.gather(sorted, place) : b.scalar(Number.NaN, x.dtype), x),
    place,
    miss,
  );
  return b.gather(b.constant(valuesAt(table, [...order, -1, ...(nan === undefined ? [] : [nan])])), slot);
}

const lookupAxes: Axes<NoAttributes> = ({ inputs: [{ rank }] }) => ({
  roles: rolesWith(rank + 1, "picked", [rank]),
  operands: [indices(rank), [rank], [rank]],
  results: [indices(rank)],
});

const bucketizeAxes: Axes<NoAttributes> = ({ inputs: [x, boundaries] }) => {
  const rank = Math.max(x.rank, boundaries.rank - 1);
  return {
    roles: rolesWith(rank + 1, "reduced", [rank]),
    operands: [lastStrands(rank, x.rank), lastStrands(rank + 1, boundaries.rank)],
    results: [indices(rank)],
  };
};

export const tableOps: Family<keyof Attributes> = {
  lookup: {
    operands: ["x", "keys", "values", "fallback"],
    axes: lookupAxes,
    data: [],
    infer([x, keys, values, fallback]) {
      sharedDType(x, keys);
      const fits = keys.rank === 1 && values.rank === 1 && keys.shape[0] === values.shape[0] && fallback.rank === 0;
      ensure(fits, "a table needs one value for each key, and one fallback");
      return { dtype: sharedDType(values, fallback), shape: x.shape };
    },
    evaluate([x, keys, values, fallback]) {
      const rows = new Map(Array.from(keys.data, (key, i) => [key, i]));
      return takeAlong(
        values,
        0,
        Array.from(x.data, (key) => rows.get(key) ?? -1),
        fallback.data[0],
      ).reshape(x.shape);
    },
    simplify: (b, [x, keys, , fallback]) => (keys.shape[0] === 0 ? b.broadcast(fallback, x.shape) : undefined),
    decompose(b, inputs) {
      const [x] = inputs;
      const table = tableOf(inputs);
      const span = denseSpan(table.keys);
      if (!span) return x.dtype === "string" ? undefined : lookupBySearch(b, x, table);
      const index = x.dtype === "int32" ? x : b.cast(x, "int64");
      const slot = slotOf(b, index, b.scalar(span.first, index.dtype), b.scalar(span.count, index.dtype));
      return b.gather(b.constant(denseSlots(table, span)), slot);
    },
  },
  bucketize: {
    operands: ["x", "boundaries"],
    axes: bucketizeAxes,
    data: [],
    infer([x, boundaries]) {
      ensure(
        isNumeric(sharedDType(x, boundaries)) && boundaries.rank > 0,
        "buckets need numbers and a list of boundaries",
      );
      ensure(typeof boundaries.shape.at(-1) === "number", "the number of boundaries has to be fixed");
      return { dtype: "int32", shape: broadcastShapes(x.shape, boundaries.shape.slice(0, -1)) };
    },
    evaluate([x, boundaries], _, { shape }) {
      const n = boundaries.shape[boundaries.shape.length - 1];
      const starts = Tensor.generate("int32", boundaries.shape.slice(0, -1), (row) => row * n);
      const elements = broadcastTensor(x, shape).data;
      const start = broadcastTensor(starts, shape).numeric;
      return Tensor.generate("int32", shape, (i) => {
        let low = 0;
        let high = n;
        while (low < high) {
          const middle = (low + high) >> 1;
          if (elements[i] < boundaries.data[start[i] + middle]) high = middle;
          else low = middle + 1;
        }
        return low;
      });
    },
    simplify: (b, [, boundaries], _, { shape }) =>
      boundaries.shape.at(-1) === 0 ? b.full(shape, 0, "int32") : undefined,
    decompose: (b, [x, boundaries]) => countReached(b, x, boundaries),
  },
};
