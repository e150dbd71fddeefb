/** Corrects the biases once more, for what the activations that a plan rounds add to each layer's mean. */
import { indices } from "../../graph/shape.js";
import type { Calibration } from "../../passes/quantization/calibration.js";
import type { Network } from "../../passes/quantization/network.js";
import { offsetsGraph } from "../../passes/quantization/offsets.js";
import type { Plan } from "../../passes/quantization/plan.js";
import type { Call } from "./reference.js";
import { type GraphRunner, runEach } from "./run-graph.js";

const sum = (numbers: readonly number[]) => numbers.reduce((total, each) => total + each, 0);

/** Each channel's mean over the calls, shrunk by as much as chance would explain of it. */
function steadyPart(calls: readonly (readonly number[])[]): number[] {
  return indices(calls[0].length).map((channel) => {
    const offsets = calls.map((call) => call[channel]);
    const mean = sum(offsets) / offsets.length;
    const uncertainty = sum(offsets.map((offset) => (offset - mean) ** 2)) / (offsets.length * (offsets.length - 1));
    return mean * Math.max(1 - uncertainty / mean ** 2, 0) || 0;
  });
}

export async function recentre(
  network: Network,
  calibration: Calibration,
  plan: Plan,
  calls: readonly Call[],
  runner: GraphRunner,
): Promise<Calibration> {
  const { graph, layers } = offsetsGraph(network, calibration, plan);
  if (layers.length === 0) return calibration;
  runner.step("Correcting biases");
  const measured: number[][] = [];
  await runner.withLowered(graph, async (run) => {
    for await (const [, [offsets]] of runEach(run, calls, ({ inputs }) => inputs)) measured.push(offsets.numbers());
  });
  const offsets = steadyPart(measured);
  const drifts = new Map(calibration.drifts);
  let at = 0;
  for (const layer of layers) {
    drifts.set(
      layer,
      (drifts.get(layer) ?? []).map((drift) => drift + offsets[at++]),
    );
  }
  return { ...calibration, drifts };
}
