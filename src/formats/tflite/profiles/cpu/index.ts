/** LiteRT on a CPU: its builtin kernels, and XNNPACK, the delegate that it applies by default. */

import { shareHashes } from "../../../../passes/features/share-hashes.js";
import { unrollShort } from "../../../../passes/loops/unroll.js";
import { activateImages } from "../../../../passes/lowerings/activate-images.js";
import { gatherAsSlice } from "../../../../passes/lowerings/constant-indices.js";
import { lowerDivision } from "../../../../passes/lowerings/division.js";
import { foldEmptyOperands } from "../../../../passes/lowerings/empty.js";
import { guardUnsuitedLoops } from "../../../../passes/lowerings/guard-loop.js";
import { padMaximaWithZeros } from "../../../../passes/lowerings/pad-maxima.js";
import { lowerRank } from "../../../../passes/lowerings/ranks.js";
import { requantizeInFloats } from "../../../../passes/lowerings/requantize.js";
import { countInInt32, stackInBlocks } from "../../../../passes/lowerings/stacking.js";
import { cropTransposed, signalsAsImages } from "../../../../passes/lowerings/windows.js";
import type { WriteOptions } from "../../../format.js";
import { withIntegers } from "../../write/integers/index.js";
import { matmulAsLinear } from "../../write/lowerings/matmul-as-linear.js";
import { refuseFeatures } from "../../write/lowerings/refuse-features.js";
import { resizeChannelsLast } from "../../write/lowerings/resize-channels-last.js";
import { boundBuiltinRoundings, boundRoundings } from "../../write/passes/bound-roundings.js";
import { dropUnread } from "../../write/passes/drop-unread.js";
import { fuseActivations } from "../../write/passes/fuse-activations.js";
import { pinViews } from "../../write/passes/pin-views.js";
import { separateResults } from "../../write/passes/separate-results.js";
import { shareScales } from "../../write/passes/share-scales.js";
import { splitLongSums } from "../../write/passes/split-long-sums.js";
import { stateRuntime } from "../../write/passes/state-runtime.js";
import type { Profile } from "../../write/profile.js";
import { extremesInEither, extremesInXnnpack } from "./extremes.js";
import { fragileInLiteRt } from "./fragile.js";
import { cpuKernels, cpuTraits } from "./integers.js";
import { clampHotIndices } from "./lowerings/clamp-hot-indices.js";
import { emptySliceAsZeros } from "./lowerings/empty-slices.js";
import { guardEmptyReductions } from "./lowerings/guard-empty-reductions.js";
import { padEmpties } from "./lowerings/pad-empties.js";
import { repeatByConcat } from "./lowerings/repeat-by-concat.js";
import { guardRoots } from "./lowerings/roots.js";
import { scatterRows } from "./lowerings/scatter.js";
import { suppressByRank } from "./lowerings/suppress.js";
import { lowerUint64 } from "./lowerings/unsigned.js";
import { cpuOps } from "./ops.js";
import { alignRanks } from "./passes/align-ranks.js";
import { boundLogits, boundLogitsOfGates } from "./passes/bound-logits.js";
import { copyLateOutputs } from "./passes/copy-late-outputs.js";
import { deferBranches, markGrowingLoops } from "./passes/dynamic-subgraphs.js";
import { halveBiases } from "./passes/halve-biases.js";
import { isolateCopies } from "./passes/isolate-copies.js";
import { isolateFunctions, isolateRawFunctions } from "./passes/isolate-functions.js";
import { isolateReductions } from "./passes/isolate-reductions.js";
import { isolateSums } from "./passes/isolate-sums.js";
import { isolateZeros } from "./passes/isolate-zeros.js";
import { pinBoundedWindows } from "./passes/pin-bounded-windows.js";
import { outgrowsOperandUnlessEmpty, pinBroadcastOperands } from "./passes/pin-broadcast-operands.js";
import { pinLongChains } from "./passes/pin-long-chains.js";
import { pinSquaredTransposes } from "./passes/pin-squared-transposes.js";

type Guards = Pick<WriteOptions, "allowExtremes" | "allowEmpty">;

const inFloats = ({ allowExtremes, allowEmpty = false }: Guards): Profile => ({
  name: "TFLite",
  header: { identifier: "TFL3", version: 3 },
  ops: cpuOps,
  beforeLowering: [shareHashes("integers"), foldEmptyOperands, guardEmptyReductions],
  lowerings: [
    refuseFeatures,
    unrollShort(8),
    stackInBlocks,
    countInInt32,
    matmulAsLinear,
    requantizeInFloats,
    lowerUint64,
    gatherAsSlice,
    lowerRank,
    lowerDivision,
    scatterRows,
    repeatByConcat,
    suppressByRank,
    clampHotIndices,
    emptySliceAsZeros,
    guardRoots,
    signalsAsImages,
    cropTransposed,
    padMaximaWithZeros,
    resizeChannelsLast,
  ],
  extremes: allowExtremes ? extremesInEither : extremesInXnnpack,
  addsInTurn: true,
  fragile: fragileInLiteRt,
  assumesElements: outgrowsOperandUnlessEmpty,
  afterLowering: [activateImages, padEmpties, guardUnsuitedLoops],
  passes: [
    shareScales,
    splitLongSums,
    allowExtremes || allowEmpty ? boundRoundings : boundBuiltinRoundings,
    dropUnread,
    separateResults,
    copyLateOutputs,
    fuseActivations,
    halveBiases,
    deferBranches,
    markGrowingLoops,
    isolateSums,
    isolateReductions,
    allowExtremes ? isolateFunctions : isolateRawFunctions,
    allowExtremes ? boundLogits : boundLogitsOfGates,
    isolateZeros,
    pinBroadcastOperands(allowEmpty),
    alignRanks,
    isolateCopies,
    // These look at which tensors have one reader, so no operator may be added after them.
    pinViews,
    pinBoundedWindows,
    pinSquaredTransposes,
    pinLongChains,
  ],
  metadata: "all",
  closingPasses: [stateRuntime],
});

/** With `allowExtremes`, it guards each kernel that is wrong for huge values, and not only where the model shows that it may get them. */
export const cpuProfile = (guards: Guards = {}): Profile => withIntegers(inFloats(guards), cpuKernels, cpuTraits);
