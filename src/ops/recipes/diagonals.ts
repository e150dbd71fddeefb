/**
 * Diagonals of the matrices in the last two axes. Diagonal d holds the elements [i, i + d]. A band of several is
 * stored as [diagonal, element], the highest first, with the shorter ones padded.
 */

import * as D from "../../graph/dim.js";
import { ensure } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import { filledTo } from "./filling.js";
import { ensureLeastRank } from "./operands.js";

export interface Band {
  readonly low: number;
  readonly high: number;
  /** Whether diagonals above the main one, and those below it, have their padding in front. */
  readonly padded: readonly [boolean, boolean];
}

export const mainDiagonal: Band = { low: 0, high: 0, padded: [false, false] };

/** [rows, 1] and [columns]: the row and the column of each element. */
function grid(b: Builder, x: Value): [Value, Value] {
  ensureLeastRank(x, 2);
  const [rows, columns] = x.shape.slice(-2);
  return [b.unsqueeze(b.range(rows), [1]), b.range(columns)];
}

function longest({ low, high }: Band, [rows, columns]: readonly D.Dim[]): D.Dim {
  return D.min(D.add(rows, Math.min(high, 0)), D.sub(columns, Math.max(low, 0)));
}

function lengthOf(b: Builder, x: Value, diagonal: Value): Value {
  return b.min(b.add(b.size(x, x.rank - 2), b.min(diagonal, 0)), b.sub(b.size(x, x.rank - 1), b.max(diagonal, 0)));
}

/** How much padding stands in front of each diagonal. */
function lead(b: Builder, x: Value, band: Band, diagonal: Value): Value {
  if (band.low === band.high) return b.scalar(0);
  const spare = b.sub(b.count([longest(band, x.shape.slice(-2))]), lengthOf(b, x, diagonal));
  const [above, below] = band.padded.map((padded) => (padded ? spare : b.scalar(0)));
  return b.select(b.less(diagonal, 0), below, above);
}

/** Reads the last `count` axes of `x` at flat `offsets`, and `other` where they are not `valid`. */
function readFlat(b: Builder, x: Value, count: number, offsets: Value, valid: Value, other: Value): Value {
  const batch = x.shape.slice(0, -count);
  const flat = filledTo(b, b.reshape(x, [...batch, b.count(x.shape.slice(-count))]), [...batch.map(() => 0), 1]);
  return b.select(valid, b.gather(flat, b.select(valid, offsets, 0), flat.rank - 1), other);
}

export function readDiagonals(b: Builder, x: Value, band: Band, padding: Value): Value {
  ensureLeastRank(x, 2);
  const diagonal = band.low === band.high ? b.scalar(band.low) : b.unsqueeze(b.range(band.high, band.low - 1, -1), [1]);
  const element = b.sub(b.range(longest(band, x.shape.slice(-2))), lead(b, x, band, diagonal));
  const row = b.sub(element, b.min(diagonal, 0));
  const column = b.add(element, b.max(diagonal, 0));
  const valid = b.and(b.lessEqual(0, element), b.less(element, lengthOf(b, x, diagonal)));
  return readFlat(b, x, 2, b.add(b.mul(row, b.size(x, x.rank - 1)), column), valid, padding);
}

export function writeDiagonals(b: Builder, x: Value, diagonals: Value, band: Band): Value {
  const stored = band.low === band.high ? 1 : 2;
  ensure(diagonals.rank === x.rank - 2 + stored, "the diagonals do not suit the matrices");
  const [row, column] = grid(b, x);
  const diagonal = b.sub(column, row);
  const element = b.add(b.min(row, column), lead(b, x, band, diagonal));
  const offsets = b.add(b.mul(b.sub(band.high, diagonal), b.size(diagonals, diagonals.rank - 1)), element);
  return readFlat(
    b,
    diagonals,
    stored,
    offsets,
    b.and(b.lessEqual(band.low, diagonal), b.lessEqual(diagonal, band.high)),
    x,
  );
}

/** Matrices with these diagonals. A size of -1 is the least that holds them; with both, they are square. */
export function fromDiagonals(
  b: Builder,
  diagonals: Value,
  band: Band,
  [rows, columns]: readonly D.Dim[],
  padding: Value,
): Value {
  const stored = band.low === band.high ? 1 : 2;
  ensureLeastRank(diagonals, stored);
  const length = diagonals.shape[diagonals.rank - 1];
  const least = [D.sub(length, Math.min(band.high, 0)), D.add(length, Math.max(band.low, 0))];
  const side = D.max(least[0], least[1]);
  const open = rows === columns ? [side, side] : least;
  const sizes = [rows, columns].map((size, i) => (size === -1 ? open[i] : size));
  return writeDiagonals(b, b.full([...diagonals.shape.slice(0, -stored), ...sizes], padding), diagonals, band);
}

/** Keeps so many diagonals below and above the main one; a negative count keeps all. */
export function bandPart(b: Builder, x: Value, below: Value, above: Value): Value {
  const [row, column] = grid(b, x);
  const within = (distance: Value, limit: Value) => b.or(b.lessEqual(distance, b.dim(limit)), b.less(b.dim(limit), 0));
  return b.select(b.and(within(b.sub(row, column), below), within(b.sub(column, row), above)), x, 0);
}
