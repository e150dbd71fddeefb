/** The maps of the ops that change a shape, and leave the elements as they are. */
import * as D from "../../graph/dim.js";
import { contents } from "../../graph/graph.js";
import { broadcastShapes, indices, permute, repeated, type Shape, withoutAxes } from "../../graph/shape.js";
import { type Axes, permFor } from "./map.js";
import { aligned, droppingAxes, keepingAxes, lastStrands, perStrand, restating, sortedPlacesIn } from "./patterns.js";

interface UnitAxes {
  readonly axes: readonly number[];
}

/** The runs of axes that a reshape keeps, merges or splits, as the strands of both sides. */
function reshapeStrands(from: Shape, to: Shape) {
  const before: number[] = [];
  const after: number[] = [];
  let count = 0;
  for (; before.length < from.length || after.length < to.length; count++) {
    const i = before.length;
    const j = after.length;
    const same = i < from.length && j < to.length && D.same(from[i], to[j]);
    const dropsUnit = !same && from[i] === 1;
    const addsUnit = !same && !dropsUnit && to[j] === 1;
    if (!addsUnit) before.push(count);
    if (!dropsUnit) after.push(count);
    // The side with fewer elements takes further axes, until both hold the same.
    for (;;) {
      if (before.length > from.length || after.length > to.length) return undefined;
      const taken = D.product(from.slice(i, before.length));
      const given = D.product(to.slice(j, after.length));
      if (D.same(taken, given)) break;
      const takesMore = D.exactDiv(given, taken) !== undefined && before.length < from.length;
      (takesMore ? before : after).push(count);
    }
  }
  return { before, after, count };
}

/** `reshaped` settles the -1 of a shape operand. */
export function reshapeAxes(reshaped: (from: Shape, to: Shape) => Shape): Axes<unknown> {
  return ({ inputs: [x, shape] }) => {
    const strands = reshapeStrands(x.shape, reshaped(x.shape, contents(shape)));
    if (!strands) return undefined;
    return {
      roles: repeated("through", strands.count),
      operands: [strands.before],
      results: [strands.after],
      rearranging: {
        subjects: 0,
        build(b, [moved], order, [unmoved, target]) {
          const sizes = reshaped(unmoved.shape, contents(target));
          return b.reshape(moved, permute(sizes, permFor(strands.after, order)));
        },
      },
    };
  };
}

export const squeezeAxes: Axes<UnitAxes> = (call) => ({
  ...droppingAxes(call.inputs[0], "reduced", call.attrs.axes),
  rearranging: restating(call, (order) => ({ axes: sortedPlacesIn(order, call.attrs.axes) })),
});

export const unsqueezeAxes: Axes<UnitAxes> = (call) => {
  const { axes } = call.attrs;
  const all = indices(call.inputs[0].rank + axes.length);
  return {
    roles: all.map(() => "through"),
    operands: [withoutAxes(all, axes)],
    results: [all],
    rearranging: restating(call, (order) => ({ axes: sortedPlacesIn(order, axes) })),
  };
};

export const transposeAxes: Axes<{ readonly perm: readonly number[] }> = ({ inputs: [x], attrs }) => ({
  ...keepingAxes(x, "through", []),
  results: [attrs.perm],
});

export const broadcastAxes: Axes<unknown> = ({ inputs: [x, shape] }) => {
  if (!contents(shape).every(D.isKnown)) return undefined;
  const count = Math.max(x.rank, contents(shape).length);
  return {
    roles: repeated("through", count),
    operands: [lastStrands(count, x.rank)],
    results: [indices(count)],
    rearranging: {
      subjects: 0,
      build(b, [moved], order, [unmoved, target]) {
        const sizes = broadcastShapes(unmoved.shape, contents(target));
        return b.broadcast(aligned(b, moved, indices(count - x.rank), order), permute(sizes, order));
      },
    },
  };
};

export const tileAxes: Axes<unknown> = ({ inputs: [x, repeats] }) => {
  const tiled = indices(x.rank).filter((axis) => contents(repeats)[axis] !== 1);
  return {
    ...keepingAxes(x, "mixed", tiled),
    rearranging: { subjects: 1, build: (b, [moved, counts], order) => b.tile(moved, perStrand(b, counts, order, 1)) },
  };
};
