import { describe, test } from "vitest";
import { expectSamples, lazily, TARGETS } from "./samples.js";

describe.each(["control_flow", "lists"])("%s", (program) => {
  const [tf2, tf1] = ["tf2_program", "tf1_program"].map((builder) => lazily(`tf_programs.${builder}`, program));

  test.each(TARGETS)("TF2 to %s", async (to) => {
    await expectSamples(await tf2(), to);
  });

  test.each(TARGETS)("TF1 to %s", async (to) => {
    await expectSamples(await tf1(), to);
  });

  test("TF1, frozen", async () => {
    const model = await tf1();
    await expectSamples(model, "onnx", "frozen.pb", { outputs: Object.keys(model.samples[0].outputs) });
  });

  test("TF1 with resource variables, from its checkpoint", async () => {
    const model = await lazily("tf_programs.tf1_program", program, true)();
    await expectSamples(model, "onnx", "model.meta", {
      inputs: ["x", "n"],
      outputs: Object.keys(model.samples[0].outputs),
    });
  });
});

const rawLists = lazily("tf_programs.raw_lists");

test.each(TARGETS)("stacks, scatters and resized lists to %s", async (to) => {
  await expectSamples(await rawLists(), to);
});

const decoders = lazily("tf_programs.decoders");

test.each(TARGETS)("decoders and filters written with autograph to %s", async (to) => {
  await expectSamples(await decoders(), to);
});
