/** How far the source's own answers move when its weights are rounded, as `--weights` rounds them. */
import type { Tensors } from "../../engines/engine.js";
import { runInInterpreter } from "../../engines/interpreter.js";
import type { Call, Model, Node } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import { holdsWeights } from "../../ops/operands.js";
import { rewrite } from "../../passes/rewrite.js";
import { Random } from "../samples/random.js";
import { compareTypes } from "./compare.js";
import { magnitudesOf } from "./magnitudes.js";
import type { WeightType } from "./precision.js";
import { type Energy, energyOf, noiseShare } from "./signal-judge.js";

/** By the output's name: the noise, as a share of the signal, over one fresh rounding for each feed. */
export function noiseOfRounding(source: Model, type: WeightType, feeds: readonly Tensors[]): Map<string, number> {
  const random = new Random(0);
  const energies = new Map(source.outputs.map((name): [string, Energy[]] => [name, []]));
  for (const feed of feeds) {
    const exact = runInInterpreter(source, feed);
    for (const [name, got] of runInInterpreter(withRoundedWeights(source, type, random), feed)) {
      const want = exact.get(name);
      if (want && !compareTypes(want, got)) energies.get(name)?.push(energyOf(want, got, { zero: 0, step: 0 }));
    }
  }
  return new Map([...energies].map(([name, found]) => [name, noiseShare(found)]));
}

/** The converter rounds after it has folded weights together, so each gets a random error of the size of a rounding. */
function withRoundedWeights(source: Model, type: WeightType, random: Random): Model {
  const rounded = (weights: Tensor) => {
    const values = weights.transient().numeric;
    const int8Step = magnitudesOf(weights.transient()).largest / 127;
    const stepAt = (value: number) => (type === "int8" ? int8Step : Math.abs(value) * 2 ** -10);
    return Tensor.generate(
      weights.dtype,
      weights.shape,
      (i) => values[i] + stepAt(values[i]) * (random.uniform() - 0.5),
    );
  };
  const weightsAt = (node: Node, operand: number) => {
    const { constant } = node.inputs[operand];
    return constant?.dtype === "float32" && holdsWeights(node, operand) ? constant : undefined;
  };
  const graph = rewrite(source.graph, (b, call, node) => {
    const inputs = call.inputs.map((value, operand) => {
      const weights = weightsAt(node, operand);
      return weights ? b.constant(rounded(weights)) : value;
    });
    return inputs.some((value, operand) => value !== call.inputs[operand])
      ? b.emit({ ...call, inputs } as Call)
      : undefined;
  });
  return { ...source, graph };
}
