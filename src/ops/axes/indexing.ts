/** The maps of the ops that read and write at computed positions. The strands of `x` come first. */
import * as D from "../../graph/dim.js";
import type { Value } from "../../graph/graph.js";
import { indices, repeated } from "../../graph/shape.js";
import type { Axes, AxisMap, Role } from "./map.js";
import { keepingAxes, restating, rolesWith } from "./patterns.js";

interface Along {
  readonly axis: number;
}

const strandsFrom = (first: number, count: number) => indices(count).map((i) => first + i);

export const gatherAxes: Axes<Along> = (call) => {
  const [x, positions] = call.inputs;
  const { axis } = call.attrs;
  const own = indices(x.rank);
  const chosen = strandsFrom(x.rank, positions.rank);
  const placeOfAxis = (order: readonly number[]) => order.filter((strand) => !chosen.includes(strand)).indexOf(axis);
  return {
    roles: rolesWith(x.rank + positions.rank, "picked", [axis]),
    operands: [own, chosen],
    results: [own.toSpliced(axis, 1, ...chosen)],
    rearranging: {
      ...restating(call, (order) => ({ axis: placeOfAxis(order) })),
      blocks: own.map((strand) => (strand === axis ? [axis, ...chosen] : [strand])),
    },
  };
};

/** The indices may cover less of an axis than `x` has. */
const unequalAxes = (x: Value, positions: Value) =>
  indices(x.rank).filter((axis) => !D.same(x.shape[axis], positions.shape[axis]));

/** The indices have a strand of their own, the last, in the place of `axis`. */
function elementAxes([x, positions]: readonly Value[], axis: number, read: Role, listed: Role) {
  const own = indices(x.rank);
  const roles = [...rolesWith(x.rank, "mixed", unequalAxes(x, positions)).with(axis, read), listed];
  return { roles, own, chosen: own.with(axis, x.rank) };
}

export const gatherElementsAxes: Axes<Along> = ({ inputs, attrs }) => {
  const { roles, own, chosen } = elementAxes(inputs, attrs.axis, "picked", "through");
  return { roles, operands: [own, chosen], results: [chosen] };
};

export const scatterElementsAxes: Axes<Along> = ({ inputs, attrs }) => {
  const { roles, own, chosen } = elementAxes(inputs, attrs.axis, "mixed", "reduced");
  return { roles, operands: [own, chosen, chosen], results: [own] };
};

/** The indices are [batch…, rows…, coordinates]. What they read is [batch…, rows…, the axes of `x` that are left]. */
function rowAxes([x, positions]: readonly Value[], batchDims: number, read: Role, listed: Role) {
  const depth = Number(positions.shape.at(-1));
  const own = indices(x.rank);
  const rows = strandsFrom(x.rank, positions.rank - batchDims - 1);
  const coordinates = x.rank + rows.length;
  const roles: Role[] = [
    ...rolesWith(x.rank, read, strandsFrom(batchDims, depth)),
    ...repeated(listed, rows.length),
    "reduced",
  ];
  return {
    roles,
    own,
    chosen: [...own.slice(0, batchDims), ...rows, coordinates],
    found: own.toSpliced(batchDims, depth, ...rows),
  };
}

export const gatherNdAxes: Axes<{ readonly batchDims: number }> = ({ inputs, attrs }) => {
  const { roles, own, chosen, found } = rowAxes(inputs, attrs.batchDims, "picked", "through");
  return { roles, operands: [own, chosen], results: [found] };
};

export const scatterNdAxes: Axes<unknown> = ({ inputs }) => {
  const { roles, own, chosen, found } = rowAxes(inputs, 0, "mixed", "reduced");
  return { roles, operands: [own, chosen, found], results: [own] };
};

export const oneHotAxes: Axes<unknown> = (call): AxisMap => {
  const { rank } = call.inputs[0];
  return {
    roles: rolesWith(rank + 1, "mixed", [rank]),
    operands: [indices(rank)],
    results: [indices(rank + 1)],
    rearranging: { ...restating(call, () => ({})), trailing: 1 },
  };
};

export const reverseSequenceAxes: Axes<{ readonly batchAxis: number; readonly timeAxis: number }> = (call) => {
  const [x] = call.inputs;
  const { batchAxis, timeAxis } = call.attrs;
  return { ...keepingAxes(x, "mixed", [timeAxis]), operands: [indices(x.rank), [batchAxis]] };
};
