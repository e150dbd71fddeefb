/**
 * In a loop's body, adds to a whole tensor what is added to each of its parts. It is exact.
 *
 *   split(x)[i] + split(y)[i], for each i  →  split(x + y)[i]
 */
import { type Graph, type Node, producedBy, Uses, type Value } from "../../graph/graph.js";
import { sameShape } from "../../graph/shape.js";
import type { Pass } from "../capabilities.js";
import { type Rule, rewrite } from "../rewrite.js";
import { nodesInLoops } from "./body.js";

/** A split's axis, counted from the end, as broadcasting aligns it. */
const axisFromEnd = ({ attrs, inputs }: Node<"split">) => attrs.axis - inputs[0].rank;

/** The values that, joined, are the addends of a split's parts: the operand of a twin split, or constants. */
function joinable(addends: readonly Value[], split: Node<"split">): readonly Value[] | undefined {
  const axis = axisFromEnd(split);
  if (!addends.every((addend, i) => addend.shape.at(axis) === split.attrs.sizes[i])) return undefined;
  const twin = producedBy(addends[0], "split");
  if (twin) {
    const sameParts = twin.outputs.length === addends.length && twin.outputs.every((part, i) => part === addends[i]);
    return sameParts && axisFromEnd(twin) === axis ? twin.inputs : undefined;
  }
  const shared = ({ shape }: Value) => shape.with(axis, 0);
  return addends.every((addend) => addend.constant && sameShape(shared(addend), shared(addends[0])))
    ? addends
    : undefined;
}

/** For a split whose every part goes only into an `add` that keeps its shape: those adds, and what they add. */
function sumsAfter(split: Node<"split">, uses: Uses) {
  const parts = split.outputs;
  const adds = parts.map((part) => uses.only(part));
  if (!adds.every((node) => node?.op === "add") || new Set(adds).size < adds.length) return undefined;
  if (!adds.every((add, i) => sameShape(add.outputs[0].shape, parts[i].shape))) return undefined;
  const others = adds.map(({ inputs }, i) => (inputs[0] === parts[i] ? inputs[1] : inputs[0]));
  const addends = joinable(others, split);
  return addends && { adds, addends };
}

/** More sums than any cell has in one gate. Each takes a round. */
const MAX_ROUNDS = 12;

function run(graph: Graph, rounds = MAX_ROUNDS): Graph {
  const splits = nodesInLoops(graph).filter((node) => node.op === "split");
  if (splits.length === 0 || rounds === 0) return graph;
  const uses = new Uses(graph);
  const rules = new Map<Node, Rule>();
  for (const split of splits) {
    const sums = sumsAfter(split, uses);
    if (!sums || rules.has(sums.adds[0])) continue;
    const axis = axisFromEnd(split);
    for (const [i, add] of sums.adds.entries()) {
      rules.set(add, (b, _call, _node, mapped) => {
        const sum = b.add(mapped(split.inputs[0]), b.concat(sums.addends.map(mapped), axis));
        return b.split(sum, axis, split.attrs.sizes)[i];
      });
    }
  }
  if (rules.size === 0) return graph;
  const sunk = rewrite(graph, (b, call, node, mapped) => rules.get(node)?.(b, call, node, mapped));
  return run(sunk, rounds - 1);
}

export const sinkSplits: Pass = { name: "sink splits", run: (graph) => run(graph) };
