/** Puts a plan and its errors into words and figures for the user. */
import type { QuantizeMode } from "../../formats/format.js";
import type { Blocker } from "../../graph/errors.js";
import type { Model, Node } from "../../graph/graph.js";
import type { Choice, Obstacle } from "../../passes/quantization/choices.js";
import { type Harms, harmOf, type Plan, type Suspect } from "../../passes/quantization/plan.js";
import { decibelsOf, type Part } from "./noise.js";
import type { LayerError, OutputError, Quantization, WideLayer } from "./summary.js";

export const errorsOf = ({ outputs }: Model, parts: readonly Part[], shares: readonly number[]): OutputError[] =>
  parts.map(({ output, labels, range }, i) => ({
    name: outputs[output],
    ...(labels && { part: range }),
    signalToNoise: decibelsOf(shares[i]),
  }));

export const describeOutput = ({ name, part }: OutputError): string =>
  part ? `${name}, values from ${Number(part.low.toPrecision(3))} to ${Number(part.high.toPrecision(3))}` : name;

const OBSTACLES: Record<Obstacle, string> = {
  "no kernel": "the runtime has no faster integer kernel for it",
  range: "8 bits cannot hold its range",
  accumulates: "it adds to a state, in which errors would build up",
};

const suspectsOf = ({ sites, weights, kernel }: Choice): Suspect[] => [...sites, ...weights, kernel];

const harmOfAll = (suspects: readonly Suspect[], harms: Harms) =>
  suspects.reduce((sum, suspect) => sum + (harms.get(suspect) ?? 0), 0);

/** A layer that would add less than this share of the noise allowed is not wide for its own sake. */
const SLIGHT = 0.002;

export function describeLayers(
  choices: readonly Choice[],
  plan: Plan,
  harms: Harms,
  { mode, bound }: { mode: QuantizeMode; bound: number },
): Pick<Quantization, "layers" | "wide"> {
  const rounded = new Set(plan.rounded);
  function reasonFor(choice: Choice): string {
    if (mode === "dynamic" && !choice.hasDynamicKernel) return OBSTACLES["no kernel"];
    if (mode === "int8" && choice.obstacle) return OBSTACLES[choice.obstacle];
    const spared = harmOfAll(
      suspectsOf(choice).filter((suspect) => !rounded.has(suspect)),
      harms,
    );
    if (spared < SLIGHT * bound) return "it lies between wide ops, and is faster so";
    return `in 8 bits, it alone would leave ${decibelsOf(spared).toFixed(0)} dB`;
  }

  const layers = { int8: 0, int16: 0, dynamic: 0, float: 0 };
  const wide = new Map<string, WideLayer>();
  for (const choice of choices) {
    const { node } = choice.kernel;
    if (!node || node.op === "gather" || choice.weights.length === 0) continue;
    const precision = plan.precisions.get(choice.kernel) ?? "float";
    layers[precision]++;
    if (precision === mode) continue;
    const weights = choice.weights.some((each) => plan.floatWeights.has(each)) ? "float32" : "int8";
    // The steps of a loop that was written out are listed once.
    wide.set(`${node.name} ${node.outputs[0].shape} ${precision}`, {
      node: node.name,
      op: node.op,
      precision,
      weights,
      reason: reasonFor(choice),
    });
  }
  return { layers, wide: [...wide.values()] };
}

/** The harm of each node by the suspects that `counts`. Nodes of one name are one layer. */
function harmByLayer(choices: readonly Choice[], harms: Harms, counts: (suspect: Suspect) => boolean) {
  const byName = new Map<string | Node, { node: Node; choice: Choice; suspects: Set<Suspect> }>();
  for (const choice of choices) {
    const { node } = choice.kernel;
    if (!node) continue;
    const entry = byName.get(node.name || node) ?? { node, choice, suspects: new Set() };
    for (const suspect of suspectsOf(choice).filter(counts)) entry.suspects.add(suspect);
    byName.set(node.name || node, entry);
  }
  return [...byName.values()]
    .map(({ node, choice, suspects }) => ({
      op: node.op,
      node: node.name,
      choice,
      harm: harmOfAll([...suspects], harms),
    }))
    .filter(({ harm }) => harm > 0);
}

export function errorByLayer(choices: readonly Choice[], plan: Plan, harms: Harms, mode: QuantizeMode): LayerError[] {
  // A dynamic kernel rounds its operand itself, and no tensor has a fixed scale.
  const unused = new Set<Suspect>(choices.flatMap<Suspect>(({ sites, kernel }) => (mode === "int8" ? kernel : sites)));
  const weighted = choices.filter(({ weights }) => mode === "int8" || weights.length > 0);
  return harmByLayer(weighted, harms, (suspect) => !unused.has(suspect)).map(({ op, node, choice, harm }) => ({
    node,
    op,
    precision: plan.precisions.get(choice.kernel) ?? "float",
    signalToNoise: decibelsOf(harm),
  }));
}

const MOST_BLAMED = 5;

const mostHarmful = (choices: readonly Choice[], harms: Harms, counts: (suspect: Suspect) => boolean) =>
  harmByLayer(choices, harms, counts)
    .sort((a, b) => b.harm - a.harm)
    .slice(0, MOST_BLAMED);

/** The nodes to blame for the `noise` of the most exact plan. */
export function blame(choices: readonly Choice[], plan: Plan, harms: Harms, noise: number): Blocker[] {
  const rounded = new Set(plan.rounded);
  const has16Bits = [...plan.precisions.values()].includes("int16");
  if (has16Bits && harmOf(plan, harms) < noise / 4) {
    const reason = "it is among the most sensitive, and 16 bits are too few";
    return mostHarmful(choices, harms, () => true).map(({ op, node }) => ({ op, node, reason }));
  }
  return mostHarmful(choices, harms, (suspect) => rounded.has(suspect)).map(({ op, node, harm }) => ({
    op,
    node,
    reason: `rounding it alone leaves ${decibelsOf(harm).toFixed(1)} dB`,
  }));
}
