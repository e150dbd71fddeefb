import { refuse, UsageError } from "../../../graph/errors.js";
import type { Graph, Model } from "../../../graph/graph.js";
import { foldEmptyOperands } from "../../../passes/lowerings/empty.js";
import { pairFakeRoundings } from "../../../passes/quantization/fake.js";
import type { Target, WriteOptions } from "../../format.js";
import { Fragments } from "../../fragments.js";
import { isText } from "../../metadata.js";
import { refuseLongAxes } from "../../size-limits.js";
import { centerNorms } from "./center-norms.js";
import { controlOps, sequenceOps } from "./control.js";
import { elementwiseOps } from "./elementwise.js";
import { since } from "./entries.js";
import { featureLowering, featureOps, featureSharing } from "./features.js";
import { extremesInOnnxRuntime, fragileInOnnxRuntime } from "./fragile.js";
import { GraphWriter, ModelWriter, type OnnxCapabilities } from "./graph-writer.js";
import { imageOps } from "./images.js";
import { onnxIntegers } from "./integers.js";
import { broadcastBatches, computeAsSigned, extremeByTopK, gatherSingleStrings, refuseNewRandom } from "./lowerings.js";
import { misreadsZero, movementOps } from "./movement.js";
import { asDeclared } from "./protos.js";
import { gatherLevels, quantizationOps } from "./quantization.js";
import { DYNAMIC_LSTM, packValidSteps, recurrentOps } from "./recurrent.js";
import { reductionOps } from "./reductions.js";
import { serialize } from "./serialize.js";
import { keepSignedZeros } from "./signed-zeros.js";
import { spellSigmoids } from "./spell-sigmoids.js";
import { splitLongSums } from "./split-long-sums.js";
import { forTensorRt } from "./tensorrt.js";
import { hasText, TEXT_OPSET, textLowering, textOps } from "./text.js";
import { cancelUnitAxes } from "./unit-axes.js";

export const OPSETS = { oldest: 11, quantizing: 13, default: 18, newest: 25 };

function opsetOf({ opset = OPSETS.default }: WriteOptions): number {
  if (Number.isInteger(opset) && opset >= OPSETS.oldest && opset <= OPSETS.newest) return opset;
  throw new UsageError(`The opset has to be from ${OPSETS.oldest} to ${OPSETS.newest}, not ${opset}`);
}

function capabilities(options: WriteOptions, graph?: Graph): OnnxCapabilities {
  if (options.quantize && opsetOf(options) < OPSETS.quantizing) {
    throw new UsageError(`--quantize needs opset ${OPSETS.quantizing} or newer, which has a scale for each channel`);
  }
  const stock = stockCapabilities(options, graph);
  return options.device === "tensorrt" ? forTensorRt(stock, opsetOf(options), options) : stock;
}

function stockCapabilities(options: WriteOptions, graph?: Graph): OnnxCapabilities {
  const opset = opsetOf(options);
  return {
    name: `ONNX opset ${opset}`,
    layout: "channels_first",
    stacksStates: true,
    ops: {
      ...elementwiseOps(opset),
      ...movementOps(opset, options.allowEmpty),
      ...reductionOps(opset),
      ...imageOps(opset),
      ...quantizationOps(opset, graph),
      ...recurrentOps,
      ...controlOps,
      ...since(14, opset, sequenceOps),
      ...featureOps(options),
      ...textOps(opset, options),
    },
    integers: onnxIntegers,
    extremes: extremesInOnnxRuntime,
    addsInTurn: true,
    fragile: fragileInOnnxRuntime,
    assumesElements: (node) => misreadsZero(node, opset),
    beforeSimplifying: [pairFakeRoundings],
    beforeLowering: [
      foldEmptyOperands,
      spellSigmoids,
      keepSignedZeros,
      // An integer kernel sums exactly.
      ...(options.quantize === "int8" ? [] : [splitLongSums]),
      ...featureSharing(options),
      ...(since(17, opset, [centerNorms]) ?? []),
    ],
    lowerings: [
      featureLowering(opset, options),
      textLowering(opset),
      packValidSteps,
      computeAsSigned,
      gatherLevels,
      gatherSingleStrings,
      extremeByTopK,
      broadcastBatches,
      refuseNewRandom,
    ],
  };
}

/** One name is one value in ONNX, whichever side of the model it stands on. */
function checkNames({ graph, inputs, outputs }: Model): void {
  const named = new Map(inputs.map((name, i) => [name, graph.inputs[i]]));
  for (const [i, name] of outputs.entries()) {
    if ((named.get(name) ?? graph.outputs[i]) !== graph.outputs[i]) {
      refuse(
        `two different values are named "${name}", which ONNX does not allow`,
        "Rename one with `tensorferry tf2onnx --rename-outputs`",
      );
    }
    named.set(name, graph.outputs[i]);
  }
}

const RUNTIME_ONLY = `The file has ${DYNAMIC_LSTM.domain}.${DYNAMIC_LSTM.type}, which ONNX Runtime has, and other runtimes may not.`;

export const onnxTarget: Target = {
  capabilities: (options) => capabilities(options),
  defaultsFor: ({ graph }) => (hasText(graph) ? { opset: TEXT_OPSET } : {}),
  holds: isText,
  write(model, name, options) {
    checkNames(model);
    // A slice's bound from 2^31 - 1 on stands for the end of its axis. The others are computed as a model loads.
    refuseLongAxes(model.graph, ["slice", "range", "broadcast", "tile"]);
    const { graph, inputs, outputs } = model;
    const target = capabilities(options, graph);
    const file = new ModelWriter(opsetOf(options), target.ops, new Fragments(graph, target), [...inputs, ...outputs]);
    const main = new GraphWriter(file, "main");
    const parameters = graph.inputs.map((type, i) => main.input(asDeclared(type), inputs[i]));
    for (const [i, value] of graph.outputs.entries()) main.reserve(value, outputs[i]);
    for (const [i, value] of main.inline(graph, parameters).entries()) main.export(value, outputs[i]);
    cancelUnitAxes(main);
    const notes = file.domains.has(DYNAMIC_LSTM.domain) && options.quantize ? [RUNTIME_ONLY] : [];
    return { ...serialize(file, main, name, model.metadata ?? []), notes };
  },
};
