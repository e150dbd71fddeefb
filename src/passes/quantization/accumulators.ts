/**
 * Finds the sites through which a state is added to, step after step, as an LSTM's cell is. Their errors add up for as long as
 * the sequence lasts, and that may be longer than any sample.
 */
import type { Node, Value } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import type { Network, Site } from "./network.js";

/** `to` has the elements of `from`, perhaps scaled, and with `sums` has more added to them. */
interface Link {
  readonly from: Value;
  readonly to: Value;
  readonly sums: boolean;
}

const LSTM_CELL = { operand: 5, result: 2 };

/** `found` has what is known to accumulate inside the loops. */
function linksThrough(node: Node, from: Value, found: ReadonlySet<Value>): Link[] {
  const slot = node.inputs.indexOf(from);
  if (node.op === "lstm")
    return slot === LSTM_CELL.operand ? [{ from, to: node.outputs[LSTM_CELL.result], sums: true }] : [];
  if (node.op === "while") {
    const isSummed = slot <= node.attrs.carried && found.has(node.attrs.body.inputs[slot - 1]);
    return isSummed ? [{ from, to: node.outputs[slot - 1], sums: true }] : [];
  }
  const sums = node.op === "add" || node.op === "sub";
  const passes = sums || node.op === "mul" || node.op === "select" || definitionOf(node).moves;
  return passes ? node.outputs.map((to) => ({ from, to, sums })) : [];
}

export function accumulatingSites({ cycles, uses, sites }: Network): Set<Site> {
  const found = new Set<Value>();
  // Inner loops come first, and the model's own states last.
  for (const { from, to } of cycles) {
    const ahead = new Map<Value, Link[]>([[from, []]]);
    for (const x of ahead.keys()) {
      for (const link of uses.readers(x).flatMap((reader) => linksThrough(reader, x, found))) {
        ahead.set(link.to, [...(ahead.get(link.to) ?? []), link]);
      }
    }
    const path = new Set(ahead.has(to) ? [to] : []);
    for (const y of path) for (const link of ahead.get(y) ?? []) path.add(link.from);
    const isSummed = [...path].some((y) => ahead.get(y)?.some(({ sums }) => sums));
    if (isSummed) for (const x of path) found.add(x);
  }
  return new Set(sites.filter(({ values }) => values.some((value) => found.has(value))));
}
