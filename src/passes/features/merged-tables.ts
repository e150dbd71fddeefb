/** One op on the stacked lanes [F, …] for F ops that each have a table of their own. No lane can read another's table. */

import * as D from "../../graph/dim.js";
import { extremes } from "../../graph/dtype.js";
import { type Node, producedBy, type Value } from "../../graph/graph.js";
import { indices, offsetsOf, repeated, sameShape } from "../../graph/shape.js";
import { type Element, Tensor } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import {
  denseSlots,
  denseSpan,
  isWorthAnArray,
  slotOf,
  type Table,
  tableOf,
  valuesAt,
} from "../../ops/features/tables.js";

/** One number for each lane, shaped to broadcast against the lanes `x`. */
export function perLane(b: Builder, x: Value, numbers: readonly number[]): Value {
  if (numbers.every((number) => number === numbers[0])) return b.scalar(numbers[0], x.dtype);
  return b.constant(Tensor.of(x.dtype, [numbers.length, ...repeated(1, x.rank - 1)], numbers));
}

/** Each lane's index plus its offset, or `outside` for an index that is not in the lane's own range. */
export function shiftedInto(
  b: Builder,
  x: Value,
  sizes: readonly number[],
  offsets: readonly number[],
  outside: number,
): Value {
  const inside = b.and(b.less(-1, x), b.less(x, perLane(b, x, sizes)));
  return b.select(inside, b.add(x, perLane(b, x, offsets)), outside);
}

function gatherFromParts(b: Builder, parts: readonly Tensor[], slot: Value): Value {
  const offsets = offsetsOf(parts.map((part) => part.size));
  return b.gather(
    b.concat(
      parts.map((part) => b.constant(part)),
      0,
    ),
    b.add(slot, perLane(b, slot, offsets)),
  );
}

const numbered = (b: Builder, x: Value, keys: Tensor, miss: number) =>
  b.op("lookup", [x, b.constant(keys), b.constant(Tensor.generate("int64", keys.shape, (i) => i)), b.scalar(miss)]);

/** A first lookup numbers the keys of all tables. The pair of lane and number then finds the value. */
function lookUpInUnion(b: Builder, x: Value, tables: readonly Table[]): Value {
  const union = new Map<Element, number>();
  const numbers = tables.map(({ keys }) =>
    Array.from(keys.data, (key) => union.get(key) ?? union.set(key, union.size).size - 1),
  );
  const number = numbered(b, x, Tensor.of(x.dtype, [union.size], [...union.keys()]), union.size);
  const width = union.size + 1;
  const entries = numbers.reduce((count, { length }) => count + length, 0);
  if (isWorthAnArray(width * tables.length, entries)) {
    const keyed = tables.map((table, lane) => ({
      ...table,
      keys: Tensor.of("int32", table.keys.shape, numbers[lane]),
    }));
    return gatherFromParts(
      b,
      keyed.map((table) => denseSlots(table, { first: 0, count: union.size })),
      number,
    );
  }

  const pairs = numbers.flatMap((own, lane) => own.map((key) => lane * width + key));
  const pair = b.add(
    number,
    perLane(
      b,
      number,
      indices(tables.length).map((lane) => lane * width),
    ),
  );
  const entry = numbered(b, pair, Tensor.of("int64", [entries], pairs), -1);
  const values = [...tables.map((table) => table.values), ...tables.map((table) => valuesAt(table, [-1]))];
  const miss = perLane(
    b,
    entry,
    indices(tables.length).map((lane) => entries + lane),
  );
  return b.gather(
    b.concat(
      values.map((part) => b.constant(part)),
      0,
    ),
    b.select(b.less(entry, 0), miss, entry),
  );
}

export function mergedLookup(b: Builder, x: Value, nodes: readonly Node[]): Value {
  const tables = nodes.map(({ inputs }) => tableOf(inputs));
  const spans = tables.map(({ keys }) => denseSpan(keys));
  if (!spans.every((span) => span !== undefined)) return lookUpInUnion(b, x, tables);
  const key = b.cast(x, x.dtype === "int32" ? "int32" : "int64");
  const [first, count] = [spans.map((span) => span.first), spans.map((span) => span.count)].map((numbers) =>
    perLane(b, key, numbers),
  );
  return gatherFromParts(
    b,
    tables.map((table, lane) => denseSlots(table, spans[lane])),
    slotOf(b, key, first, count),
  );
}

/** Shorter lists are padded in front with the lowest value, which every element reaches. */
export function mergedBucketize(b: Builder, x: Value, nodes: readonly Node[]): Value {
  const lists = nodes.map(({ inputs }) => inputs[1]);
  const longest = lists.reduce((most, list) => Math.max(most, Number(list.shape[0])), 0);
  const padding = lists.map((list) => longest - Number(list.shape[0]));
  const padded = lists.map((list, lane) => b.pad(list, [padding[lane]], [0], b.scalar(extremes(x.dtype)[0], x.dtype)));
  const buckets = b.op("bucketize", [
    x,
    b.reshape(b.concat(padded, 0), [lists.length, ...repeated(1, x.rank - 1), longest]),
  ]);
  return b.sub(buckets, perLane(b, buckets, padding));
}

/** Joining tables copies them, so past this size each keeps a gather of its own. */
const MAX_JOINED_BYTES = 64 << 20;

/** An index outside its own table goes past the end of the joined one, so it still fails. */
export function mergedGather(b: Builder, ids: Value, nodes: readonly Node<"gather">[]): Value {
  const tables = nodes.map(({ inputs }) => inputs[0]);
  const distinct = [...new Set(tables)];
  const { attrs } = nodes[0];
  if (distinct.length === 1) return b.op("gather", [tables[0], ids], attrs);
  if (distinct.reduce((bytes, { constant }) => bytes + (constant?.byteLength ?? 0), 0) > MAX_JOINED_BYTES) {
    const lanes = b.split(ids, 0, repeated(1, tables.length));
    return b.concat(
      tables.map((table, lane) => b.op("gather", [table, lanes[lane]], attrs)),
      0,
    );
  }
  const rowsOf = (table: Value) => Number(table.shape[0]);
  const starts = offsetsOf(distinct.map(rowsOf));
  const offsets = new Map(distinct.map((table, i) => [table, starts[i]]));
  const joined = b.concat(distinct, 0);
  const sizes = tables.map(rowsOf);
  const fromStart = attrs.negative ? b.select(b.less(ids, 0), b.add(ids, perLane(b, ids, sizes)), ids) : ids;
  return b.gather(
    joined,
    shiftedInto(
      b,
      fromStart,
      sizes,
      tables.map((table) => offsets.get(table) ?? 0),
      rowsOf(joined),
    ),
  );
}

/** select(c, gather(table, ids), fill), with one condition for each row, is a gather from the table plus a row of fill. */
export function selectRows(b: Builder, [condition, x, y]: readonly Value[]): Value | undefined {
  const [rows, fill] = y.constant ? [x, y] : [y, x];
  const gather = producedBy(producedBy(rows, "reshape", "squeeze", "unsqueeze")?.inputs[0] ?? rows, "gather");
  if (gather?.attrs.axis !== 0 || gather.attrs.negative || fill.constant?.size !== 1) return undefined;
  const [table, ids] = gather.inputs;
  const perRow = rows.rank > 0 && fill.rank <= rows.rank && sameShape(condition.shape, rows.shape.with(-1, 1));
  if (!perRow || table.rank !== 2 || !D.same(table.shape[1], rows.shape[rows.rank - 1])) return undefined;
  if ((table.constant?.byteLength ?? Infinity) > MAX_JOINED_BYTES) return undefined;
  // The new row goes first, so that an index past the end still fails.
  const longer = b.concat([b.broadcast(b.reshape(fill, []), [1, table.shape[1]]), table], 0);
  const taken = b.reshape(condition, ids.shape);
  const moved = b.add(ids, 1);
  return b.gather(longer, rows === x ? b.select(taken, moved, 0) : b.select(taken, 0, moved));
}
