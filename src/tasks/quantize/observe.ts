/** One pass over some samples, which gathers the figures of many taps. */
import type { Graph } from "../../graph/graph.js";
import { neutralOf, observed, type Tap } from "../../passes/quantization/observe.js";
import type { Call } from "./reference.js";
import { type GraphRunner, runEach } from "./run-graph.js";

/** Taps by what they are about. The figures of one key's taps are combined. */
type Taps<Key> = ReadonlyMap<Key, readonly Tap[]>;
type Figures = <Key>(taps: Taps<Key>, key: Key) => Float64Array | undefined;

export const tapsFor = <Key>(keys: readonly Key[], taps: (key: Key) => Tap[]): Taps<Key> =>
  new Map(keys.map((key) => [key, taps(key)]));

export async function observe(
  graph: Graph,
  calls: readonly Call[],
  runner: GraphRunner,
  step: string,
  sets: Taps<unknown>[],
): Promise<Figures> {
  const groups = sets.flatMap((set) => [...set.values()]).filter((group) => group.length > 0);
  const totals = new Map(groups.map((group) => [group, new Float64Array(group[0].size).fill(neutralOf(group[0]))]));
  const figures: Figures = (taps, key) => totals.get(taps.get(key) ?? []);
  if (groups.length === 0) return figures;
  await runner.withLowered(observed(graph, groups.flat()), async (run) => {
    for await (const [[i], [{ numeric }]] of runEach(run, [...calls.entries()], ([, { inputs }]) => inputs)) {
      runner.step(`${step}: sample ${i + 1} of ${calls.length}`);
      let at = 0;
      for (const [group, total] of totals) {
        for (const { size, combine } of group) {
          if (combine === "add") for (let k = 0; k < size; k++) total[k] += numeric[at++];
          else for (let k = 0; k < size; k++) total[k] = Math.max(total[k], numeric[at++]);
        }
      }
    }
  });
  return figures;
}
