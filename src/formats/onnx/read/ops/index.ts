import type { Translator, Translators } from "../node.js";
import { attentionOps } from "./attention.js";
import { convolutionOps } from "./convolution.js";
import { elementwiseOps } from "./elementwise.js";
import { indexingOps } from "./indexing.js";
import { loopOps } from "./loops.js";
import { matrixOps } from "./matrices.js";
import { fusedAttentionOps } from "./microsoft/attention.js";
import { fusionOps } from "./microsoft/fusions.js";
import { fusedQuantizedOps } from "./microsoft/quantization.js";
import { mlOps } from "./ml.js";
import { normalizationOps } from "./normalization.js";
import { FORMULAS, inFloat32 } from "./precision.js";
import { quantizationOps } from "./quantization.js";
import { randomOps } from "./random.js";
import { recurrentOps } from "./recurrent.js";
import { reductionOps } from "./reductions.js";
import { reshapingOps } from "./reshaping.js";
import { resizeOps } from "./resize.js";
import { samplingOps } from "./sampling.js";
import { selectionOps } from "./selection.js";
import { sequenceOps } from "./sequences.js";
import { signalOps } from "./signal.js";
import { slicingOps } from "./slicing.js";
import { stateSpaceOps } from "./state-space.js";
import { textOps } from "./text.js";

const prefixed = (domain: string, ops: Translators) =>
  Object.fromEntries(Object.entries(ops).map(([op, translate]) => [`${domain}.${op}`, translate]));

/** By op type, with the domain in front unless it is the default one. If is read in ../branches.ts. */
export const translators: ReadonlyMap<string, Translator> = new Map(
  Object.entries({
    ...attentionOps,
    ...convolutionOps,
    ...elementwiseOps,
    ...indexingOps,
    ...loopOps,
    ...textOps,
    ...prefixed("ai.onnx.ml", mlOps),
    ...prefixed("com.microsoft", { ...fusionOps, ...fusedAttentionOps, ...fusedQuantizedOps }),
    ...matrixOps,
    ...normalizationOps,
    ...quantizationOps,
    ...randomOps,
    ...recurrentOps,
    ...reductionOps,
    ...reshapingOps,
    ...resizeOps,
    ...samplingOps,
    ...selectionOps,
    ...sequenceOps,
    ...signalOps,
    ...slicingOps,
    ...stateSpaceOps,
  }).map(([op, translate]) => [op, FORMULAS.has(op) ? inFloat32(translate) : translate]),
);
