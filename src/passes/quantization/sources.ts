/** Brings a source that is quantised already into the form that calibration gives, so that both take one road from there. */
import { refuse } from "../../graph/errors.js";
import {
  allNodes,
  type Call,
  type Graph,
  hasOp,
  type Model,
  type Node,
  producedBy,
  type Value,
} from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { definitionOf } from "../../ops/index.js";
import type { Capabilities, Pass } from "../capabilities.js";
import { rulePass } from "../rewrite.js";
import { runPasses } from "../runner.js";
import { pairFakeRoundings } from "./fake.js";
import { fromLevels, gridOfCall, toLevels } from "./grid.js";
import { isPlainMove, withIntegerPorts } from "./integer-ports.js";
import { hasQuantizedLayer, isQuantizedLayer, roundingBehind } from "./layer-sources.js";

const isScaling = <C extends Call>(call: C): call is C & Call<"quantize" | "dequantize"> =>
  call.op === "quantize" || call.op === "dequantize";

/** Whether the model rounds activations to scales that it brings along. */
export const isQuantized = ({ graph }: Model): boolean => hasOp(graph, "quantize") || hasQuantizedLayer(graph);

export function withSourcesIntegerPorts(source: Model, { name, integers }: Capabilities): Model {
  const cause = integers?.onlyIntegers ? `${name} takes only integers` : "--integer-io is for quantised models";
  if (!isQuantized(source)) refuse(`${cause}, and this one has floats`, "Add --quantize int8 --calibrate DATA");
  return withIntegerPorts(runPasses(source, [pairFakeRoundings]));
}

/** A pass that leaves alone a model without a quantised layer. */
const inQuantizedModel = (pass: Pass): Pass => ({
  name: pass.name,
  run: (graph) => (hasQuantizedLayer(graph) ? pass.run(graph) : graph),
});

const isIntegerBias = ({ op, inputs }: Call) =>
  op === "dequantize" && inputs.every(({ constant }) => constant) && ["int32", "int64"].includes(inputs[0].dtype);

/** As floats, biases join their layers. Each is rounded again when its layer becomes an integer kernel. */
export const restoreBiases = inQuantizedModel(
  rulePass(
    "restore biases",
    isIntegerBias,
    () => (b, call) => (isIntegerBias(call) ? definitionOf(call).decompose?.(b, call.inputs, call.attrs) : undefined),
  ),
);

/**
 * Has moves work on floats, so that each `quantize` stands right before its `dequantize`, or at an output.
 *
 *   dequantize(transpose(quantize(x)))   →   transpose(dequantize(quantize(x)))
 */
export const closePairs = inQuantizedModel(
  rulePass("close pairs", isScaling, () => (b, call) => {
    const [x, ...rest] = call.inputs;
    const earlier = isPlainMove(call as Node) ? producedBy(x, "quantize") : undefined;
    const grid = earlier && gridOfCall(earlier);
    if (!earlier || !grid) return call.op === "dequantize" ? dequantizeFirst(b, call) : undefined;
    return toLevels(b, b.emit({ ...call, inputs: [fromLevels(b, x, grid), ...rest] } as Call)[0], grid);
  }),
);

/** For integers that an input gives. */
function dequantizeFirst(b: Builder, call: Call<"dequantize">): Value | undefined {
  const grid = gridOfCall(call);
  const restored = (levels: Value): Value | undefined => {
    const move = levels.producer;
    if (!isPlainMove(move)) return grid && !move && !levels.constant ? fromLevels(b, levels, grid) : undefined;
    const floats = restored(move.inputs[0]);
    return floats && b.emit({ ...move, inputs: move.inputs.with(0, floats) } as Call)[0];
  };
  return restored(call.inputs[0]);
}

/** Whether some layer's weights have a zero point that is not the middle level, which only uint8 kernels take. */
function hasLopsidedWeights(graph: Graph): boolean {
  const isLopsided = ({ dtype, constant }: Value) =>
    constant?.numbers().some((zero) => zero !== (dtype === "uint8" ? 128 : 0));
  const weights = allNodes(graph)
    .filter(isQuantizedLayer)
    .map(({ inputs }) => roundingBehind(inputs[1]));
  return weights.some((node) => node?.inputs[0].constant && isLopsided(node.inputs[2]));
}

/**
 * Gives all 8-bit roundings one type, by moving levels and zero points by 128. The model's own inputs and outputs keep theirs.
 * It is int8, unless the weights need uint8 and the runtime `hasUnsigned` kernels.
 */
export const unifyLevels = ({ hasUnsigned }: { hasUnsigned: boolean }): Pass =>
  inQuantizedModel(
    rulePass("unify levels", isScaling, (graph) => {
      const [from, to, shift] =
        hasUnsigned && hasLopsidedWeights(graph)
          ? (["int8", "uint8", 128] as const)
          : (["uint8", "int8", -128] as const);
      return (b, call) => {
        const [levels, scale, zero] = call.inputs;
        if (call.op !== "dequantize" || levels.dtype !== from || !zero.constant) return undefined;
        const shifted = (x: Value) => b.cast(b.add(b.cast(x, "int32"), shift), to);
        const scaling = [scale, shifted(zero)];
        if (levels.constant) return b.op("dequantize", [shifted(levels), ...scaling], call.attrs);
        const rounding = producedBy(levels, "quantize");
        const isPair = rounding?.inputs[1] === scale && rounding.inputs[2] === zero;
        const floats = isPair ? rounding.inputs[0] : b.emit(call)[0];
        return b.op("dequantize", [b.op("quantize", [floats, ...scaling], call.attrs), ...scaling], call.attrs);
      };
    }),
  );
