/**
 * A tensor's `shape` holds a number even where its size is dynamic, and LiteRT prepares the model at those sizes
 * until an input is resized. By convention they are 1. Where a window would then not fit, they are larger.
 */
import * as D from "../../../graph/dim.js";
import { allNodes, type Graph } from "../../../graph/graph.js";

export type PlaceholderSize = (dim: D.Dim) => number;

const LARGEST = 1024;

export function placeholderSizes(graph: Graph): PlaceholderSize {
  const sizes = new Map<string, number>();
  const evaluate = (dim: D.Dim) => Number(D.substitute(dim, ({ key }) => sizes.get(key) ?? 1));
  const windows = allNodes(graph).filter(({ attrs }) => "strides" in attrs);
  for (const dim of windows.flatMap(({ outputs }) => outputs[0].shape)) {
    const symbols = D.symbolsOf(dim).filter(({ name }) => name !== undefined);
    for (let size = 2; evaluate(dim) < 1 && size <= LARGEST; size *= 2) {
      for (const { key } of symbols) sizes.set(key, Math.max(size, sizes.get(key) ?? 1));
    }
  }
  return (dim) => (typeof dim === "number" ? dim : Math.max(evaluate(dim) || 1, 1));
}
