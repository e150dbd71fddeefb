/**
 * In a scan, takes apart a product of a concatenation, so that the share of the slices can be hoisted.
 *
 *   concat(x, h)·w  →  x·w[:n] + h·w[n:]
 *
 * TensorFlow 1 writes every cell like this.
 */
import { allNodes, type Call, type Graph, type Node, producedBy, type Value } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { channelAxis } from "../../ops/windows.js";
import type { Pass } from "../capabilities.js";
import { rewrite } from "../rewrite.js";
import { carriedOf, dependents } from "./counters.js";

/** The axes of the data and of the constant weights that a product sums over. */
function summedAxes(node: Node): [number, number] | undefined {
  const [x, w] = node.inputs;
  if (node.op === "matmul" && w.constant && w.rank === 2 && !node.attrs.transposeA)
    return [x.rank - 1, Number(node.attrs.transposeB)];
  if (node.op !== "conv" || !w.constant || node.attrs.groups > 1) return undefined;
  const axis = channelAxis(node.attrs.layout, x.rank);
  return [axis, axis];
}

type Split = (b: Builder, call: Call, mapped: (old: Value) => Value) => Value;

function splitOf(node: Node, recurrent: ReadonlySet<Value>): Split | undefined {
  const axes = summedAxes(node);
  const joined = axes && producedBy(node.inputs[0], "concat");
  if (!axes || joined?.attrs.axis !== axes[0]) return undefined;
  const parts = joined.inputs;
  const sizes = parts.map(({ shape }) => shape[axes[0]]);
  if (!isStatic(sizes) || new Set(parts.map((part) => recurrent.has(part))).size < 2) return undefined;
  return (b, call, mapped) => {
    const weights = b.split(call.inputs[1], axes[1], sizes);
    const share = (inLoop: boolean, bias: readonly Value[]) => {
      const own = (values: readonly Value[]) => values.filter((_, i) => recurrent.has(parts[i]) === inLoop);
      return b.emit({
        ...call,
        inputs: [b.concat(own(parts).map(mapped), axes[0]), b.concat(own(weights), axes[1]), ...bias],
      })[0];
    };
    return b.add(share(false, call.inputs.slice(2)), share(true, []));
  };
}

function run(graph: Graph): Graph {
  const splits = new Map<Node, Split>();
  for (const loop of allNodes(graph)) {
    if (loop.op !== "scan") continue;
    const recurrent = dependents(
      loop.attrs.body,
      carriedOf(loop).map(({ parameter }) => parameter),
    );
    for (const node of loop.attrs.body.nodes) {
      const split = splitOf(node, recurrent);
      if (split) splits.set(node, split);
    }
  }
  return splits.size > 0 ? rewrite(graph, (b, call, node, mapped) => splits.get(node)?.(b, call, mapped)) : graph;
}

export const splitProducts: Pass = { name: "split products", run };
