/** Small models, built with the builder. */
import * as D from "../../src/graph/dim.js";
import type { DType } from "../../src/graph/dtype.js";
import { allNodes, type Graph, type Model, type Value } from "../../src/graph/graph.js";
import { interpret } from "../../src/interpreter/interpreter.js";
import { Builder } from "../../src/ops/builder/builder.js";
import { checkGraph } from "../../src/ops/checker.js";
import { type Feed, random } from "./tensors.js";

/**
 * `buildModel({ x: "float32[batch, 4]" }, (b, { x }) => ({ y: b.relu(x) }))`
 * With `verbatim`, the builder folds and simplifies nothing.
 */
export function buildModel(
  inputs: Record<string, string>,
  body: (b: Builder, inputs: Record<string, Value>) => Record<string, Value>,
  { verbatim = false } = {},
): Model {
  const b = new Builder({ verbatim });
  const values = Object.entries(inputs).map(([name, text]) => {
    const [dtype, ...sizes] = text.split(/[[\],\s]+/).filter(Boolean);
    const shape = sizes.map((size) => (/^\d+$/.test(size) ? Number(size) : D.symbol(size)));
    return [name, b.input({ dtype: dtype as DType, shape }, name)];
  });
  const outputs = body(b, Object.fromEntries(values));
  const graph = b.finish(Object.values(outputs));
  checkGraph(graph);
  return { graph, inputs: Object.keys(inputs), outputs: Object.keys(outputs), states: [], notes: [] };
}

/** Random inputs, with each symbolic size taken from `sizes`. */
export function randomFeed(model: Model, sizes: Record<string, number> = {}, seed = 1): Feed {
  const rng = random(seed);
  const sizeOf = (dim) => (typeof dim === "number" ? dim : (sizes[D.nameOf(dim)] ?? 3));
  return Object.fromEntries(
    model.graph.inputs.map((x, i) => [model.inputs[i], rng.tensor(x.shape.map(sizeOf), x.dtype)]),
  );
}

export function interpretModel(model: Model, feed: Feed): Feed {
  const outputs = interpret(
    model.graph,
    model.inputs.map((name) => feed[name]),
  );
  return Object.fromEntries(model.outputs.map((name, i) => [name, outputs[i]]));
}

/** How often each op occurs, regions included. */
export function countOps(graph: Graph): Record<string, number> {
  const counts = {};
  for (const { op } of allNodes(graph)) counts[op] = (counts[op] ?? 0) + 1;
  return counts;
}
