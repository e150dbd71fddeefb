import { expect } from "vitest";
import { allNodes, type Model, type Value } from "../../../src/graph/graph.js";
import type { Builder } from "../../../src/ops/builder/builder.js";
import type { Pass } from "../../../src/passes/capabilities.js";
import { runPasses } from "../../../src/passes/runner.js";
import { countOps, interpretModel, randomFeed } from "../../harness/models.js";
import { expectOutputs, type Feed, random } from "../../harness/tensors.js";

/** Makes weights that differ from call to call. */
export function weightsFor(b: Builder): (...shape: number[]) => Value {
  const rng = random(7);
  return (...shape) => b.constant(rng.uniform(shape));
}

/** Feeds for a few lengths of `time`, among them none. */
export const feedsOf = (model: Model, times = [4, 1, 0]): Feed[] =>
  times.map((time, seed) => randomFeed(model, { time, batch: 3 }, seed + 1));

/** Runs passes, expects the same answers after them, and gives the ops that are left: all, and those inside loops. */
export function expectSameAfter(passes: readonly Pass[], model: Model, feeds = feedsOf(model)) {
  const after = runPasses(model, passes);
  expect(feeds.length).toBeGreaterThan(0);
  for (const feed of feeds) {
    const [got, want] = [interpretModel(after, feed), interpretModel(model, feed)];
    // With no rows, the interpreter cannot know their dynamic sizes.
    for (const name of model.outputs) if (want[name].size === 0) want[name] = want[name].reshape(got[name].shape);
    expectOutputs([got], [want]);
  }
  const loops = allNodes(after.graph).filter((node) => node.op === "scan" || node.op === "while");
  const inside = loops.flatMap(({ attrs }) => attrs.body.nodes.map(({ op }) => op));
  return { graph: after.graph, ops: countOps(after.graph), loops, inside };
}
