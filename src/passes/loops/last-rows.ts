/**
 * Takes a loop's last row from its final state, so that the other rows need not be kept.
 *
 *   (h, ys) = scan(…) { …; return h', h' }; gather(ys, -1)  →  h
 *
 * With no iteration the gather would fail, so that case is free.
 */
import * as D from "../../graph/dim.js";
import { type Call, contents, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { withoutAxes } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { rulePass } from "../rewrite.js";
import { carriedOf } from "./counters.js";

type End = "first" | "last";

/** The final state that equals a loop's row at one end. */
function stateAt(rows: Value, end: End): Value | undefined {
  const node = producedBy(rows, "scan", "while", "lstm", "gru", "rnn");
  if (!node || end !== (node.op !== "while" && node.attrs.reverse ? "first" : "last")) return undefined;
  const position = node.outputs.indexOf(rows);
  if (node.op === "scan" || node.op === "while") {
    const row = node.attrs.body.outputs[position + Number(node.op === "while")];
    return position < node.attrs.carried
      ? undefined
      : node.outputs[carriedOf(node).findIndex(({ next }) => next === row)];
  }
  const { masking } = node.attrs;
  return position === 0 && (masking === "none" || (masking === "repeat" && splatOf(node.inputs[4]) === 0))
    ? node.outputs[1]
    : undefined;
}

/** More transposes and reversals than any exporter puts after a loop. */
const MAX_DEPTH = 4;

function rowAt(b: Builder, x: Value, axis: number, end: End, depth = 0): Value | undefined {
  const node = depth < MAX_DEPTH ? producedBy(x, "transpose", "reverse") : undefined;
  if (!node) return axis === 0 ? stateAt(x, end) : undefined;
  if (node.op === "reverse") {
    return `${node.attrs.axes}` === `${axis}`
      ? rowAt(b, node.inputs[0], axis, end === "last" ? "first" : "last", depth + 1)
      : undefined;
  }
  const { perm } = node.attrs;
  const row = rowAt(b, node.inputs[0], perm[axis], end, depth + 1);
  return (
    row &&
    b.transpose(
      row,
      withoutAxes(perm, [axis]).map((from) => (from > perm[axis] ? from - 1 : from)),
    )
  );
}

function endRead(call: Call): End | undefined {
  if (call.op !== "gather" || call.inputs[1].rank > 0) return undefined;
  const [position] = contents(call.inputs[1]);
  if (position === 0) return "first";
  return position === -1 || D.same(D.add(position, 1), call.inputs[0].shape[call.attrs.axis]) ? "last" : undefined;
}

const mayReadLoop = (call: Call) =>
  !!endRead(call) && !!producedBy(call.inputs[0], "scan", "while", "lstm", "gru", "rnn", "transpose", "reverse");

export const takeLastRows = rulePass("take last rows", mayReadLoop, () => (b, call) => {
  const end = endRead(call);
  return end && call.op === "gather" ? rowAt(b, call.inputs[0], call.attrs.axis, end) : undefined;
});
