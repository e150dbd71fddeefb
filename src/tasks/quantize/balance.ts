import type { Graph } from "../../graph/graph.js";
import { channelChains } from "../../passes/quantization/channel-chains.js";
import { equalize, factorsFor } from "../../passes/quantization/equalize.js";
import type { IntegerScheme } from "../../passes/quantization/scheme.js";
import { peaksTap } from "../../passes/quantization/taps.js";
import { featureAxisOf } from "../../passes/quantization/weights.js";
import { observe, tapsFor } from "./observe.js";
import type { Reference } from "./reference.js";
import type { GraphRunner } from "./run-graph.js";

/** The multiplications to spend, and the fewest calls. */
const PASS = { work: 2e10, fewest: 12 };

/** The same float graph, with the channels between two layers about equally loud on the samples. */
export async function balanceChannels(
  graph: Graph,
  scheme: IntegerScheme,
  reference: Reference,
  runner: GraphRunner,
): Promise<Graph> {
  // Where floats are fast, a gate is cheaper in those than with one more multiplication.
  const chains = channelChains(graph, { hasGates: scheme.wide === "int16" });
  const peaks = tapsFor(chains, ({ layer, takers, gates }) => {
    const rounded = gates.length > 0 ? layer.outputs : takers.map(({ inputs: [x] }) => x);
    return rounded.map((value) => peaksTap(value, featureAxisOf(layer)));
  });
  const calls = reference.at(reference.some(Math.max(PASS.work / reference.work, PASS.fewest)));
  const figures = await observe(graph, calls, runner, "Comparing channels", [peaks]);
  const factors = chains.flatMap((chain) => {
    const own = factorsFor(chain, [...(figures(peaks, chain) ?? [])]);
    return own ? [[chain, own] as const] : [];
  });
  return factors.length > 0 ? equalize(graph, new Map(factors)) : graph;
}
