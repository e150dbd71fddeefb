/** Circle is a profile of the TFLite writer, for the `onert` runtime and for luci, the library behind ONE's tools. */

import type { ExtremeKernels } from "../../passes/extremes/guard.js";
import { unrollShort } from "../../passes/loops/unroll.js";
import { scatterByGather } from "../../passes/lowerings/constant-indices.js";
import { lowerDivision } from "../../passes/lowerings/division.js";
import { foldEmptyOperands } from "../../passes/lowerings/empty.js";
import { guardLoop } from "../../passes/lowerings/guard-loop.js";
import { selectByArithmetic } from "../../passes/lowerings/integers.js";
import { keepReducedAxes } from "../../passes/lowerings/keep-reduced-axes.js";
import { lowerRank } from "../../passes/lowerings/ranks.js";
import { requantizeInFloats } from "../../passes/lowerings/requantize.js";
import { stackInBlocks } from "../../passes/lowerings/stacking.js";
import { updateByGather } from "../../passes/lowerings/updates.js";
import { isDepthwise, signalsAsImages, splitGroups } from "../../passes/lowerings/windows.js";
import type { Target } from "../format.js";
import { builtinExtremes } from "../tflite/write/extremes.js";
import { withIntegers } from "../tflite/write/integers/index.js";
import { matmulAsLinear } from "../tflite/write/lowerings/matmul-as-linear.js";
import { refuseFeatures } from "../tflite/write/lowerings/refuse-features.js";
import { boundRoundings } from "../tflite/write/passes/bound-roundings.js";
import { copyReadOutputs } from "../tflite/write/passes/copy-read-outputs.js";
import { dropUnread } from "../tflite/write/passes/drop-unread.js";
import { fuseActivations } from "../tflite/write/passes/fuse-activations.js";
import { separateResults } from "../tflite/write/passes/separate-results.js";
import { shareScales } from "../tflite/write/passes/share-scales.js";
import { splitLongSums } from "../tflite/write/passes/split-long-sums.js";
import { type Profile, targetOf } from "../tflite/write/profile.js";
import { circleKernels, circleTraits } from "./integers.js";
import { refuseOtherDTypes, requireHeldInterface } from "./lowerings/dtypes.js";
import { padEmptiedAxes } from "./lowerings/emptied-axes.js";
import { countEmptiedMeans } from "./lowerings/emptied-means.js";
import { refuseDynamicSizes, requireFixedSizes } from "./lowerings/fixed-sizes.js";
import { int64InHalves } from "./lowerings/integers.js";
import { lengthenSlicedAxes } from "./lowerings/slice-past-end.js";
import { circleOps } from "./ops.js";
import { computeUnsigned } from "./passes/compute-unsigned.js";
import { copyConstantFactors } from "./passes/copy-constant-factors.js";
import { copyRegionOperands } from "./passes/copy-region-operands.js";
import { feedBranches } from "./passes/feed-branches.js";
import { refuseComputedShapes } from "./passes/refuse-computed-shapes.js";
import { spreadOperands } from "./passes/spread-operands.js";
import { unshareConstants } from "./passes/unshare-constants.js";

const extremes: ExtremeKernels = {
  ...builtinExtremes,
  losesNaN: (node) => builtinExtremes.losesNaN(node) || (node.op === "conv" && isDepthwise(node)),
};

const inFloats: Profile = {
  name: "Circle",
  header: { identifier: "CIR0", version: 0 },
  metadata: "texts",
  ops: circleOps,
  beforeLowering: [requireFixedSizes, foldEmptyOperands, countEmptiedMeans, padEmptiedAxes, lengthenSlicedAxes],
  lowerings: [
    refuseFeatures,
    refuseDynamicSizes,
    refuseOtherDTypes,
    unrollShort(1),
    stackInBlocks,
    guardLoop,
    matmulAsLinear,
    requantizeInFloats,
    updateByGather,
    scatterByGather,
    lowerRank,
    keepReducedAxes,
    lowerDivision,
    selectByArithmetic,
    int64InHalves,
    signalsAsImages,
    splitGroups,
  ],
  extremes,
  addsInTurn: true,
  afterLowering: [requireHeldInterface],
  passes: [
    shareScales,
    splitLongSums,
    boundRoundings,
    computeUnsigned,
    dropUnread,
    copyConstantFactors,
    spreadOperands,
    copyRegionOperands,
    feedBranches,
    unshareConstants,
    separateResults,
    copyReadOutputs,
    refuseComputedShapes,
    fuseActivations,
  ],
};

export const circleProfile = withIntegers(inFloats, circleKernels, circleTraits);

export const circleTarget: Target = {
  ...targetOf(circleProfile),
  notes: (bytes) =>
    bytes < 2 ** 31 ? [] : ["Past 2 GB the weights stand behind the FlatBuffer. onert 0.1.0 cannot load such a file."],
};
