/**
 * Whether a fault changes a model's answers. It shares no code with `verify`: the files run in Python's runtimes, on
 * inputs of their own, and are compared here.
 */
import type * as D from "../../src/graph/dim.js";
import type { Model } from "../../src/graph/graph.js";
import { runFile } from "../harness/runtimes.js";
import { type Feed, random } from "../harness/tensors.js";
import { VOCABULARY } from "./models.js";

const RANGES = [0.01, 0.3, 2, 2, 8, 40, 300];

export function feedsFor(model: Model): Feed[] {
  const rng = random(99);
  const sizeOf = (dim: D.Dim) => (typeof dim === "number" ? dim : /batch/.test(`${dim}`) ? 9 : 11);
  return RANGES.map((range) => {
    const tensors = model.graph.inputs.map(({ dtype, shape }) => {
      const sizes = shape.map(sizeOf);
      return dtype === "float32" ? rng.uniform(sizes, -range, range) : rng.integers(sizes, 0, VOCABULARY, dtype);
    });
    return Object.fromEntries(model.inputs.map((name, index) => [name, tensors[index]]));
  });
}

export const answersOf = async (path: string, feeds: Feed[]): Promise<Feed[]> =>
  (await runFile(path, feeds, { source: true })).results;

/** `slight` lies between rounding and a plain error, so that either verdict is right. */
export type Effect = "changes" | "slight" | "none";

/** An element's change counts against its own size plus the median size of its output, so that no outlier hides it. */
export function effectOf(right: Feed[], faulty: Feed[] | undefined): { effect: Effect; change: number } {
  // The faulty file did not run.
  if (!faulty) return { effect: "changes", change: Infinity };
  let change = 0;
  for (const [call, outputs] of right.entries()) {
    for (const [name, want] of Object.entries(outputs)) {
      const xs = want.numbers();
      const ys = faulty[call][name].numbers();
      const median = medianSize(right.flatMap((each) => each[name].numbers()));
      for (const [i, x] of xs.entries()) {
        if (x === ys[i] || Number.isNaN(x)) continue;
        change = Math.max(change, Math.abs(x - ys[i]) / (Math.abs(x) + median) || Infinity);
      }
    }
  }
  if (change > 1e-3) return { effect: "changes", change };
  return { effect: change > 1e-5 ? "slight" : "none", change };
}

function medianSize(numbers: number[]): number {
  const sizes = Float64Array.from(numbers.filter(Boolean), Math.abs).sort();
  return sizes[sizes.length >> 1] ?? 0;
}
