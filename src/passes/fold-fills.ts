/**
 * Follows a tensor that is one number throughout, whatever its size, through the ops that keep it so.
 * Keras 2 makes the first state of a ConvLSTM like this:
 *
 *   conv(reduce_sum(broadcast(0, shape(x)), time), zeros)  →  broadcast(0, [batch, height, width, filters])
 *
 * A product of zeros counts as zeros only with constant weights, which are taken to be finite.
 */
import * as D from "../graph/dim.js";
import { type Call, type Node, type OpName, producedBy, splatOf } from "../graph/graph.js";
import { inferTypes } from "../ops/infer.js";
import { rulePass } from "./rewrite.js";

const REARRANGING: readonly OpName[] = ["reshape", "squeeze", "unsqueeze", "transpose", "tile", "slice", "reverse"];
const LINEAR: readonly OpName[] = ["reduce_sum", "conv", "matmul"];

const readsFill = ({ op, inputs }: Node) =>
  (REARRANGING.includes(op) || LINEAR.includes(op)) && !!producedBy(inputs[0], "broadcast");

function fillOf({ op, inputs: [x, weights, bias] }: Call): number | undefined {
  if (!x || !producedBy(x, "broadcast")) return undefined;
  if (REARRANGING.includes(op)) return splatOf(x);
  return LINEAR.includes(op) && splatOf(x) === 0 && (!weights || weights.constant) && !bias ? 0 : undefined;
}

export const foldFills = rulePass("fold fills", readsFill, () => (b, call) => {
  const fill = fillOf(call);
  if (fill === undefined) return undefined;
  const [{ shape, dtype }] = inferTypes(call);
  return shape.every(D.isKnown) ? b.full(shape, fill, dtype) : undefined;
});
