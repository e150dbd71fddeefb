/**
 * Refuses sizes that do not fit 32 bits. The file holds each size in an int32, and kernels count a result's elements
 * in one. A dynamic size counts with its placeholder.
 */
import { refuse } from "../../../../graph/errors.js";
import { countOf } from "../../../../graph/tensor.js";
import type { OperatorPass, OperatorTensor } from "../../operators/graph.js";

const HIGHEST = 2 ** 31 - 1;

function isTooLarge({ shape, placeholder, data }: OperatorTensor): boolean {
  const sizes = placeholder ?? shape.map(Number);
  return sizes.some((size) => size > HIGHEST) || (!data && countOf(sizes) > HIGHEST);
}

export const limitSizes: OperatorPass = {
  name: "limit sizes",
  run(graph) {
    const tensor = graph.subgraphs.flatMap(({ tensors }) => tensors).find(isTooLarge);
    if (!tensor) return graph;
    return refuse(
      `"${tensor.name}" has the shape [${tensor.shape.join(", ")}], and the format holds no tensor of more than ${HIGHEST} elements`,
      "Give smaller sizes with --dim or --shape",
    );
  },
};
