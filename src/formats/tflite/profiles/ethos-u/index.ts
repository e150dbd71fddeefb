/** Arm's Ethos-U: integers of 8 and 16 bits at fixed sizes, with no loops. Vela compiles the file for it. */
import { gatherBySlices } from "../../../../passes/lowerings/constant-indices.js";
import { foldEmptyOperands } from "../../../../passes/lowerings/empty.js";
import { tileByBroadcast } from "../../../../passes/lowerings/in-parts.js";
import { lowerRank } from "../../../../passes/lowerings/ranks.js";
import { cropTransposed, signalsAsImages, volumesAsImages } from "../../../../passes/lowerings/windows.js";
import { withIntegers } from "../../write/integers/index.js";
import { matmulAsLinear } from "../../write/lowerings/matmul-as-linear.js";
import { refuseFeatures } from "../../write/lowerings/refuse-features.js";
import { resizeChannelsLast } from "../../write/lowerings/resize-channels-last.js";
import { dropUnread } from "../../write/passes/drop-unread.js";
import { separateResults } from "../../write/passes/separate-results.js";
import { stateRuntime } from "../../write/passes/state-runtime.js";
import type { Profile } from "../../write/profile.js";
import { skipRounding, spellRoundings } from "../device/half-floats.js";
import { fitInterface } from "../device/interface.js";
import { requireFixedSizes } from "../device/lowerings.js";
import { narrowIntegers } from "../device/narrow-integers.js";
import { requireNoObjection } from "../device/objections.js";
import { ethosKernels, ethosTraits } from "./integers.js";
import { ethosObjection } from "./kernels.js";
import { restateForNpu } from "./lowerings.js";
import { ethosOps } from "./ops.js";

const runtime = "Ethos-U";
const inputs = ["float32", "int16", "int8", "uint8"] as const;

const inFloats: Profile = {
  name: runtime,
  header: { identifier: "TFL3", version: 3 },
  fitInterface: fitInterface({ runtime, inputs, outputs: [...inputs, "int32"], maxRank: Infinity }),
  ops: ethosOps,
  unrolls: true,
  beforeLowering: [requireFixedSizes(runtime), foldEmptyOperands, spellRoundings],
  lowerings: [
    refuseFeatures,
    skipRounding,
    matmulAsLinear,
    gatherBySlices,
    tileByBroadcast,
    volumesAsImages,
    lowerRank,
    signalsAsImages,
    cropTransposed,
    resizeChannelsLast,
    restateForNpu,
  ],
  passes: [narrowIntegers(runtime), dropUnread, separateResults],
  metadata: "starts",
  closingPasses: [requireNoObjection(runtime, ethosObjection), stateRuntime],
};

export const ethosProfile = withIntegers(inFloats, ethosKernels, ethosTraits);
