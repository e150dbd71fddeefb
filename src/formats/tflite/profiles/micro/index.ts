/** TFLite Micro, the interpreter for microcontrollers. Flash is small, so loops stay loops. */

import { unrollShort } from "../../../../passes/loops/unroll.js";
import { topKByRounds } from "../../../../passes/lowerings/comparing.js";
import { gatherAsSlice, scatterByGather } from "../../../../passes/lowerings/constant-indices.js";
import { foldEmptyOperands } from "../../../../passes/lowerings/empty.js";
import { joinInGroups, reduceByHalves, tileByBroadcast } from "../../../../passes/lowerings/in-parts.js";
import { moveIntegersAsFloats, selectByArithmetic } from "../../../../passes/lowerings/integers.js";
import { powByExp, powOfInfinityByExp } from "../../../../passes/lowerings/powers.js";
import { lowerRank } from "../../../../passes/lowerings/ranks.js";
import { requantizeInFloats } from "../../../../passes/lowerings/requantize.js";
import { holdInInt32 } from "../../../../passes/lowerings/small-integers.js";
import { countInInt32, stackInBlocks } from "../../../../passes/lowerings/stacking.js";
import { cropTransposed, signalsAsImages, volumesAsImages } from "../../../../passes/lowerings/windows.js";
import { allOperators } from "../../operators/graph.js";
import { builtinExtremes } from "../../write/extremes.js";
import { withIntegers } from "../../write/integers/index.js";
import { matmulAsLinear } from "../../write/lowerings/matmul-as-linear.js";
import { refuseFeatures } from "../../write/lowerings/refuse-features.js";
import { resizeChannelsLast } from "../../write/lowerings/resize-channels-last.js";
import { boundRoundings } from "../../write/passes/bound-roundings.js";
import { dropUnread } from "../../write/passes/drop-unread.js";
import { fuseActivations } from "../../write/passes/fuse-activations.js";
import { pinViews } from "../../write/passes/pin-views.js";
import { separateResults } from "../../write/passes/separate-results.js";
import { shareScales } from "../../write/passes/share-scales.js";
import { splitLongSums } from "../../write/passes/split-long-sums.js";
import { stateRuntime } from "../../write/passes/state-runtime.js";
import type { Profile } from "../../write/profile.js";
import { skipRounding, spellRoundings } from "../device/half-floats.js";
import { fitInterface } from "../device/interface.js";
import { refuseOtherDTypes, requireFixedSizes, widenAtBorders } from "../device/lowerings.js";
import { narrowIntegers } from "../device/narrow-integers.js";
import { requireNoObjection } from "../device/objections.js";
import { estimateArena } from "./arena.js";
import { microKernels, microTraits } from "./integers.js";
import { methodFor, microObjection } from "./kernels.js";
import { MOST_JOINED, microOps } from "./ops.js";
import { readBytes } from "./read-bytes.js";
import { sliceWideRows } from "./slice-wide-rows.js";

const runtime = "TFLite Micro";
const outputs = ["float32", "int32", "int16", "int8", "bool"] as const;

const inFloats = (allowExtremes: boolean): Profile => ({
  name: runtime,
  header: { identifier: "TFL3", version: 3 },
  fitInterface: fitInterface({ runtime, inputs: [...outputs, "uint8"], outputs, maxRank: Infinity }),
  ops: microOps,
  beforeLowering: [requireFixedSizes(runtime), foldEmptyOperands, spellRoundings],
  lowerings: [
    refuseFeatures,
    skipRounding,
    holdInInt32,
    refuseOtherDTypes,
    widenAtBorders,
    unrollShort(1),
    stackInBlocks,
    countInInt32,
    matmulAsLinear,
    requantizeInFloats,
    gatherAsSlice,
    scatterByGather,
    joinInGroups(MOST_JOINED),
    tileByBroadcast,
    volumesAsImages,
    lowerRank,
    selectByArithmetic,
    moveIntegersAsFloats,
    reduceByHalves,
    topKByRounds,
    ...(allowExtremes ? [powOfInfinityByExp] : []),
    powByExp,
    signalsAsImages,
    cropTransposed,
    resizeChannelsLast,
  ],
  extremes: builtinExtremes,
  addsInTurn: true,
  passes: [
    narrowIntegers(runtime),
    sliceWideRows,
    shareScales,
    splitLongSums,
    boundRoundings,
    dropUnread,
    separateResults,
    readBytes,
    fuseActivations,
    // Micro does not need it, but its files are verified and measured in LiteRT.
    pinViews,
  ],
  metadata: "starts",
  closingPasses: [requireNoObjection(runtime, microObjection), stateRuntime],
  firmwareNeeds: (graph) => ({
    register: [...new Set(allOperators(graph).map(({ name }) => methodFor(name)))].sort(),
    arenaBytes: estimateArena(graph),
  }),
});

export const microProfile = (allowExtremes = false): Profile =>
  withIntegers(inFloats(allowExtremes), microKernels, microTraits);
