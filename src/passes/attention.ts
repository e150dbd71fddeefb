/**
 * PyTorch guards attention against rows that are masked whole, by a test of every probability. The mask alone tells them.
 *
 *   matmul(select(is_nan(p), 0, p), v), p = softmax(matmul(q, k) + mask)   →   matmul(p, v) · (the row has a place left)
 *
 * The guard would also hide a NaN in `q` or `k`. So `v` has to be a product of the same tensor: such a NaN is then in
 * `v` too, and reaches the result either way.
 */
import { isFloat } from "../graph/dtype.js";
import { producedBy, type Value } from "../graph/graph.js";
import { indices } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { add, matmul, op, select } from "./match/ops.js";
import { constant, either, filledWith, number, value } from "./match/pattern.js";
import { rule } from "./match/rule.js";

/** More than lie between a projection and the scores, with rotary positions and shared heads. */
const MOST_VALUES = 200;

/** The operands of the nearest products with weights, and the float inputs, that `results` are computed from. */
function projected(results: readonly Value[]): Set<Value> | undefined {
  const sources = new Set<Value>();
  const reached = new Set(results);
  for (const each of reached) {
    if (reached.size > MOST_VALUES) return undefined;
    if (each.constant || !isFloat(each.dtype)) continue;
    const product = producedBy(each, "matmul");
    if (product?.inputs[1].constant) sources.add(product.inputs[0]);
    else if (each.producer) for (const operand of each.producer.inputs) reached.add(operand);
    else return undefined;
  }
  return sources;
}

function isSelfAttention({ q, k, v }: Record<"q" | "k" | "v", Value>): boolean {
  return projected([v])?.size === 1 && projected([q, k, v])?.size === 1;
}

/** Whether each row has a finite element, and all the others are finite or -∞. */
function leavesEveryRow({ constant: mask, shape }: Value): boolean {
  const elements = mask?.numbers() ?? [];
  const width = Number(shape.at(-1) ?? 1);
  const rows = indices(elements.length / Math.max(width, 1)).map((row) =>
    elements.slice(row * width, (row + 1) * width),
  );
  return elements.every((element) => element < Infinity) && rows.every((row) => row.some(Number.isFinite));
}

const scores = matmul(value("q"), value("k")).as("scores");

const masks = either(
  constant("mask")
    .where(({ mask }) => leavesEveryRow(mask))
    .with(() => ({ allowed: undefined })),
  select(value("allowed"), filledWith(0), number("penalty"))
    .as("mask")
    .where(({ allowed, penalty }) => penalty === -Infinity && allowed.rank > 0),
);

const probabilities = op("softmax", [add(scores, masks)], ({ inputs: [x], attrs }) => attrs.axis === x.rank - 1).as(
  "p",
);

const guarded = select(op("is_nan", [value("p")]), 0, probabilities);

/** 1 for each row in which a place is allowed, and a mask that leaves the other rows whole, so that they stay finite. */
function liveRows(b: Builder, allowed: Value, { dtype }: Value) {
  const flags = b.cast(allowed, dtype);
  const live = b.max(b.reduce("max", flags, [allowed.rank - 1], true), 0);
  return { live, mask: b.select(b.less(flags, live), b.scalar(-Infinity, dtype), 0) };
}

export const guardByMask = rule("guard by mask", {
  match: op("matmul", [guarded, value("v")], ({ attrs }) => !attrs.transposeA).call("product"),
  when: isSelfAttention,
  replace(b, { p, v, scores, mask, allowed, product }) {
    if (!allowed) return b.op("matmul", [p, v], product.attrs);
    const rows = liveRows(b, allowed, mask);
    const finite = b.op("softmax", [b.add(scores, b.broadcast(rows.mask, mask.shape))], { axis: p.rank - 1 });
    return b.mul(b.op("matmul", [finite, v], product.attrs), rows.live);
  },
});
