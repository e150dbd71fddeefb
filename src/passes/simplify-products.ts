/**
 * Removes what exporters put around matrix products.
 *
 *   reshape(matmul(reshape(x[b, t, k], [b·t, k]), w), [b, t, n])  →  matmul(x, w)
 *   reshape(matmul(x, w), [b, t, h, d]) + bias[h, d]               →  reshape(matmul(x, w) + bias[h·d], [b, t, h, d])
 *   matmul(transpose(matmul(x, w) + bias), keys) · s               →  matmul(transpose(matmul(x, w·s) + bias·s), keys)
 */

import type { Call } from "../graph/graph.js";
import { sameShape } from "../graph/shape.js";
import { inferTypes } from "../ops/infer.js";
import { guardByMask } from "./attention.js";
import { add, div, matmul, mul, op, reshape } from "./match/ops.js";
import { anything, constant, either, number, type Pattern, value } from "./match/pattern.js";
import { patternPass, rule } from "./match/rule.js";
import { mayScaleWeights, type Weighing } from "./rounding.js";

const flatProduct = op(
  "matmul",
  [reshape(value("x")).as("rows"), value("w")],
  ({ attrs, inputs }) => !attrs.transposeA && inputs[1].rank === 2,
)
  .call("product")
  .as("y");

const withAnyBias = either(
  add(flatProduct, constant("bias")).where(({ bias }) => bias.rank === 1),
  flatProduct.with(() => ({ bias: undefined })),
);

const flattenedRows = rule("flattened rows", {
  match: reshape(withAnyBias.single()).call("restore"),
  when({ x, rows, y, restore }) {
    const keepsRows = x.rank >= 2 && sameShape(x.shape.slice(-1), rows.shape.slice(-1));
    return keepsRows && sameShape(inferTypes(restore)[0].shape, [...x.shape.slice(0, -1), ...y.shape.slice(-1)]);
  },
  replace(b, { x, w, product, bias }) {
    const whole = b.op("matmul", [x, w], product.attrs);
    return bias ? b.add(whole, bias) : whole;
  },
});

const projection = matmul(anything, constant("weights"))
  .where(({ weights }) => weights.rank === 2)
  .as("y");

/** Exact. The reshape splits the channels into heads, and the bias has their shape. */
const biasBeforeHeads = rule("bias before heads", {
  match: add(reshape(projection.single(), value("sizes")).as("heads").single(), constant("bias")),
  when: ({ y, heads, bias }) =>
    bias.rank > 1 && bias.constant.size === y.shape.at(-1) && sameShape(bias.shape, heads.shape.slice(-bias.rank)),
  replace: (b, { y, sizes, bias }) => b.op("reshape", [b.add(y, b.reshape(bias, [-1])), sizes]),
});

/** A product with constant weights, and the ops after it, each of which is linear in its first operand. */
interface Path {
  readonly product: Call<"matmul">;
  readonly weighing: Weighing;
  readonly after: readonly Call[];
}

const weighted = matmul(anything, constant("weights"))
  .call("product")
  .as("y")
  .with(({ product, weights, y }) => {
    const weighing = { weights, channels: Number(y.shape.at(-1)) };
    return { path: { product, weighing, after: [] } };
  })
  .only("path");

/** Whether a scale of the first operand comes out as a scale of the result, once a constant addend is scaled too. */
function passesScale({ op, inputs }: Call): boolean {
  if (op === "add") return !!inputs[1].constant;
  // A scale goes into the nearest weights.
  return op !== "matmul" || !inputs[1].constant;
}

/** A path of at most this many ops, on which nothing else reads a value. */
function pathFromWeights(length: number): Pattern<{ path: Path }> {
  if (length === 1) return weighted.single();
  const earlier = pathFromWeights(length - 1)
    .with(({ path }) => ({ before: path }))
    .only("before");
  const longer = op(["reshape", "transpose", "squeeze", "unsqueeze", "matmul", "add"], [earlier], passesScale)
    .call("last")
    .with(({ before, last }) => ({ path: { ...before, after: [...before.after, last] } }))
    .only("path");
  return either(weighted, longer).single();
}

/** As far as a scale travels in attention: from the scores to the queries' weights. */
const path = pathFromWeights(8);

const biasesOn = ({ after }: Path) => after.flatMap(({ op, inputs }) => (op === "add" && inputs[1].constant) || []);

/** Safe within the bounds of `mayScaleWeights`. */
const scaleIntoEarlierWeights = rule("scale into earlier weights", {
  match: either(
    mul(path, number("scale")),
    div(path, number("divisor")).with(({ divisor }) => ({ scale: 1 / divisor })),
  ),
  when: ({ path, scale }) =>
    path.weighing.weights.dtype === "float32" && scale !== 0 && mayScaleWeights([scale], path.weighing, biasesOn(path)),
  replace(b, { path: { product, after }, scale }) {
    const [x, weights] = product.inputs;
    let y = b.op("matmul", [x, b.mul(weights, scale)], product.attrs);
    for (const call of after) {
      const others = call.op === "add" ? [b.mul(call.inputs[1], scale)] : call.inputs.slice(1);
      [y] = b.emit({ ...call, inputs: [y, ...others] });
    }
    return y;
  },
});

export const simplifyProducts = patternPass(
  "simplify products",
  [flattenedRows, biasBeforeHeads, scaleIntoEarlierWeights, guardByMask],
  ({ op }) => op === "matmul",
);
