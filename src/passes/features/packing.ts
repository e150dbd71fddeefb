/** What collapse-sparse.ts knows about values that hold only some rows of a dense tensor. */

import * as D from "../../graph/dim.js";
import { isFloat } from "../../graph/dtype.js";
import { type Call, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { indices, repeated, type Shape } from "../../graph/shape.js";
import { axisMapOf, isElementwise } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";

/** The true cells of a grid, in row-major order. */
export interface Cells {
  readonly grid: Shape;
  /** bool [cells of the grid] */
  readonly mask: Value;
  /** Every index of the grid's first axis has a true cell. */
  readonly everyRow?: boolean;
  /** The rows were then sorted or made unique, by the op that gave this value. */
  readonly order?: Value;
}

/** A value [count, …] that equals the rows of `dense` [cells of the grid, …] at the true cells. */
export interface Packed extends Cells {
  readonly dense: Value;
  /** For integers of rank 1 or 2: the grid axis whose coordinate each column holds, if any. */
  readonly axes?: readonly (number | undefined)[];
}

export const isFull = ({ mask }: Cells): boolean => splatOf(mask) === 1;

/** `x`, with `fill` in the rows that are masked out. */
export function masked(b: Builder, cells: Cells, x: Value, fill: Value | number): Value {
  return isFull(cells) ? x : b.select(b.unsqueeze(cells.mask, indices(x.rank).slice(1)), x, fill);
}

/** Whether the k-th rows of two values can be paired through their twins. */
export const inStep = (x: Cells, y: Cells): boolean => x.order === y.order && (!x.order || x.mask === y.mask);

/** The rows of `x` at the places that `cells` has for them: the k-th row goes to the k-th true cell. */
export function alignedTo(b: Builder, cells: Cells, x: Packed): Value {
  return x.mask === cells.mask ? x.dense : b.op("repack", [x.dense, x.mask, cells.mask]);
}

/** The result of `non_zero` on a mask of this shape. */
export function coordinates(b: Builder, cells: Cells): Packed {
  const { grid } = cells;
  const count = b.count(grid);
  const columns = grid.map((size, axis) => {
    const along = b.reshape(b.range(size), repeated<D.Dim>(1, grid.length).with(axis, size));
    return b.reshape(b.broadcast(along, grid), [count, 1]);
  });
  return { ...cells, dense: b.concat(columns, 1), axes: indices(grid.length) };
}

export const isCoordinates = ({ axes, grid, dense, order }: Packed): boolean =>
  !order && dense.rank === 2 && axes?.length === grid.length && axes.every((axis, i) => axis === i);

/** The scalar that a value is filled with. */
export function uniform(x: Value): Value | undefined {
  const source = producedBy(x, "broadcast")?.inputs[0] ?? x;
  return source.rank === 0 ? source : undefined;
}

/**
 * Which operands an op takes row by row, so that row i of its result comes from their row i alone.
 * Products are left out: a model that selects rows for those does so to save the work.
 */
function rowOperands(call: Call, result: Value): readonly number[] {
  const [x] = call.inputs;
  if (isElementwise(call)) return indices(call.inputs.length);
  if (call.op === "reshape") {
    const keepsRows = result.rank > 0 && D.same(D.product(x.shape.slice(1)), D.product(result.shape.slice(1)));
    return keepsRows ? [0] : [];
  }
  // A row that is masked out reads position 0, which has to exist.
  if (call.op === "gather" && call.attrs.axis === 0 && !D.atMost(1, x.shape[0])) return [];
  const map = axisMapOf(call);
  // An op that takes a further axis has no operand that counts the rows.
  const takesAnyRows = map?.rearranging?.subjects || call.op === "lookup" || call.op === "bucketize";
  if (!map || !takesAnyRows) return [];
  const [rows] = map.results[0];
  return map.roles[rows] === "through" ? indices(call.inputs.length).filter((i) => map.operands[i]?.[0] === rows) : [];
}

/** The operands that may make an op fail in rows that the source never computed, and a value that cannot. */
function harmless(call: Call, operand: number): number | undefined {
  if (call.op === "gather") return operand === 1 ? 0 : undefined;
  const divides = call.op === "div" || call.op === "floor_div" || call.op === "mod" || call.op === "rem";
  return divides && operand === 1 && !isFloat(call.inputs[1].dtype) ? 1 : undefined;
}

function axesAfter(call: Call, operands: readonly (Packed | undefined)[], result: Value): Packed["axes"] {
  const axes = operands[0]?.axes;
  const [x, second, third] = call.inputs;
  if (result.rank > 2) return undefined;
  switch (call.op) {
    case "reshape":
    case "squeeze":
    case "unsqueeze":
      return axes;
    case "cast":
      return call.attrs.to === "int32" || call.attrs.to === "int64" ? axes : undefined;
    case "gather":
      return second.constant?.numbers().map((column) => axes?.at(column));
    case "slice":
      return second.constant && third.constant && call.attrs.steps[0] === 1 && x.rank === 2
        ? axes?.slice(second.constant.numeric[0], third.constant.numeric[0])
        : undefined;
    case "concat":
      return call.inputs.every((part) => typeof part.shape[1] === "number") && axes
        ? call.inputs.flatMap((part, i) => operands[i]?.axes ?? repeated(undefined, Number(part.shape[1])))
        : undefined;
    default:
      return undefined;
  }
}

/** The same op on the dense tensors, if it treats each row alone. `operands` has what is known of each input. */
export function rowByRow(
  b: Builder,
  call: Call,
  operands: readonly (Packed | undefined)[],
  result: Value,
): Packed | undefined {
  const rows = rowOperands(call, result);
  const first = operands.find((operand) => operand);
  if (!first || operands.some((operand, i) => operand && (!rows.includes(i) || !inStep(operand, first))))
    return undefined;
  const broadcasts = isElementwise(call);

  const inputs = call.inputs.map((input, i) => {
    const operand = operands[i];
    if (!operand) {
      const sameInEveryRow = broadcasts && (input.rank < result.rank || input.shape[0] === 1);
      if (!rows.includes(i) || sameInEveryRow) return input;
      const fill = uniform(input);
      return fill && b.broadcast(fill, [first.mask.shape[0], ...input.shape.slice(1)]);
    }
    if (broadcasts && input.rank < result.rank) return undefined;
    const dense = alignedTo(b, first, operand);
    const safe = harmless(call, i);
    return safe === undefined ? dense : masked(b, first, dense, safe);
  });
  if (!inputs.every((input) => input !== undefined)) return undefined;
  const dense =
    call.op === "reshape"
      ? b.reshape(inputs[0], [inputs[0].shape[0], ...result.shape.slice(1)])
      : b.emit({ ...call, inputs })[0];
  return {
    ...first,
    dense,
    axes: operands.every((x) => !x || x.mask === first.mask) ? axesAfter(call, operands, result) : undefined,
  };
}
