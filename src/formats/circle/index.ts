import { whileOperands } from "../../ops/control.js";
import type { Lowering } from "../../passes/capabilities.js";
import { lowerDivision } from "../../passes/lowerings/division.js";
import { foldEmptyReductions } from "../../passes/lowerings/empty.js";
import { int64InHalves, selectByArithmetic } from "../../passes/lowerings/integers.js";
import { keepReducedAxes, lowerRank } from "../../passes/lowerings/ranks.js";
import { requantizeInFloats } from "../../passes/lowerings/requantize.js";
import { stackInBlocks } from "../../passes/lowerings/stacking.js";
import { updateByGather } from "../../passes/lowerings/updates.js";
import { signalsAsImages, splitGroups } from "../../passes/lowerings/windows.js";
import type { Target } from "../format.js";
import { refuseFeatures } from "../tflite/write/features.js";
import { FileWriter, type Profile } from "../tflite/write/file.js";
import { matmulAsLinear } from "../tflite/write/ops/products.js";
import { refuseDynamicSizes, requireFixedSizes } from "./fixed-sizes.js";
import { circleOps, refuseOtherDTypes } from "./ops.js";

const profile: Profile = { identifier: "CIR0", version: 0, ops: circleOps, runtime: "onert" };

/** After a WHILE that runs no iteration, `onert` fails the next call. So an IF makes the first test. */
const guardLoop: Lowering = (b, call) => {
  if (call.op !== "while" || call.inputs[0].constant) return undefined;
  const { condition, initial } = whileOperands(call.inputs, call.attrs);
  return b.if(
    condition,
    () => b.copy({ ...call, inputs: call.inputs.with(0, b.scalar(true, "bool")) }),
    () => initial,
  );
};

export const circleTarget: Target = {
  capabilities: () => ({
    name: "Circle",
    ops: profile.ops,
    layout: "channels_last",
    beforeLowering: [requireFixedSizes, foldEmptyReductions],
    lowerings: [
      refuseFeatures,
      refuseDynamicSizes,
      refuseOtherDTypes,
      stackInBlocks,
      guardLoop,
      matmulAsLinear,
      requantizeInFloats,
      updateByGather,
      lowerRank,
      keepReducedAxes,
      lowerDivision,
      selectByArithmetic,
      int64InHalves,
      signalsAsImages,
      splitGroups,
    ],
  }),
  write: (model, path) => FileWriter.write(model, path, profile),
  notes: (bytes) =>
    bytes < 2 ** 31 ? [] : ["Past 2 GB the weights stand behind the FlatBuffer. onert 0.1.0 cannot load such a file."],
};
