/**
 * ONNX Runtime's layer normalisation takes the variance as E[x²] - E[x]², which is off by 1% where the mean is 100
 * times the spread. What a layer with weights gives is near zero, but a model's raw inputs can lie anywhere. So those
 * are centred first, which leaves the exact result as it is:
 *
 *     layer_norm(x)   →   layer_norm(x - mean(x))
 */
import { type Graph, type Node, producedBy, type Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { definitionOf } from "../../../ops/index.js";
import type { Pass } from "../../../passes/capabilities.js";
import { rewrite } from "../../../passes/rewrite.js";

/** The values that come from the graph's inputs without passing a layer that has weights or normalises. */
function rawValues({ inputs, nodes }: Graph): Set<Value> {
  const raw = new Set(inputs);
  for (const node of nodes) {
    const isLayer = node.op === "layer_norm" || node.op === "instance_norm" || hasWeights(node);
    if (isLayer || !node.inputs.every((x) => x.constant || raw.has(x))) continue;
    for (const y of node.outputs) raw.add(y);
  }
  return raw;
}

/** A gather has weights only where it reads a table. */
function hasWeights(node: Node): boolean {
  if (node.op !== "gather") return definitionOf(node).weights !== undefined;
  const [table] = node.inputs;
  return table.constant !== undefined || producedBy(table, "dequantize", "cast")?.inputs[0].constant !== undefined;
}

export const centerNorms: Pass = {
  name: "center-norms",
  run(graph) {
    const raw = rawValues(graph);
    const uncentered = new Set(graph.nodes.filter(({ op, inputs }) => op === "layer_norm" && raw.has(inputs[0])));
    if (uncentered.size === 0) return graph;
    return rewrite(graph, (b, call, node) => {
      if (call.op !== "layer_norm" || !uncentered.has(node)) return undefined;
      const [x, ...affine] = call.inputs;
      const mean = b.op("reduce_mean", [x], { axes: indices(x.rank).slice(call.attrs.axis), keepDims: true });
      return b.op("layer_norm", [b.sub(x, mean), ...affine], call.attrs);
    });
  },
};
