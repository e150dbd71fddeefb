/**
 * All channels of a tensor share one grid, on which a quiet channel gets few levels. So each is divided by a factor that
 * brings it nearer to the loudest, and the next layer's weights take the factor back. In floats, nothing changes. That
 * layer has to be depthwise: a dense one has one scale for all that it takes, so its weights would lose what the channels gain.
 *
 *   conv(relu(conv(x, w)), v)   →   conv(relu(conv(x, w / s)), v · s)
 *   z · σ(z), with z = conv(x, w)   →   z' · σ(z' · s), with z' = conv(x, w / s)
 */
import { type Call, type Graph, type Node, splatOf, type Value } from "../../graph/graph.js";
import { repeated, stridesOf } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import { scaledAxisOf } from "../compress-weights.js";
import { rewrite } from "../rewrite.js";
import type { Chain } from "./channel-chains.js";
import { depthAxisOf, featureAxisOf } from "./weights.js";

/** A quiet channel may get this many times as loud as it was in the samples, before it reaches the loudest. */
const ROOM = 3;
/** A gate's factors are an operand, which 8 bits hold exactly if each is a whole number of these steps. */
const STEPS = 255;
const FEWEST_STEPS = 2;
/** A gate's multiplication pays only where the channels differ widely: the geometric mean of the factors is below this. */
const WORTH_A_GATE = 0.5;

/** From each channel's largest magnitude. Undefined where the chain is better left alone. */
export function factorsFor({ gates }: Chain, peaks: readonly number[]): number[] | undefined {
  const loudest = peaks.reduce((most, peak) => Math.max(most, peak), 0);
  if (!(loudest > 0 && loudest < Infinity)) return undefined;
  const factorOf = (peak: number) => (peak > 0 ? Math.min((ROOM * peak) / loudest, 1) : 1);
  const factors = peaks.map((peak) => Math.max(Math.ceil(STEPS * factorOf(peak)), FEWEST_STEPS) / STEPS);
  const typical = Math.exp(factors.reduce((sum, factor) => sum + Math.log(factor), 0) / factors.length);
  return gates.length === 0 || typical < WORTH_A_GATE ? factors : undefined;
}

/** The constant with each element multiplied by what `factorAt` gives for its position on two axes. */
function scaled(
  b: Builder,
  { constant }: Value,
  axes: readonly number[],
  factorAt: (...position: number[]) => number,
): Value {
  if (!constant) throw new Error("A layer's weights are not constant");
  const { shape, numeric } = constant.transient();
  const strides = stridesOf(shape);
  const [first, second = first] = axes;
  const along = (i: number, axis: number) => Math.floor(i / strides[axis]) % shape[axis];
  return b.constant(Tensor.generate("float32", shape, (i) => numeric[i] * factorAt(along(i, first), along(i, second))));
}

function rescaledLayer(b: Builder, call: Call, layer: Node, given?: readonly number[], taken?: readonly number[]) {
  const [x, weights, bias] = call.inputs;
  const axes = [scaledAxisOf(layer, 1) ?? 0, depthAxisOf(layer, 1) ?? 0];
  const [channels, depth] = axes.map((axis) => Number(weights.shape[axis]));
  const perGroup = channels / (layer.op === "conv" ? layer.attrs.groups : 1);
  const factorAt = (channel: number, k: number) =>
    (taken?.[Math.floor(channel / perGroup) * depth + k] ?? 1) / (given?.[channel] ?? 1);
  const inputs = [
    x,
    scaled(b, weights, axes, factorAt),
    scaled(b, bias, [0], (channel) => 1 / (given?.[channel] ?? 1)),
  ];
  return b.emit({ ...call, inputs } as Call);
}

export function equalize(graph: Graph, chains: ReadonlyMap<Chain, readonly number[]>): Graph {
  /** An old value is the new one times these. */
  const factors = new Map<Value, readonly number[]>();
  const givers = new Map<Node, readonly number[]>();
  const gated = new Map<Node, Chain>();
  const members = new Set([...chains.keys()].flatMap(({ values }) => values));
  for (const [chain, own] of chains) {
    givers.set(chain.layer, own);
    for (const gate of chain.gates) gated.set(gate, chain);
  }

  return rewrite(graph, (b, call, node) => {
    const [y] = node.outputs;
    const slot = node.inputs.findIndex((operand) => factors.has(operand));
    const taken = factors.get(node.inputs[slot]);
    const given = givers.get(node);
    if (given) factors.set(y, given);
    if (given || (taken && !members.has(y) && !gated.has(node))) return rescaledLayer(b, call, node, given, taken);
    if (!taken) return undefined;

    const x = call.inputs[slot];
    const chain = gated.get(node);
    if (chain) {
      const shape = repeated(1, x.rank).with(featureAxisOf(chain.layer), taken.length);
      const restored = b.mul(x, b.constant(Tensor.of("float32", shape, taken)));
      if (node.op !== "hard_swish") return b.emit({ ...call, inputs: call.inputs.with(slot, restored) } as Call);
      factors.set(
        y,
        taken.map((factor) => factor / 6),
      );
      return b.mul(x, b.clip(b.add(restored, 3), 0, 6));
    }
    // A constant factor joins the others, and needs no kernel.
    const constant = node.op === "mul" ? (splatOf(node.inputs[1 - slot]) ?? 0) : 0;
    factors.set(y, constant > 0 ? taken.map((factor) => factor * constant) : taken);
    return constant > 0 ? x : undefined;
  });
}
