/** What can be said of the operators of a TFLite or Circle file, in all its subgraphs, whether or not the reader takes them. */
import type { Blocker } from "../../graph/errors.js";
import type { Source } from "../format.js";
import { countOps, type OpCount } from "../op-counts.js";
import { decodeOperatorGraph } from "./operators/decode.js";
import { allOperators, labelOf, type OperatorGraph } from "./operators/graph.js";
import { objectionsTo } from "./profiles/device/objections.js";
import { ethosObjection } from "./profiles/ethos-u/kernels.js";
import { gpuObjection } from "./profiles/gpu/kernels.js";
import { microObjection } from "./profiles/micro/kernels.js";
import { decodeModel } from "./schema/decode.js";

export function operatorGraphIn({ folder, file: name }: Source): OperatorGraph {
  const read = (offset: number, length: number) => folder.read(name, offset, length);
  return decodeOperatorGraph(decodeModel({ name, size: folder.size(name), read }));
}

export const countOperators = (source: Source): OpCount[] =>
  countOps(allOperators(operatorGraphIn(source)).map(labelOf));

export const objectionsOfGpu = (source: Source): Blocker[] => objectionsTo(operatorGraphIn(source), gpuObjection);

export const objectionsOfMicro = (source: Source): Blocker[] => objectionsTo(operatorGraphIn(source), microObjection);

export const objectionsOfEthos = (source: Source): Blocker[] => objectionsTo(operatorGraphIn(source), ethosObjection);
