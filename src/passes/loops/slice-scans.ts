/**
 * Turns a scan's gathers at its index into slices.
 *
 *   scan(n, h) { h' = f(h, gather(x, index)) }  →  scan(n, h, x) { h' = f(h, slice) }
 */
import type { Call, Node } from "../../graph/graph.js";
import { movingAxis } from "../../graph/shape.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { boundToBody, computeOutside } from "./body.js";
import { offsetFrom } from "./counters.js";

/** The gathers in a scan's body that read row `index` of something that can be computed before it. */
function rowReads(loop: Call<"scan">): Node<"gather">[] {
  const { body } = loop.attrs;
  const bound = boundToBody(loop);
  return body.nodes.filter((node): node is Node<"gather"> => {
    if (node.op !== "gather" || bound.has(node.inputs[0])) return false;
    const { base, offset } = offsetFrom(node.inputs[1]);
    return base === body.inputs[0] && offset === 0;
  });
}

const sliceRows: Rule = (b, loop) => {
  if (loop.op !== "scan") return undefined;
  const reads = rowReads(loop);
  if (reads.length === 0) return undefined;
  const { body, reverse } = loop.attrs;
  const { count, initial, sliced, whole } = scanOperands(loop.inputs, loop.attrs);
  const tables = reads.map(({ inputs }) => inputs[0]);
  const rows = computeOutside(b, loop, tables).map((x, i) =>
    b.transpose(x, movingAxis(x.rank, reads[i].attrs.axis, 0)),
  );
  const work = body.part([...body.inputs, ...reads.map(({ outputs }) => outputs[0])], body.outputs);
  const { carried, stacked } = b.scan({ count, carried: initial, sliced: [...sliced, ...rows], reverse }, (step) => {
    const earlier = step.slices.slice(0, sliced.length);
    const added = step.slices.slice(sliced.length);
    const parameters = [step.index, ...step.carried, ...earlier, ...whole, ...added];
    return loopValues(b.inline(work, parameters, sliceRows), initial.length);
  });
  return [...carried, ...stacked];
};

export const sliceScans = rulePass(
  "slice scans",
  (node) => node.op === "scan" && rowReads(node).length > 0,
  () => sliceRows,
);
