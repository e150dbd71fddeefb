/**
 * A partitioned embedding deals the ids out to its shards, and stitches the rows together again. That is one gather.
 *
 *   at[i] = non_zero(shard == i);  stitch(range[at[i]], gather(table[i], row[at[i]]))   →   gather(tables, start[shard] + row)
 */

import * as D from "../../../../graph/dim.js";
import { contents, producedBy, splatOf, type Value } from "../../../../graph/graph.js";
import { offsetsOf } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";

/** Joining shards copies them, so larger ones stay apart. */
const MAX_JOINED_BYTES = 256 << 20;

function gathered(x: Value | undefined) {
  const gather = x && producedBy(x, "gather");
  if (gather?.attrs.axis !== 0 || gather.attrs.negative || gather.inputs[1].rank !== 1) return undefined;
  return { from: gather.inputs[0], at: gather.inputs[1] };
}

/** Whether `x` counts the elements of `vector`. */
function numbers(x: Value, vector: Value): boolean {
  if (x.rank !== 1 || !D.same(x.shape[0], vector.shape[0])) return false;
  const [start, , step] = producedBy(x, "range")?.inputs ?? [];
  return start ? splatOf(start) === 0 && splatOf(step) === 1 : contents(x).every((element, i) => element === i);
}

/** What the shard of this number is given, and looks up. */
function shardOf(place: Value, part: Value, number: number) {
  const [order, rows] = [gathered(place), gathered(part)];
  const ids = gathered(rows?.at);
  if (!order || !rows?.from.constant || ids?.at !== order.at || ids.from.rank !== 1) return undefined;
  const positions = producedBy(order.at, "squeeze", "reshape")?.inputs[0];
  const chosen = positions && producedBy(positions, "non_zero")?.inputs[0];
  const [shards, wanted] = (chosen && producedBy(chosen, "equal")?.inputs) ?? [];
  const isDealt = shards?.rank === 1 && splatOf(wanted) === number && numbers(order.from, shards);
  return isDealt ? { shards, ids: ids.from, table: rows.from } : undefined;
}

export function gatherFromShards(b: Builder, places: readonly Value[], parts: readonly Value[]): Value | undefined {
  const found = places.map((place, i) => shardOf(place, parts[i], i));
  if (!found.every((each) => each !== undefined)) return undefined;
  const [{ shards, ids }] = found;
  const tables = found.map(({ table }) => table);
  const bytes = tables.reduce((sum, { constant }) => sum + (constant?.byteLength ?? 0), 0);
  if (bytes > MAX_JOINED_BYTES || found.some((each) => each.shards !== shards || each.ids !== ids)) return undefined;

  const sizes = tables.map(({ shape }) => Number(shape[0]));
  const starts = offsetsOf(sizes);
  const row = b.cast(ids, "int64");
  const isInside = b.and(b.less(-1, row), b.less(row, b.gather(b.vector(sizes), shards)));
  // A row outside its shard goes past the end, so it still fails.
  const joinedRow = b.select(isInside, b.add(row, b.gather(b.vector(starts), shards)), Number(D.sum(sizes)));
  return b.gather(b.concat(tables, 0), joinedRow);
}
