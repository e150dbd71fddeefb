/** Inputs, and the nodes of TF1's loops and branches, shape the graph. No translator sees them, to read their attributes. */
import { Refusal, UnsupportedError } from "../../../graph/errors.js";
import type { SourceNode } from "./routine.js";

/** Beside the harmless ones. The cycle around an Enter tells whether it is constant, and iterations run in order. */
const UNDERSTOOD = new Map([
  ["Placeholder", ["dtype", "shape"]],
  ["PlaceholderV2", ["dtype", "shape"]],
  ["Enter", ["frame_name", "is_constant", "parallel_iterations"]],
  ...["Exit", "Switch", "Merge", "NextIteration", "LoopCond"].map((op): [string, string[]] => [op, []]),
]);

export function refuseUnknownAttributes({ name, op, attrs }: SourceNode): void {
  const understood = UNDERSTOOD.get(op.replace(/^Ref/, ""));
  if (!understood) return;
  attrs.ignore(...understood);
  try {
    attrs.refuseUnread(op, undefined);
  } catch (error) {
    throw error instanceof Refusal ? new UnsupportedError([error.at(op, name)]) : error;
  }
}
