import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Tensor } from "../../../src/graph/tensor.js";
import { convert } from "../../../src/index.js";
import { FILE_NAMES, scratch } from "../../harness/files.js";
import { python } from "../../harness/python.js";
import { runFile } from "../../harness/runtimes.js";
import { expectOutputs, type Feed } from "../../harness/tensors.js";
import { type Built, lazily, TARGETS } from "./samples.js";

/** Replays TensorFlow's consecutive calls, feeding each NAME_next back as NAME. */
async function expectSameCalls(
  { path, samples }: Built,
  to: (typeof TARGETS)[number],
  start: (name: string) => Tensor,
) {
  const output = join(scratch(), FILE_NAMES[to]);
  const summary = await convert(path, { to, output });
  let state: Feed = Object.fromEntries(summary.state.map(({ input }) => [input, start(input)]));
  let ops: Record<string, number>;
  for (const { inputs, outputs } of samples) {
    const run = await runFile(output, [{ ...inputs, ...state }]);
    const [results] = run.results;
    state = Object.fromEntries(Object.keys(state).map((name) => [name, results[`${name}_next`]]));
    const answers = Object.entries(results).filter(([name]) => !name.endsWith("_next"));
    expectOutputs([Object.fromEntries(answers)], [outputs], to);
    ops = run.ops;
  }
  return { summary, ops, names: Object.keys(state).sort() };
}

describe.each([2, 3])("stateful layers of Keras %i", (version) => {
  const model = lazily("tf_recurrent.stateful", version);

  test.each(TARGETS)("%s", async (to) => {
    const zeros = (name: string) => Tensor.generate("float32", [2, name.includes("lstm") ? 4 : 3], () => 0);
    const { names, ops } = await expectSameCalls(await model(), to, zeros);
    expect(names).toHaveLength(3);
    if (to === "onnx") expect(ops).toMatchObject({ LSTM: 1, GRU: 1 });
  });
});

describe.each([
  ["assignments", ["calls", "memory", "total"]],
  ["tf1_assignments", ["total"]],
])("%s", (builder, assigned) => {
  const model = lazily(`tf_programs.${builder}`);

  test.each(TARGETS)("%s", async (to) => {
    const saved = await python("tf_saving.saved_variables", (await model()).path);
    const { names, summary } = await expectSameCalls(await model(), to, (name) => saved[name]);
    expect(names).toEqual(assigned);
    expect(summary.state.filter(({ start }) => start)).toHaveLength(assigned.length);
  });
});
