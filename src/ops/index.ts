import type { Call, OpName } from "../graph/graph.js";
import { activationOps } from "./activations.js";
import { arithmeticOps } from "./arithmetic.js";
import { blockOps } from "./blocks.js";
import { controlOps } from "./control.js";
import { convolutionOps } from "./convolution.js";
import type { Definition, Family } from "./definition.js";
import { detectionOps } from "./detection.js";
import { erfcOps } from "./erfc.js";
import { featureOps } from "./features/index.js";
import { indexingOps } from "./indexing.js";
import { listOps } from "./lists.js";
import { logicOps } from "./logic.js";
import { mathOps } from "./math.js";
import { normalizationOps } from "./normalization.js";
import { poolingOps } from "./pooling.js";
import { productOps } from "./products.js";
import { quantizationOps } from "./quantization.js";
import { recurrentOps } from "./recurrent.js";
import { reductionOps } from "./reductions.js";
import { resamplingOps } from "./resampling.js";
import { reshapingOps } from "./reshaping.js";
import { slicingOps } from "./slicing.js";

export const OPS: Family<OpName> = {
  ...mathOps,
  ...erfcOps,
  ...activationOps,
  ...arithmeticOps,
  ...logicOps,
  ...reshapingOps,
  ...slicingOps,
  ...indexingOps,
  ...reductionOps,
  ...detectionOps,
  ...productOps,
  ...convolutionOps,
  ...poolingOps,
  ...normalizationOps,
  ...resamplingOps,
  ...blockOps,
  ...quantizationOps,
  ...recurrentOps,
  ...controlOps,
  ...listOps,
  ...featureOps,
};

/** The definition to use with this call's own attributes. */
export function definitionOf(call: Pick<Call, "op">): Definition<Call["attrs"]> {
  return OPS[call.op] as Definition<Call["attrs"]>;
}
