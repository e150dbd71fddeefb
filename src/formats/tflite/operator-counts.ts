import type { Source } from "../format.js";
import { countOps, type OpCount } from "../op-counts.js";
import { decodeOperatorGraph } from "./operators/decode.js";
import { allOperators, labelOf } from "./operators/graph.js";
import { decodeModel } from "./schema/decode.js";

/** The operators of all subgraphs of a TFLite or Circle file, whether or not the reader takes them. */
export function countOperators({ folder, file: name }: Source): OpCount[] {
  const file = decodeModel({
    name,
    size: folder.size(name),
    read: (offset, length) => folder.read(name, offset, length),
  });
  return countOps(allOperators(decodeOperatorGraph(file)).map(labelOf));
}
