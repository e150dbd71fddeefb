/**
 * Gets rid of the transposes that need not move anything when the model runs.
 *
 *   transpose(x[n, 1, 1, c], [0, 3, 1, 2])       →  reshape(x, [n, c, 1, 1])
 *   matmul(flatten(transpose(x)), weights)  →  matmul(flatten(x), the weights with their rows in that order)
 */
import * as D from "../../graph/dim.js";
import { type Call, producedBy, type Value } from "../../graph/graph.js";
import { invert, isIdentity, isStatic, permute } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { rulePass } from "../rewrite.js";

function asReshape(b: Builder, { inputs: [x], attrs: { perm } }: Call<"transpose">): Value | undefined {
  const real = perm.filter((axis) => x.shape[axis] !== 1);
  return real.every((axis, i) => i === 0 || real[i - 1] < axis) ? b.reshape(x, permute(x.shape, perm)) : undefined;
}

function intoWeights(b: Builder, { inputs: [flat, w], attrs }: Call<"matmul">): Value | undefined {
  const moved = producedBy(producedBy(flat, "reshape")?.inputs[0] ?? flat, "transpose");
  if (!moved || moved.outputs[0] === flat || !w.constant || w.rank !== 2 || attrs.transposeA) return undefined;
  const { perm } = moved.attrs;
  const { shape } = moved.outputs[0];
  const depth = flat.shape[flat.rank - 1];
  const start = shape.findIndex(
    (_, axis) => D.same(D.product(shape.slice(axis)), depth) && isIdentity(perm.slice(0, axis)),
  );
  const flattened = shape.slice(start);
  if (start < 0 || !isStatic(flattened)) return undefined;
  const rows = b.reshape(attrs.transposeB ? b.transpose(w, [1, 0]) : w, [...flattened, -1]);
  const reordered = b.transpose(rows, [...invert(perm.slice(start).map((axis) => axis - start)), flattened.length]);
  return b.matmul(b.reshape(moved.inputs[0], flat.shape), b.reshape(reordered, [depth, -1]));
}

export const absorbTransposes = rulePass(
  "absorb transposes",
  ({ op }) => op === "transpose",
  () => (b, call) =>
    call.op === "transpose" ? asReshape(b, call) : call.op === "matmul" ? intoWeights(b, call) : undefined,
);
