/**
 * ONNX Runtime's `Where` turns -0 into 0, which changes the sign of a later quotient or angle. Where it could, the sign is
 * chosen apart from the size. x + 1/x has the sign of x, and is never 0:
 *
 *     1 / select(c, x, y)   →   1 / (|select(c, x, y)| · select(select(c, x + 1/x, y + 1/y) < 0, -1, 1))
 */
import { allNodes, hasOp, type Node, type OpName, producedBy, type Value } from "../../../graph/graph.js";
import { sameShape } from "../../../graph/shape.js";
import type { Pass } from "../../../passes/capabilities.js";
import { valuesLeadingTo } from "../../../passes/leading-to.js";
import { liesWithin } from "../../../passes/lowerings/bounds.js";
import { rewrite } from "../../../passes/rewrite.js";

const PASSING_SIGN = new Set<OpName>(["select", "neg", "mul", "div", "cast", "sqrt"]);

/** The operands for which -0 and 0 give different numbers. */
function signedOperands({ op, inputs }: Node): readonly Value[] {
  if (op === "div" || op === "floor_div") return [inputs[1]];
  if (op === "rsqrt" || op === "atan2") return inputs;
  return op === "pow" && !liesWithin(inputs[1], 0, Infinity) ? [inputs[0]] : [];
}

function mayBeMinusZero(x: Value): boolean {
  if (x.constant) return x.constant.numbers().some((element) => Object.is(element, -0));
  return !producedBy(x, "abs") && !liesWithin(x, Number.MIN_VALUE, Infinity);
}

/** As in a safe division: x ≠ 0, or ε < x, or ε < |x|. */
function rulesOutZero({ producer }: Value, x: Value): boolean {
  if (producer?.op === "not_equal") return producer.inputs[0] === x && liesWithin(producer.inputs[1], 0, 0);
  if (producer?.op !== "less") return false;
  const [bound, tested] = producer.inputs;
  return (tested === x || producedBy(tested, "abs")?.inputs[0] === x) && liesWithin(bound, 0, Infinity);
}

/** The kernel keeps a zero of its second choice, unless it broadcasts that. */
function losesSign({ inputs: [condition, first, second], outputs: [y] }: Node): boolean {
  if (mayBeMinusZero(first) && !rulesOutZero(condition, first)) return true;
  return mayBeMinusZero(second) && !sameShape(second.shape, y.shape);
}

export const keepSignedZeros: Pass = {
  name: "keep signed zeros",
  run(graph) {
    if (!hasOp(graph, "select")) return graph;
    const nodes = allNodes(graph);
    const signed = valuesLeadingTo(graph, nodes.flatMap(signedOperands), PASSING_SIGN);
    const losing = new Set(
      nodes.filter((node) => node.op === "select" && signed.has(node.outputs[0])).filter(losesSign),
    );
    if (losing.size === 0) return graph;
    return rewrite(graph, (b, { inputs: [condition, first, second] }, node) => {
      if (!losing.has(node)) return undefined;
      const offZero = (x: Value) => b.add(x, b.div(1, x));
      const isNegative = b.less(b.select(condition, offZero(first), offZero(second)), 0);
      const sign = b.select(isNegative, b.scalar(-1, first.dtype), 1);
      return b.mul(b.abs(b.select(condition, first, second)), sign);
    });
  },
};
