import type { Definition } from "../layer.js";
import { activationLayers } from "./activations.js";
import { attentionLayers } from "./attention.js";
import { categoricalLayers } from "./categorical.js";
import { cellLayers } from "./cells.js";
import { convolutionLayers } from "./convolution.js";
import { coreLayers } from "./core.js";
import { imageLayers } from "./images.js";
import { mergingLayers } from "./merging.js";
import { normalizationLayers } from "./normalization.js";
import { poolingLayers } from "./pooling.js";
import { recurrentLayers } from "./recurrent.js";
import { reshapingLayers } from "./reshaping.js";
import { textLayers } from "./text.js";
import { wrapperLayers } from "./wrappers.js";

export const layerDefinitions: ReadonlyMap<string, Definition> = new Map(
  Object.entries({
    ...activationLayers,
    ...attentionLayers,
    ...categoricalLayers,
    ...cellLayers,
    ...convolutionLayers,
    ...coreLayers,
    ...imageLayers,
    ...mergingLayers,
    ...normalizationLayers,
    ...poolingLayers,
    ...recurrentLayers,
    ...reshapingLayers,
    ...textLayers,
    ...wrapperLayers,
  }),
);
