/**
 * Gives each op that has a layout the target's, between exact transposes.
 *
 *   conv(x, w, channels_first)  →  transpose(conv(transpose(x), transpose(w), channels_last))
 */
import type { Call } from "../../graph/graph.js";
import { invert } from "../../graph/shape.js";
import { hasLayout, type Layout, layoutPerm } from "../../ops/windows.js";
import type { Pass } from "../capabilities.js";
import { rulePass } from "../rewrite.js";

export function setLayout(layout: Layout): Pass {
  return rulePass(
    "set layout",
    (node) => hasLayout(node) && node.attrs.layout !== layout,
    () => (b, call) => {
      if (!hasLayout(call) || call.attrs.layout === layout) return undefined;
      const { rank } = call.inputs[0];
      const perm = layoutPerm(call.attrs.layout, layout, rank);
      // The image and the weights have its rank. The other operands are vectors.
      const inputs = call.inputs.map((x) => (x.rank === rank ? b.transpose(x, perm) : x));
      const results = b.emit({ op: call.op, inputs, attrs: { ...call.attrs, layout } } as Call);
      return results.map((y) => b.transpose(y, invert(perm)));
    },
  );
}
