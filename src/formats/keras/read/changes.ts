/** What changed among the releases of Keras 2, by their source. The changes of Keras 3 stand with their layers. */
import type { Change } from "./version.js";

export const CHANGES = {
  timeDistributedPassesMasks: {
    tensorflow: [1, 10],
    standalone: [2, 2, 0],
    effect: "shares masks with the layer inside it",
  },
  timeDistributedPassesMasksInFixedBatches: {
    tensorflow: [1, 14],
    effect: "passes its mask to the layer inside it at a fixed batch size too",
  },
  timeDistributedTakesMasksInFixedBatches: {
    tensorflow: [2, 2],
    effect: "takes the mask of the layer inside it at a fixed batch size too",
  },
  stackedStatesInOrder: {
    tensorflow: [1, 11],
    standalone: [2, 2, 3],
    effect: "lists the states of its first cell first",
  },
  maskedStepsRepeatOutput: {
    tensorflow: [1, 13],
    standalone: [2, 2, 5],
    effect: "repeats its last output at a masked step, and not its first state",
  },
  bidirectionalZeroesMaskedSteps: { tensorflow: [1, 13], effect: "gives zeros at masked steps" },
  frozenNormalizationInfers: { tensorflow: [2, 0], effect: "uses its saved statistics when it is not trainable" },
  softmaxHeedsMask: { tensorflow: [2, 4], effect: "leaves masked entries out" },
  reluKeepsMask: { tensorflow: [2, 5], standalone: [2, 0], effect: "passes its input's mask on" },
  randomCropCropsFirst: { tensorflow: [2, 7], effect: "crops before it resizes" },
  attentionHeedsInputMasks: { tensorflow: [2, 10], effect: "uses the masks of its inputs" },
  fusedNormalizationKeepsEpsilon: { tensorflow: [2, 12], effect: "keeps an epsilon below 1.001e-5" },
  normalizationHeedsMask: { tensorflow: [2, 12], effect: "leaves masked steps out of a batch's statistics" },
} as const satisfies Record<string, Change>;
