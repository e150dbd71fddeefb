/** Runtimes share memory and fuse ops by what stands around them, which no table of single ops can show. */
import { test } from "vitest";
import { isStatic } from "../../../src/graph/shape.js";
import { randomFeed } from "../../harness/models.js";
import { randomModel } from "../../passes/random-graphs.js";
import { expectRuns, PROFILES } from "./profiles.js";

/** Set RUNS for a longer search. */
const seeds = Array.from({ length: Number(process.env.RUNS ?? 20) }, (_, seed) => seed);
// A size of 1 between larger ones is where a plan that was made for other sizes goes wrong.
const SIZES = [
  { n: 3, m: 3 },
  { n: 1, m: 5 },
  { n: 2, m: 1 },
];

test.each(seeds)("random graph %d gives the interpreter's answers", async (seed) => {
  const model = randomModel(seed, 4 + (seed % 12));
  const fixed = isStatic(model.graph.inputs[0].shape);
  const feeds = SIZES.map((sizes, i) => randomFeed(model, sizes, seed + i));
  for (const profile of fixed ? PROFILES : (["tflite"] as const)) await expectRuns(model, profile, feeds);
});
