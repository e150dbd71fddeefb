import { shareHashes } from "../../../passes/features/share-hashes.js";
import { lowerDivision } from "../../../passes/lowerings/division.js";
import { foldEmptyReductions, guardEmptyReductions } from "../../../passes/lowerings/empty.js";
import { lowerRank } from "../../../passes/lowerings/ranks.js";
import { requantizeInFloats } from "../../../passes/lowerings/requantize.js";
import { scatterRows } from "../../../passes/lowerings/scatter.js";
import { stackInBlocks } from "../../../passes/lowerings/stacking.js";
import { lowerUint64 } from "../../../passes/lowerings/unsigned.js";
import { cropTransposed, padMaximaWithZeros, signalsAsImages } from "../../../passes/lowerings/windows.js";
import type { Target } from "../../format.js";
import { refuseFeatures } from "./features.js";
import { FileWriter, type Profile } from "./file.js";
import { controlOps } from "./ops/control.js";
import { elementwiseOps } from "./ops/elementwise.js";
import { imageOps } from "./ops/images.js";
import { indexingOps } from "./ops/indexing.js";
import { matmulAsLinear, productOps } from "./ops/products.js";
import { reductionOps } from "./ops/reductions.js";
import { shapeOps } from "./ops/shapes.js";
import type { OpTable } from "./table.js";

export const tfliteOps = {
  ...elementwiseOps,
  ...shapeOps,
  ...indexingOps,
  ...reductionOps,
  ...productOps,
  ...imageOps,
  ...controlOps,
} satisfies OpTable;

const profile: Profile = { identifier: "TFL3", version: 3, ops: tfliteOps, runtime: "litert" };

export const tfliteTarget: Target = {
  capabilities: () => ({
    name: "TFLite",
    ops: profile.ops,
    layout: "channels_last",
    beforeLowering: [shareHashes("integers"), foldEmptyReductions, guardEmptyReductions],
    lowerings: [
      refuseFeatures,
      stackInBlocks,
      matmulAsLinear,
      requantizeInFloats,
      lowerUint64,
      lowerRank,
      lowerDivision,
      scatterRows,
      signalsAsImages,
      cropTransposed,
      padMaximaWithZeros,
    ],
  }),
  write: (model, path) => FileWriter.write(model, path, profile),
};
