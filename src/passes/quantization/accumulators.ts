import type { Node, Value } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import type { Network, Site } from "./network.js";

const SUMMING = new Set<Node["op"]>(["add", "sub"]);
const PASSING = new Set<Node["op"]>([...SUMMING, "mul"]);

/**
 * The sites through which a state is added to, step after step, as an LSTM's cell is. Their errors add up for as long as
 * the sequence lasts, and that may be longer than any sample.
 */
export function accumulatingSites({ cycles, uses, sites }: Network): Set<Site> {
  const passes = (node: Node | undefined): node is Node =>
    !!node && (PASSING.has(node.op) || !!definitionOf(node).moves);
  const found = new Set<Value>();
  for (const { from, to } of cycles) {
    const ahead = new Set([from]);
    for (const x of ahead)
      for (const y of uses
        .readers(x)
        .filter(passes)
        .flatMap(({ outputs }) => outputs))
        ahead.add(y);
    const path = new Set(ahead.has(to) ? [to] : []);
    for (const { producer } of path) for (const x of producer?.inputs ?? []) if (ahead.has(x)) path.add(x);
    if ([...path].some(({ producer }) => producer && SUMMING.has(producer.op))) for (const x of path) found.add(x);
  }
  return new Set(sites.filter(({ values }) => values.some((value) => found.has(value))));
}
