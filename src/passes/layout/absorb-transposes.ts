/**
 * Gets rid of the transposes that need not move anything when the model runs.
 *
 *   transpose(x[n, 1, 1, c], [0, 3, 1, 2])  →  reshape(x, [n, c, 1, 1])
 *   matmul(flatten(transpose(x)), weights)  →  matmul(flatten(x), the weights with their rows in that order)
 */
import * as D from "../../graph/dim.js";
import type { Call, Value } from "../../graph/graph.js";
import { invert, isIdentity, isStatic, permute } from "../../graph/shape.js";
import { op, reshape, transpose } from "../match/ops.js";
import { constant, value } from "../match/pattern.js";
import { patternPass, rule } from "../match/rule.js";

const transposed = transpose(value("x")).call("moved");

const transposeOfUnitAxes = rule("transpose of unit axes", {
  match: transposed,
  when({ x, moved }) {
    const wide = moved.attrs.perm.filter((axis) => x.shape[axis] !== 1);
    return wide.every((axis, i) => i === 0 || wide[i - 1] < axis);
  },
  replace: (b, { x, moved }) => b.reshape(x, permute(x.shape, moved.attrs.perm)),
});

/** The sizes of the axes that are flattened into the last one, and their order, if no other axis is moved. */
function flattenedAxes({ x, moved, flat }: { x: Value; moved: Call<"transpose">; flat: Value }) {
  const { perm } = moved.attrs;
  const shape = permute(x.shape, perm);
  const depth = flat.shape[flat.rank - 1];
  const start = shape.findIndex(
    (_, axis) => D.same(D.product(shape.slice(axis)), depth) && isIdentity(perm.slice(0, axis)),
  );
  const sizes = shape.slice(start);
  if (start < 0 || !isStatic(sizes)) return undefined;
  return { depth, sizes, order: perm.slice(start).map((axis) => axis - start) };
}

/** The same terms are summed in another order, as any kernel is free to. */
const transposeIntoWeights = rule("transpose into weights", {
  match: op("matmul", [reshape(transposed).as("flat").with(flattenedAxes), constant("weights")]).call("product"),
  when: ({ weights, product }) => weights.rank === 2 && !product.attrs.transposeA,
  replace(b, { x, flat, weights, product, depth, sizes, order }) {
    const matrix = product.attrs.transposeB ? b.transpose(weights, [1, 0]) : weights;
    const rows = b.reshape(matrix, [...sizes, -1]);
    const reordered = b.transpose(rows, [...invert(order), sizes.length]);
    return b.matmul(b.reshape(x, flat.shape), b.reshape(reordered, [depth, -1]));
  },
});

export const absorbTransposes = patternPass(
  "absorb transposes",
  [transposeOfUnitAxes, transposeIntoWeights],
  ({ op }) => op === "transpose",
);
