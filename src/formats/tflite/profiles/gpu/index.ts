/** LiteRT's GPU accelerator, with no CPU to fall back on. */
import { gatherByComparing, topKByRounds } from "../../../../passes/lowerings/comparing.js";
import { gatherBySlices, scatterByGather } from "../../../../passes/lowerings/constant-indices.js";
import { foldEmptyOperands } from "../../../../passes/lowerings/empty.js";
import { reduceByHalves } from "../../../../passes/lowerings/in-parts.js";
import { keepReducedAxes } from "../../../../passes/lowerings/keep-reduced-axes.js";
import { powByExp } from "../../../../passes/lowerings/powers.js";
import { lowerRank } from "../../../../passes/lowerings/ranks.js";
import { requantizeInFloats } from "../../../../passes/lowerings/requantize.js";
import { holdInInt32 } from "../../../../passes/lowerings/small-integers.js";
import { updateByGather } from "../../../../passes/lowerings/updates.js";
import { cropTransposed, signalsAsImages, volumesAsImages } from "../../../../passes/lowerings/windows.js";
import { matmulAsLinear } from "../../write/lowerings/matmul-as-linear.js";
import { refuseFeatures } from "../../write/lowerings/refuse-features.js";
import { resizeChannelsLast } from "../../write/lowerings/resize-channels-last.js";
import { copyReadOutputs } from "../../write/passes/copy-read-outputs.js";
import { dropUnread } from "../../write/passes/drop-unread.js";
import { fuseActivationsExcept } from "../../write/passes/fuse-activations.js";
import { separateResults } from "../../write/passes/separate-results.js";
import { stateRuntime } from "../../write/passes/state-runtime.js";
import type { Profile } from "../../write/profile.js";
import { skipRounding, spellRoundings } from "../device/half-floats.js";
import { fitInterface } from "../device/interface.js";
import { refuseOtherDTypes, requireFixedSizes } from "../device/lowerings.js";
import { narrowIntegers } from "../device/narrow-integers.js";
import { requireNoObjection } from "../device/objections.js";
import { inFourAxes } from "./in-four-axes.js";
import { gpuObjection } from "./kernels.js";
import { flattenControl } from "./lowerings/control.js";
import { cutLargeLayers } from "./lowerings/large-layers.js";
import { splitLongAxes } from "./lowerings/long-axes.js";
import { lookUpRows } from "./lowerings/lookups.js";
import { awayFromChannels, joinTransposed, poolBySlices, spreadChoices } from "./lowerings/movement.js";
import { addBiasAfter, plainProducts, repeatChannels, splitOddGroups } from "./lowerings/products.js";
import { spellRawWaves } from "./lowerings/raw-angles.js";
import { exactRemainder } from "./lowerings/remainders.js";
import { keepSmallTangents } from "./lowerings/small-tangents.js";
import { gpuOps, MAX_RANK } from "./ops.js";
import { breakChains } from "./passes/break-chains.js";
import { clearLanes } from "./passes/clear-lanes.js";
import { computeConstants } from "./passes/compute-constants.js";
import { placeStoredWeights } from "./passes/place-stored-weights.js";
import { separateOperands } from "./passes/separate-operands.js";
import { shapeOutputs } from "./passes/shape-outputs.js";

const runtime = "LiteRT's GPU accelerator";
const held = ["float32", "int32", "bool"] as const;

export const gpuProfile: Profile = {
  name: runtime,
  header: { identifier: "TFL3", version: 3 },
  fitInterface: fitInterface({ runtime, inputs: held, outputs: held, maxRank: MAX_RANK }),
  ops: gpuOps,
  unrolls: true,
  beforeLowering: [requireFixedSizes(runtime), foldEmptyOperands, spellRawWaves, spellRoundings],
  lowerings: [
    refuseFeatures,
    flattenControl,
    skipRounding,
    holdInInt32,
    matmulAsLinear,
    requantizeInFloats,
    lookUpRows,
    gatherBySlices,
    gatherByComparing,
    scatterByGather,
    updateByGather,
    addBiasAfter,
    volumesAsImages,
    lowerRank,
    refuseOtherDTypes,
    keepReducedAxes,
    reduceByHalves,
    topKByRounds,
    powByExp,
    exactRemainder,
    spreadChoices,
    awayFromChannels,
    joinTransposed,
    plainProducts,
    poolBySlices,
    signalsAsImages,
    splitOddGroups,
    repeatChannels,
    cropTransposed,
    resizeChannelsLast,
    cutLargeLayers,
  ],
  afterLowering: [keepSmallTangents, splitLongAxes, inFourAxes],
  passes: [
    narrowIntegers(runtime),
    placeStoredWeights,
    dropUnread,
    separateResults,
    copyReadOutputs,
    // With an activation, TRANSPOSE_CONV has a version that the accelerator turns down.
    fuseActivationsExcept("TRANSPOSE_CONV"),
    clearLanes,
    computeConstants,
    separateOperands,
    breakChains,
    shapeOutputs,
  ],
  metadata: "all",
  closingPasses: [requireNoObjection(runtime, gpuObjection), stateRuntime],
};
