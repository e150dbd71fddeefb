/** Tells the user which flag would have guarded more. A file without these notes needs neither. */
import { allNodes, type Graph, type Model } from "../../graph/graph.js";
import { ASSUMES_ELEMENTS } from "../../graph/limits.js";
import { hasDynamicSum } from "../long-sums.js";
import { type ExtremeKernels, type Guards, guardsFor, type Scope } from "./guard.js";

const ASSUMES_ORDINARY =
  "The file is not made for infinity, NaN or huge values such as 1e30. Add --allow-extremes if it may get them.";
const ASSUMES_SHORT =
  "A sum along a dynamic size may lose digits past 8,000 terms. Add --allow-extremes if it may be that long.";

const exceeds = (more: Guards, fewer: Guards) =>
  (["infinity", "nan"] as const).some((kind) => {
    const known = new Set(fewer[kind]);
    return more[kind].some((node) => !known.has(node));
  });

function* notesFor(graph: Graph, kernels: ExtremeKernels, scope: Scope): Generator<string> {
  const guarded = guardsFor(graph, kernels, scope);
  if (kernels.onceEmpty && exceeds(guardsFor(graph, kernels.onceEmpty, scope), guarded)) yield ASSUMES_ELEMENTS;
  if (scope !== "made") return;
  const writerGuardsMore = allNodes(graph).some((node) => kernels.assumesOrdinary?.(node));
  // The flag also guards the kernels that take over after an empty call.
  const all = guardsFor(graph, kernels.onceEmpty ?? kernels, "all");
  if (writerGuardsMore || exceeds(all, guarded)) yield ASSUMES_ORDINARY;
  if (hasDynamicSum(graph)) yield ASSUMES_SHORT;
}

export function noteUnguardedExtremes(model: Model, kernels: ExtremeKernels, scope: Scope): Model {
  return { ...model, notes: [...new Set([...model.notes, ...notesFor(model.graph, kernels, scope)])] };
}
