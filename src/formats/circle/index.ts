import { lowerDivision } from "../../passes/limits/division.js";
import { foldEmptyReductions } from "../../passes/limits/empty.js";
import { selectByArithmetic, int64InHalves } from "../../passes/limits/integers.js";
import { updateByGather } from "../../passes/limits/updates.js";
import { keepReducedAxes, lowerRank } from "../../passes/limits/ranks.js";
import { stackInBlocks } from "../../passes/limits/stacking.js";
import { signalsAsImages, splitGroups } from "../../passes/limits/windows.js";
import type { Target } from "../format.js";
import { FileWriter, type Profile } from "../tflite/write/file.js";
import { matmulAsLinear } from "../tflite/write/ops/products.js";
import { refuseDynamicSizes, requireFixedSizes } from "./fixed-sizes.js";
import { circleOps } from "./ops.js";

const profile: Profile = { identifier: "CIR0", version: 0, ops: circleOps };

export const circleTarget: Target = {
  capabilities: () => ({
    name: "Circle",
    ops: profile.ops,
    layout: "channels_last",
    beforeLowering: [requireFixedSizes, foldEmptyReductions],
    lowerings: [refuseDynamicSizes, stackInBlocks, matmulAsLinear, updateByGather, lowerRank, keepReducedAxes, lowerDivision, selectByArithmetic, int64InHalves, signalsAsImages, splitGroups],
  }),
  write: (model, path) => [{ path, chunks: FileWriter.write(model, profile) }],
};
