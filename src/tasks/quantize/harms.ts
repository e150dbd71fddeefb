/** Measures what rounding each tensor alone does to the outputs. */
import type { Node } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import type { Calibration } from "../../passes/quantization/calibration.js";
import type { Choice } from "../../passes/quantization/choices.js";
import type { Network } from "../../passes/quantization/network.js";
import type { Harms, Suspect } from "../../passes/quantization/plan.js";
import { probed } from "../../passes/quantization/probes.js";
import { allWeights } from "../../passes/quantization/weights.js";
import type { Reference } from "./reference.js";
import type { GraphRunner } from "./run-graph.js";

/** The multiplications to spend on all probes. */
const WORK = 2e11;
/** The calls of one probe. A state needs more, for its error to build up. */
const CALLS = { fewest: 2, most: 16, mostWithState: 96 };
/** However large the model is, each kind of suspect is told apart this finely. */
const FEWEST_GROUPS = 8;

/** The steps of a loop that was written out have nodes of one name, op and shape. They are probed together. */
function alike<S extends Suspect>(suspects: readonly S[], nodeOf: (suspect: S) => Node | undefined): Suspect[][] {
  const groups = new Map<string | S, Suspect[]>();
  for (const suspect of suspects) {
    const node = nodeOf(suspect);
    const key = node?.name ? `${node.op} ${node.outputs[0].shape} ${node.name}` : suspect;
    const group = groups.get(key) ?? [];
    group.push(suspect);
    groups.set(key, group);
  }
  return [...groups.values()];
}

/** Joins neighbours, until there are only so many groups. */
function merged(groups: readonly Suspect[][], most: number): Suspect[][] {
  const count = Math.min(groups.length, Math.max(Math.floor(most), FEWEST_GROUPS));
  const startOf = (i: number) => Math.floor((i * groups.length) / count);
  return indices(count).map((i) => groups.slice(startOf(i), startOf(i + 1)).flat());
}

export async function measureHarms(
  network: Network,
  calibration: Calibration,
  choices: readonly Choice[],
  reference: Reference,
  runner: GraphRunner,
): Promise<Harms> {
  const narrowable = new Set(choices.filter(({ obstacle }) => !obstacle).flatMap(({ sites }) => sites));
  const dynamic = choices.filter(({ hasDynamicKernel }) => hasDynamicKernel);
  // A convolution rounds a whole image alike, so its dynamic kernel does the harm that its operand's fixed scale does.
  const likeItsSite = dynamic.filter(({ kernel, obstacle }) => kernel.node?.op === "conv" && !obstacle);
  const kinds = [
    alike([...narrowable], ({ origins }) => origins[0].producer),
    allWeights(network.weights).map((weights) => [weights]),
    alike(
      dynamic.filter((choice) => !likeItsSite.includes(choice)).map(({ kernel }) => kernel),
      ({ node }) => node,
    ),
  ];
  const affordable = WORK / reference.work;
  const share = affordable / CALLS.fewest / kinds.flat().length;
  const groups = kinds.flatMap((kind) => merged(kind, share * kind.length));
  const most = reference.states.length > 0 ? CALLS.mostWithState : CALLS.most;
  const calls = reference.some(Math.min(Math.max(affordable / groups.length, CALLS.fewest), most));

  const harms = new Map<Suspect, number>();
  await runner.withLowered(probed(network, calibration, groups), async (run) => {
    for (const [index, group] of groups.entries()) {
      runner.step(`Measuring which tensors do harm: ${index + 1} of ${groups.length}`);
      const chosen = Tensor.scalar("int32", index);
      const shares = await reference.noiseOf(run, calls, [chosen]);
      for (const suspect of group) harms.set(suspect, Math.max(0, ...shares) / group.length);
    }
  });
  for (const { kernel, sites } of likeItsSite) harms.set(kernel, harms.get(sites[0]) ?? 0);
  return harms;
}
