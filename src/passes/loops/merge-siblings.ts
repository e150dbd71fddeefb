/**
 * In a loop's body, merges the products of one value with several constants into one product, and applies what
 * follows to the whole result where it is the same for each part.
 *
 *   conv(h, wi), conv(h, wf)                →  split(conv(h, concat(wi, wf)))
 *   split(x)[i] + split(y)[i], for each i  →  split(x + y)[i]
 */

import { formatAttribute } from "../../graph/attributes.js";
import {
  allNodes,
  type Call,
  type Graph,
  type Node,
  producedBy,
  regionsOf,
  Uses,
  type Value,
} from "../../graph/graph.js";
import { isStatic, sameShape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { channelAxis } from "../../ops/windows.js";
import type { Pass } from "../capabilities.js";
import { type Rule, rewrite } from "../rewrite.js";

type Product = Node<"matmul" | "conv">;

function isProduct(node: Node): node is Product {
  if (!node.inputs.slice(1).every((value) => value.constant)) return false;
  return node.op === "conv" ? node.attrs.groups === 1 : node.op === "matmul" && node.inputs[1].rank === 2;
}

/** The axis of the weights along which siblings are joined. */
const weightAxis = (node: Product) => (node.op === "matmul" && !node.attrs.transposeB ? 1 : 0);

const bodiesOf = (graph: Graph) => allNodes(graph).flatMap((node) => (node.op === "if" ? [] : regionsOf(node)));

function siblingsIn(graph: Graph): Map<Node, Product[]> {
  const siblings = new Map<Node, Product[]>();
  const groups = new Map<Value, Map<string, Product[]>>();
  for (const node of bodiesOf(graph)
    .flatMap((body) => body.nodes)
    .filter(isProduct)) {
    const [x, w] = node.inputs;
    const key = `${node.op}${node.inputs.length}${formatAttribute(node.attrs)}${w.shape.with(weightAxis(node), 0)}`;
    const ofInput = groups.get(x) ?? new Map<string, Product[]>();
    const group = ofInput.get(key) ?? [];
    groups.set(x, ofInput.set(key, group));
    group.push(node);
    siblings.set(node, group);
  }
  return new Map([...siblings].filter(([, group]) => group.length > 1));
}

function merged(b: Builder, x: Value, group: readonly Product[]): readonly Value[] {
  const [first] = group;
  const joined = (operand: number, axis: number) =>
    b.concat(
      group.map(({ inputs }) => inputs[operand]),
      axis,
    );
  const bias = first.inputs.length > 2 ? [joined(2, 0)] : [];
  const [y] = b.emit({ ...first, inputs: [x, joined(1, weightAxis(first)), ...bias] });
  const axis = first.op === "conv" ? channelAxis(first.attrs.layout, y.rank) : y.rank - 1;
  return b.split(
    y,
    axis,
    group.map(({ outputs }) => Number(outputs[0].shape[axis])),
  );
}

/** For a split whose every part goes only into an `add`: those adds, and what each one adds. */
function sumsAfter(split: Node<"split">, uses: Uses) {
  const adds = split.outputs.map((part) => uses.only(part));
  if (!adds.every((node) => node?.op === "add") || new Set(adds).size < adds.length) return undefined;
  if (!adds.every((add, i) => sameShape(add.outputs[0].shape, split.outputs[i].shape))) return undefined;
  const others = adds.map(({ inputs }, i) => (inputs[0] === split.outputs[i] ? inputs[1] : inputs[0]));
  const twin = producedBy(others[0], "split");
  const fromEnd = split.attrs.axis - split.inputs[0].rank;
  const fills = (other: Value, i: number) => other.shape.at(fromEnd) === split.attrs.sizes[i];
  if (!others.every(fills)) return undefined;
  if (twin && twin.outputs.length === others.length && twin.attrs.axis - twin.inputs[0].rank === fromEnd) {
    return twin.outputs.every((part, i) => part === others[i]) ? { adds, addends: twin.inputs, fromEnd } : undefined;
  }
  const rest = (other: Value) => other.shape.with(fromEnd, 0);
  const joinable = others.every(
    (other) => other.constant && isStatic(other.shape) && sameShape(rest(other), rest(others[0])),
  );
  return joinable ? { adds, addends: others, fromEnd } : undefined;
}

function sinkSplits(graph: Graph): Graph {
  const uses = new Uses(graph);
  const rules = new Map<Node, Rule>();
  for (const split of bodiesOf(graph).flatMap((body) => body.nodes)) {
    const sums = split.op === "split" ? sumsAfter(split, uses) : undefined;
    if (split.op !== "split" || !sums || rules.has(sums.adds[0])) continue;
    for (const [i, add] of sums.adds.entries()) {
      rules.set(add, (b, _call: Call, _node, mapped) => {
        const sum = b.add(mapped(split.inputs[0]), b.concat(sums.addends.map(mapped), sums.fromEnd));
        return b.split(sum, sums.fromEnd, split.attrs.sizes)[i];
      });
    }
  }
  return rules.size
    ? sinkSplits(rewrite(graph, (b, call, node, mapped) => rules.get(node)?.(b, call, node, mapped)))
    : graph;
}

export const mergeSiblings: Pass = {
  name: "merge siblings",
  run(graph) {
    const siblings = siblingsIn(graph);
    if (siblings.size === 0) return sinkSplits(graph);
    // Each sibling asks for the same merged product, and the builder shares it.
    const rule: Rule = (b, call, node) => {
      const group = siblings.get(node);
      return group && merged(b, call.inputs[0], group)[group.indexOf(node as Product)];
    };
    return sinkSplits(rewrite(graph, rule));
  },
};
