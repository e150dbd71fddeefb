/** Gauss-Jordan elimination with partial pivoting, on the square matrices in the last two axes. */
import type { Value } from "../../graph/graph.js";
import { indices, unifyShapes } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { ensureLeastRank } from "./operands.js";

/** Small matrices need no loop. */
const MAX_UNROLLED = 4;

/** Turns [x | right] into [I | x⁻¹·right], and gives the determinant beside it. */
function eliminate(b: Builder, x: Value, right: readonly Value[]): readonly Value[] {
  ensureLeastRank(x, 2);
  const [size] = unifyShapes(x.shape.slice(-1), x.shape.slice(-2, -1));
  const row = b.unsqueeze(b.range(size), [1]);
  const step = ([matrix, product]: readonly Value[], k: Value) => {
    const columnOf = (m: Value) => b.unsqueeze(b.gather(m, k, -1), [-1]);
    const candidates = b.select(b.less(row, k), -1, b.abs(columnOf(matrix)));
    const best = b.unsqueeze(b.op("arg_max", [candidates], { axis: x.rank - 2 }), [-1]);
    const pivotRow = b.sum(b.select(b.equal(row, best), matrix, 0), [-2], true);
    const swapped = b.select(b.equal(row, best), b.unsqueeze(b.gather(matrix, k, -2), [-2]), matrix);
    const pivot = columnOf(pivotRow);
    const scaled = b.div(pivotRow, b.select(b.equal(pivot, 0), 1, pivot));
    return [
      b.select(b.equal(row, k), scaled, b.sub(swapped, b.mul(columnOf(swapped), scaled))),
      b.mul(product, b.select(b.equal(best, k), pivot, b.neg(pivot))),
    ];
  };
  const start = [b.concat([x, ...right], -1), b.full([...x.shape.slice(0, -2), 1, 1], 1, x.dtype)];
  if (typeof size === "number" && size <= MAX_UNROLLED)
    return indices(size).reduce((state, k) => step(state, b.scalar(k)), start);
  return b.scan({ count: b.dim(size), carried: start }, ({ index, carried }) => ({ carried: step(carried, index) }))
    .carried;
}

export const determinant = (b: Builder, x: Value): Value => b.squeeze(eliminate(b, x, [])[1], [-2, -1]);

/** x⁻¹·right */
export const solve = (b: Builder, x: Value, right: Value): Value =>
  b.slice(eliminate(b, x, [right])[0], -1, b.size(x, -1));
