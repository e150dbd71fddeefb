/**
 * Follows a tensor that is one number throughout, whatever its size, through the ops that keep it so.
 * Keras 2 makes the first state of a ConvLSTM like this:
 *
 *   conv(reduce_sum(broadcast(0, shape(x)), time), zeros)  →  broadcast(0, [batch, height, width, filters])
 */
import * as D from "../graph/dim.js";
import { type Call, type Node, producedBy, splatOf } from "../graph/graph.js";
import { inferTypes } from "../ops/infer.js";
import { broadcast, op } from "./match/ops.js";
import { constant } from "./match/pattern.js";
import { patternPass, rule } from "./match/rule.js";
import { isFiniteThroughout } from "./rounding.js";

const filled = broadcast()
  .as("x")
  .with(({ x }) => {
    const fill = splatOf(x);
    return fill === undefined ? undefined : { fill };
  });

const zeros = filled.where(({ fill }) => fill === 0);

/** The type of a call's result, if its sizes are known without running it. */
function knownResult({ call }: { call: Call }) {
  const [result] = inferTypes(call);
  return result.shape.every(D.isKnown) ? { result } : undefined;
}

const rearrangedFill = rule("rearranged fill", {
  match: op(["reshape", "squeeze", "unsqueeze", "transpose", "tile", "slice", "reverse"], [filled])
    .call("call")
    .with(knownResult),
  replace: (b, { fill, result }) => b.full(result.shape, fill, result.dtype),
});

const sumOfZeros = rule("sum of zeros", {
  match: op("reduce_sum", [zeros]).call("call").with(knownResult),
  replace: (b, { result }) => b.zeros(result.shape, result.dtype),
});

const productOfZeros = rule("product of zeros", {
  match: op(["conv", "matmul"], [zeros, constant("weights")], ({ inputs }) => inputs.length === 2)
    .call("call")
    .with(knownResult),
  // Zero times infinity is NaN.
  when: ({ weights }) => isFiniteThroughout(weights.constant),
  replace: (b, { result }) => b.zeros(result.shape, result.dtype),
});

const rules = [rearrangedFill, sumOfZeros, productOfZeros];

const readsBroadcast = ({ op, inputs }: Node) =>
  rules.some(({ roots }) => roots.includes(op)) && !!producedBy(inputs[0], "broadcast");

export const foldFills = patternPass("fold fills", rules, readsBroadcast);
