/**
 * For a target that has `linear`: a product with a matrix of weights, and the constant vector that is added to it.
 *
 *   matmul(x, w) + bias  →  linear(x, w, bias)
 *
 * A kernel may start its sum from the bias, which is safe where that is modest: see `rounding.ts`.
 */
import type { Call } from "../graph/graph.js";
import { sameShape } from "../graph/shape.js";
import type { Capabilities } from "./capabilities.js";
import { isLegal } from "./lower.js";
import { add, op } from "./match/ops.js";
import { constant, value } from "./match/pattern.js";
import { type PatternPass, patternPass, rule } from "./match/rule.js";
import { isModestBias } from "./rounding.js";

const byMatrix = op("matmul", [value("x"), value("weights")], ({ attrs }) => !attrs.transposeA)
  .where(({ weights }) => weights.rank === 2 && !weights.shape.includes(0))
  .call("product")
  .as("y");

const withBias = add(byMatrix.single(), constant("bias"))
  .call("sum")
  .where(({ y, bias }) => sameShape(bias.shape, y.shape.slice(-1)))
  .with(({ x, weights, bias, product }): { linear: Call<"linear"> } => ({
    linear: { op: "linear", inputs: [x, weights, bias], attrs: { transposeB: product.attrs.transposeB } },
  }));

export function formLinear(capabilities: Capabilities): PatternPass {
  const linear = rule("linear", {
    match: withBias,
    when: ({ weights, bias }) => isModestBias(bias.constant.numeric, { weights, channels: bias.constant.size }),
    replace(b, { linear, y, sum }, { node }) {
      // The layer goes by its product's name, also where the target's table keeps it as two ops.
      b.origin = y.producer?.name ?? b.origin;
      return b.emit(isLegal({ ...node, ...linear }, capabilities) ? linear : sum);
    },
  });
  return patternPass("form linear", [linear], ({ op }) => op === "matmul" && !!capabilities.ops.linear);
}
