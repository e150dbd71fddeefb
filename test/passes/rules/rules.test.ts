/** Every named rule in `src/passes` rewrites its examples without changing their values, and spares its near misses. */

import { describe, expect, test } from "vitest";
import { checkGraph } from "../../../src/ops/checker.js";
import { formLinear } from "../../../src/passes/form-linear.js";
import { patternPass } from "../../../src/passes/match/rule.js";
import { buildModel, countOps, interpretModel, randomFeed } from "../../harness/models.js";
import { expectOutputs } from "../../harness/tensors.js";
import type { Example } from "./example.js";
import { imageExamples } from "./images.js";
import { inputExamples } from "./inputs.js";
import { loopExamples } from "./loops.js";
import { recognizeExamples } from "./recognize.js";
import { transformerExamples } from "./transformers.js";
import { weightExamples } from "./weights.js";

const EXAMPLES = {
  ...recognizeExamples,
  ...weightExamples,
  ...inputExamples,
  ...loopExamples,
  ...transformerExamples,
  ...imageExamples,
};

const exported = Object.values(import.meta.glob("../../../src/passes/**/*.ts", { eager: true })).flatMap(Object.values);
const passes = [
  ...exported.filter((item) => item?.run && item.rules),
  formLinear({ name: "a target with linear", ops: { linear: {} }, layout: "channels_last" }),
];

/** Runs a rule's pass on an example, expects the same values, and says whether that rule applied. */
function tried(pass, name: string, { inputs, build }: Example) {
  const model = buildModel(inputs, (b, given) =>
    Object.fromEntries([build(b, given)].flat().map((y, i) => [`y${i}`, y])),
  );
  const applied = new Set();
  const watched = pass.rules.map((rule) => ({
    ...rule,
    apply(...site) {
      const replacement = rule.apply(...site);
      if (replacement) applied.add(rule.name);
      return replacement;
    },
  }));
  const graph = patternPass(pass.name, watched).run(model.graph);
  checkGraph(graph);
  // The pass itself does not pass over the model.
  expect(countOps(pass.run(model.graph))).toEqual(countOps(graph));
  const feeds = [3, 1].map((n) => randomFeed(model, { n }, n));
  const tolerance = graph.inputs[0].dtype === "float16" ? 1e-3 : 1e-6;
  expectOutputs(
    feeds.map((feed) => interpretModel({ ...model, graph }, feed)),
    feeds.map((feed) => interpretModel(model, feed)),
    name,
    tolerance,
  );
  return { applied: applied.has(name), before: countOps(model.graph), after: countOps(graph) };
}

test("each rule has examples under a name of its own, and each example has a rule", () => {
  const written = Object.values(import.meta.glob("../../../src/passes/**/*.ts", { eager: true, query: "?raw" }))
    .flatMap((source) => [...source.default.matchAll(/\brule\("([^"]+)"/g)])
    .map(([, name]) => name);
  const names = passes.flatMap(({ rules }) => rules.map(({ name }) => name));
  expect(names.toSorted()).toEqual(written.toSorted());
  expect(names.toSorted()).toEqual(Object.keys(EXAMPLES).sort());
});

describe.each(passes.flatMap((pass) => pass.rules.map(({ name }) => [name, pass])))("%s", (name, pass) => {
  const { matches = {}, nearMisses = {}, makes, removes } = EXAMPLES[name] ?? {};

  test("has a match and a near miss", () => {
    expect(Object.keys(matches)).not.toEqual([]);
    expect(Object.keys(nearMisses)).not.toEqual([]);
  });

  test.each(Object.entries(matches))("applies: %s", (_, example) => {
    const { applied, before, after } = tried(pass, name, example);
    expect(applied).toBe(true);
    if (removes) expect(after[removes] ?? 0).toBeLessThan(before[removes]);
    else expect(after).toHaveProperty(makes);
  });

  test.each(Object.entries(nearMisses))("does not apply: %s", (_, example) => {
    expect(tried(pass, name, example).applied).toBe(false);
  });
});
