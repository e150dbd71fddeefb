/**
 * Chooses the numbers that the file holds for dynamic sizes. A runtime prepares the model at those until an input is
 * resized. By convention they are 1; where a window would then not fit, they are the first power of two that does.
 *
 *   a convolution of 7 steps over [batch, time, 2]   →   prepared at [1, 8, 2]
 */
import * as D from "../../../../graph/dim.js";
import { isStatic } from "../../../../graph/shape.js";
import { mapTensors } from "../../operators/edit.js";
import { allOperators, isOneOf, type OperatorGraph, type OperatorPass } from "../../operators/graph.js";

const LARGEST = 1024;

const isWindow = isOneOf("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "TRANSPOSE_CONV", "MAX_POOL_2D", "AVERAGE_POOL_2D");

function placeholdersOf(graph: OperatorGraph): (dim: D.Dim) => number {
  const sizes = new Map<string, number>();
  const evaluate = (dim: D.Dim) => Number(D.substitute(dim, ({ key }) => sizes.get(key) ?? 1));
  const windows = allOperators(graph).filter(isWindow);
  for (const dim of windows.flatMap(({ outputs }) => outputs[0].shape)) {
    const symbols = D.symbolsOf(dim).filter(({ name }) => name !== undefined);
    for (let size = 2; evaluate(dim) < 1 && size <= LARGEST; size *= 2) {
      for (const { key } of symbols) sizes.set(key, Math.max(size, sizes.get(key) ?? 1));
    }
  }
  return (dim) => (typeof dim === "number" ? dim : Math.max(evaluate(dim) || 1, 1));
}

export const sizePlaceholders: OperatorPass = {
  name: "size placeholders",
  run(graph) {
    if (graph.subgraphs.every(({ tensors }) => tensors.every(({ shape }) => isStatic(shape)))) return graph;
    const sizeOf = placeholdersOf(graph);
    const subgraphs = graph.subgraphs.map((subgraph) =>
      mapTensors(subgraph, (tensor) =>
        isStatic(tensor.shape) ? tensor : { ...tensor, placeholder: tensor.shape.map(sizeOf) },
      ),
    );
    return { ...graph, subgraphs };
  },
};
