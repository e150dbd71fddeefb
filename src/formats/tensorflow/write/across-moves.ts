/**
 * Grappler takes an elementwise function of one operand past the ops that only move elements. It then stands beside ops that it
 * did not touch in the file, so a rule has to look behind those moves:
 *
 *   reshape(f(reshape(x)))   →   reshape(f(x))
 *   f(split(x))              →   split(f(x))
 *   concat(f(x), f(y))       →   f(concat(x, y))
 */
import { producedBy, type Value } from "../../../graph/graph.js";
import { dataOperands } from "../../../ops/operands.js";
import type { FenceRule } from "../../fences.js";

/** How many moves in a row are followed. */
const MOST_MOVES = 4;

function movedInto(x: Value, moves = MOST_MOVES): Value[] {
  const move = moves > 0 && producedBy(x, "reshape", "squeeze", "unsqueeze", "transpose", "split", "concat");
  if (!move) return [];
  const sources = dataOperands(move).flatMap((source) => [source, ...movedInto(source, moves - 1)]);
  return [...new Set(sources)];
}

export const acrossMoves =
  (rules: readonly FenceRule[]): FenceRule =>
  (node, context) => {
    const mayMeet = (source: Value) => node.inputs.length === 1 || source.producer?.inputs.length === 1;
    const views = node.inputs.flatMap((x, i) => {
      const sources = movedInto(x).filter(mayMeet);
      return sources.map((source) => ({ ...node, inputs: node.inputs.with(i, source) }));
    });
    return [node, ...views].flatMap((view) => rules.flatMap((rule) => rule(view, context)));
  };
