import type { Source } from "../format.js";
import { countOps, type OpCount } from "../op-counts.js";
import { nameOf } from "./read/operators.js";
import { decodeModel } from "./schema/decode.js";

/** The operators of all subgraphs of a TFLite or Circle file, whether or not the reader takes them. */
export function countOperators({ folder, file: name }: Source): OpCount[] {
  const { subgraphs, operatorCodes } = decodeModel({
    name,
    size: folder.size(name),
    read: (offset, length) => folder.read(name, offset, length),
  });
  const operators = subgraphs.flatMap((subgraph) => subgraph.operators);
  return countOps(operators.map(({ opcodeIndex }) => nameOf(operatorCodes[opcodeIndex])));
}
