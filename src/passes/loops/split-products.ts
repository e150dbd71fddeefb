/**
 * In a scan, takes apart a product of a concatenation, so that the share of the slices can be hoisted.
 *
 *   concat(x, h)·w  →  x·w[:n] + h·w[n:]
 *
 * TensorFlow 1 writes every cell like this. The same terms are summed in another order, with the bias among the first,
 * which is safe where that is modest: see `rounding.ts`.
 */
import { allNodes, type Call, type Graph, type Node, producedBy, type Value } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Pass } from "../capabilities.js";
import { matches } from "../match/pattern.js";
import { weighted } from "../match/weighted.js";
import { rewrite } from "../rewrite.js";
import { isModestBias } from "../rounding.js";
import { carriedOf, dependents } from "./body.js";

const ofConcatenation = weighted("matmul", "conv")
  .where(({ weights, grouped }) => !!weights.constant && !grouped)
  .where(({ product }) => isModestBias(product.inputs.at(2)?.constant?.numeric ?? []))
  .with(({ x, taken }) => {
    const joined = producedBy(x, "concat");
    if (joined?.attrs.axis !== taken.x) return undefined;
    const sizes = joined.inputs.map(({ shape }) => shape[taken.x]);
    return isStatic(sizes) ? { parts: joined.inputs, sizes } : undefined;
  });

type Split = (b: Builder, call: Call, mapped: (old: Value) => Value) => Value;

function splitOf(node: Node, recurrent: ReadonlySet<Value>): Split | undefined {
  const [found] = matches(ofConcatenation, node);
  if (!found) return undefined;
  const { parts, sizes, taken } = found;
  const recurs = parts.map((part) => recurrent.has(part));
  if (!recurs.includes(true) || !recurs.includes(false)) return undefined;
  return (b, call, mapped) => {
    const [, allWeights, ...bias] = call.inputs;
    const weights = b.split(allWeights, taken.weights, sizes);
    const share = (inLoop: boolean) => {
      const own = (values: readonly Value[]) => values.filter((_, i) => recurs[i] === inLoop);
      return [b.concat(own(parts).map(mapped), taken.x), b.concat(own(weights), taken.weights)];
    };
    const [free] = b.emit({ ...call, inputs: [...share(false), ...bias] });
    const [recurring] = b.emit({ ...call, inputs: share(true) });
    return b.add(free, recurring);
  };
}

function run(graph: Graph): Graph {
  const splits = new Map<Node, Split>();
  for (const loop of allNodes(graph)) {
    if (loop.op !== "scan") continue;
    const states = carriedOf(loop).map(({ parameter }) => parameter);
    const recurrent = dependents(loop.attrs.body, states);
    for (const node of loop.attrs.body.nodes) {
      const split = splitOf(node, recurrent);
      if (split) splits.set(node, split);
    }
  }
  return splits.size > 0 ? rewrite(graph, (b, call, node, mapped) => splits.get(node)?.(b, call, mapped)) : graph;
}

export const splitProducts: Pass = { name: "split products", run };
