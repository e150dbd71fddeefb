/**
 * What becomes of the roundings of quantisation-aware training. In a model that has them around a layer, they are those of
 * integer kernels, which break ties in their own way:
 *
 *   fake_quantize(x, min, max)   →   dequantize(quantize(x, scale, zero), scale, zero)
 *
 * Any others are spelled out in floats, exactly.
 */
import type { Call, Node, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { roundInFloats, stepsOf } from "../../ops/recipes/fake-quantization.js";
import { rulePass } from "../rewrite.js";
import { hasQuantizedLayer } from "./layer-sources.js";

const isFake = ({ op }: Node) => op === "fake_quantize";

const spelledOut = (b: Builder, { inputs: [x, ...range], attrs }: Call<"fake_quantize">) =>
  roundInFloats(b, x, range, attrs);

function asPair(b: Builder, call: Call<"fake_quantize">): Value | undefined {
  const [x, min, max] = call.inputs;
  const { first, last, step, zero } = stepsOf(b, [min, max], call.attrs);
  const spread = b.unsqueeze(step, indices(x.rank - step.rank));
  const axes = indices(x.rank).filter((axis) => spread.shape[axis] !== 1);
  const isOpen = b.less(min, max).constant?.numbers().every(Boolean);
  if (axes.length > 1 || !isOpen || !step.constant?.numbers().every((size) => size > 0 && size < Infinity))
    return undefined;

  const shift = last - 127;
  const operands = [step, b.cast(b.sub(zero, shift), "int8")].map((each) =>
    b.reshape(each, axes.length > 0 ? [-1] : []),
  );
  const attrs = { axis: axes[0] ?? 0 };
  // Weights get just the levels that they had in training.
  const lowest = b.mul(b.sub(first, zero), step);
  const bounded = first - shift > -128 ? b.max(x, lowest) : x;
  const levels = b.op("quantize", [x.constant ? spelledOut(b, call) : bounded, ...operands], attrs);
  return b.op("dequantize", [levels, ...operands], attrs);
}

export const pairFakeRoundings = rulePass("pair fake roundings", isFake, (graph) => {
  const hasKernels = hasQuantizedLayer(graph);
  return (b, call) => (hasKernels && call.op === "fake_quantize" ? asPair(b, call) : undefined);
});

export const spellFakeRoundings = rulePass(
  "spell fake roundings",
  isFake,
  () => (b, call) => (call.op === "fake_quantize" ? spelledOut(b, call) : undefined),
);
