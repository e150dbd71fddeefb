/**
 * A device has no 16-bit floats. It computes them in float32, and does not round between two ops. Only where rounding
 * is all that the source uses them for is it done, by arithmetic.
 */

import type { DType } from "../../../../graph/dtype.js";
import { type Node, producedBy, Uses, type Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Lowering } from "../../../../passes/capabilities.js";
import { rulePass } from "../../../../passes/rewrite.js";

export const isHalf = (dtype: DType): boolean => dtype === "float16" || dtype === "bfloat16";

const FLOAT16 = { droppedBits: 13, leastNormal: 2 ** -14, leastStep: 2 ** -24, overflow: 65520 };
const BFLOAT16_DROPPED_BITS = 16;

/** Veltkamp's splitting. A number too large for it stays as it is. */
function withoutLastBits(b: Builder, x: Value, bits: number): Value {
  const scaled = b.mul(x, 2 ** bits + 1);
  const rounded = b.sub(scaled, b.sub(scaled, x));
  return b.select(b.less(b.abs(x), 2 ** (127 - bits)), rounded, x);
}

function roundedTo(b: Builder, x: Value, dtype: DType): Value {
  if (dtype === "bfloat16") return withoutLastBits(b, x, BFLOAT16_DROPPED_BITS);
  const { droppedBits, leastNormal, leastStep, overflow } = FLOAT16;
  const subnormal = b.mul(b.op("round", [b.div(x, leastStep)]), leastStep);
  const finite = b.select(b.less(b.abs(x), leastNormal), subnormal, withoutLastBits(b, x, droppedBits));
  return b.select(b.lessEqual(overflow, x), Infinity, b.select(b.lessEqual(x, -overflow), -Infinity, finite));
}

const narrows = (node: Node) => node.op === "cast" && isHalf(node.attrs.to) && node.inputs[0].dtype === "float32";

/** float32(float16(x))   →   float32(float16(x, rounded)), which `skipRounding` then leaves as the rounded x. */
export const spellRoundings = rulePass("spell roundings", narrows, (graph) => {
  const uses = new Uses(graph);
  return (b, { inputs: [x] }, node) => {
    const [half] = node.outputs;
    const onlyRounds = narrows(node) && uses.readers(half).every(({ op }) => op === "cast");
    return onlyRounds ? b.cast(roundedTo(b, x, half.dtype), half.dtype) : undefined;
  };
});

/** float32(float16(x))   →   x */
export const skipRounding: Lowering = (b, call) => {
  if (call.op !== "cast" || !isHalf(call.inputs[0].dtype)) return undefined;
  const source = producedBy(call.inputs[0], "cast")?.inputs[0];
  return source && b.cast(b.cast(source, "float32"), call.attrs.to);
};
