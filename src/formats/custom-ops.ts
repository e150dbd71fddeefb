/** `--custom-ops NAME[:DOMAIN],…`, for the readers that take it. */
import { allNodes, type Graph } from "../graph/graph.js";
import type { ReadOptions } from "./format.js";

/** The domain that tf2onnx gives such ops, and that users' kernels are therefore registered in. */
const DEFAULT_DOMAIN = "ai.onnx.converters.tensorflow";

/** Each named op's domain. */
export function customDomains({ customOps = [] }: ReadOptions): Map<string, string> {
  return new Map(
    customOps.map((entry) => {
      const [name, domain] = entry.split(":");
      return [name, domain || DEFAULT_DOMAIN];
    }),
  );
}

/** For the summary: which of the named ops the graph kept, and which it did not need. */
export function customOpNotes(graph: Graph, options: ReadOptions): string[] {
  const named = [...customDomains(options).keys()];
  if (named.length === 0) return [];
  const kept = new Set(allNodes(graph).flatMap((node) => (node.op === "custom" ? [node.attrs.name] : [])));
  const needed = named.filter((name) => kept.has(name));
  const spare = named.filter((name) => !kept.has(name));
  return [
    ...(needed.length ? [`The model needs your kernels for ${needed.join(", ")}.`] : []),
    ...(spare.length ? [`These custom ops were not needed: ${spare.join(", ")}.`] : []),
  ];
}
