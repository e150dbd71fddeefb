import type { Graph, Model } from "../graph/graph.js";
import type { Capabilities, Pass } from "./capabilities.js";
import { featurePasses } from "./features/index.js";
import { foldShapes } from "./fold-shapes.js";
import { lower } from "./lower.js";

export interface PipelineOptions {
  readonly unroll?: boolean;
  readonly weights?: "float16" | "int8";
  /** Called after each pass, for progress and for checking. */
  readonly onPass?: (name: string, graph: Graph) => void;
}

export function runPasses(model: Model, passes: readonly Pass[], { onPass }: PipelineOptions = {}): Model {
  let { graph } = model;
  for (const pass of passes) {
    graph = pass.run(graph);
    onPass?.(pass.name, graph);
  }
  return { ...model, graph };
}

/** The passes that are right for every target. */
export function simplify(model: Model, options: PipelineOptions = {}): Model {
  return runPasses(model, [foldShapes, ...featurePasses], options);
}

/** Takes a model as it was read to one that has only what the target's table allows. */
export function prepare(model: Model, capabilities: Capabilities, options: PipelineOptions = {}): Model {
  const passes = [
    ...(capabilities.beforeLowering ?? []),
    { name: "lower", run: (graph: Graph) => lower(graph, capabilities) },
    ...(capabilities.afterLowering ?? []),
  ];
  return runPasses(simplify(model, options), passes, options);
}
