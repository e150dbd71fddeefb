import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { convert, run, UsageError, verify } from "../../src/index.js";
import { span } from "../../src/ops/slicing.js";
import { tensorferry } from "../cli/command.js";
import { scratch } from "../harness/files.js";
import { randomFeed } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectClose } from "../harness/tensors.js";
import { decibels } from "../quantization/harness.js";
import { feedsFor, sourceOf, writeStacked } from "../quantization/models.js";
import { expectStreamed, streamedFile } from "./harness.js";
import { denoiser, lookingAhead, NETWORKS, stackedLstm } from "./models.js";

const LENGTH = 1008;

async function wholeAnswer(model, batch: number, time = LENGTH) {
  const source = await sourceOf(model);
  const feed = randomFeed(model, { batch, time });
  return { source, feed, want: (await runFile(source, [feed], { source: true })).results[0].y };
}

describe.each(NETWORKS)("$name", ({ model, least, delay }) => {
  test.each(["tflite", "onnx"])("matches the whole sequence in %s, at each size of chunk", async (to) => {
    for (const [time, batch] of [
      [least, 1],
      [4, 2],
      [16, 1],
    ]) {
      const { source, feed, want } = await wholeAnswer(model, batch);
      const dims = batch === 1 ? { batch } : {};
      const { summary, outputs } = await streamedFile(source, to, feed, { stream: { time }, dims });
      expect(summary.stream.delay).toBe(delay);
      expectStreamed(outputs.y, want, summary.stream.outputs[0]);
    }
  });

  test.each(["savedmodel", "circle"])("does so in %s", async (to) => {
    const { source, feed, want } = await wholeAnswer(model, 1, 64);
    const { summary, outputs } = await streamedFile(source, to, feed, { stream: { time: 4 }, dims: { batch: 1 } });
    expectStreamed(outputs.y, want, summary.stream.outputs[0]);
  });
});

describe("--verify", () => {
  test("compares the chunks with the whole sequence, and the summary says how to call the model", async () => {
    const output = join(scratch(), "live.tflite");
    const { status, stdout } = tensorferry([
      "convert",
      await sourceOf(lookingAhead),
      "-o",
      output,
      "--stream",
      "time=4",
      "--verify",
    ]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/y +gives 4 steps on axis 1, with a delay of 5 steps; the last 5 come only with more input/);
    expect(stdout).toMatch(/Verified on \d+ samples[\s\S]*batch=1, time=200/);
  });

  test("fails a model that streams something else, or other chunks", async () => {
    const source = await sourceOf(lookingAhead);
    const { output } = await convert(source, { output: join(scratch(), "live.onnx"), stream: { time: 4 } });
    expect((await verify(source, output, { stream: { time: 4 } })).ok).toBe(true);
    expect((await verify(source, output, { stream: { time: 2 } })).ok).toBe(false);

    const first = lookingAhead.graph.nodes[0].inputs[1].constant.numeric;
    first[0] += 0.5;
    const changed = await sourceOf(lookingAhead).finally(() => first.set([first[0] - 0.5]));
    expect((await verify(changed, output, { stream: { time: 4 } })).outputs[0].problem).toBeDefined();
  });

  test("takes a whole sequence as its data", async () => {
    const options = { output: join(scratch(), "live.onnx"), stream: { time: 4 }, verify: true };
    const source = await sourceOf(denoiser);
    const { verification } = await convert(source, { ...options, data: randomFeed(denoiser, { batch: 1, time: 30 }) });
    expect(verification.cases).toEqual([{ sizes: "batch=1, time=28" }]);
    await expect(convert(source, { ...options, data: randomFeed(denoiser, { time: 3 }) })).rejects.toThrow(
      /shorter than one chunk/,
    );
  });
});

describe.each(["tflite", "onnx"])("--quantize, to %s,", (to) => {
  const options = { stream: { time: 4 }, dims: { batch: 1 }, verify: true };

  test.each([
    ["dynamic", stackedLstm],
    ["int8", stackedLstm],
    ["int8", lookingAhead],
  ])("%s keeps its error over a long stream", async (quantize, model) => {
    const { source, feed, want } = await wholeAnswer(model, 1);
    const calibrate = quantize === "int8" ? writeStacked(feedsFor(model, 8, 1, { batch: 1, time: 64 })) : undefined;
    const { summary, outputs } = await streamedFile(source, to, feed, { ...options, quantize, calibrate });
    const length = LENGTH - summary.stream.delay;
    const [got, wanted] = [span(outputs.y, 1, summary.stream.delay, length), span(want, 1, 0, length)];
    expect(decibels([{ y: got }], [{ y: wanted }], "y")).toBeGreaterThan(20);
  });
});

test("`run` starts the states at zero", async () => {
  const { source, feed, want } = await wholeAnswer(stackedLstm, 2, 4);
  const { output } = await convert(source, { output: join(scratch(), "live.onnx"), stream: { time: 4 } });
  const { y } = (await run(output, feed)).outputs;
  expectClose(Tensor.of("float32", y.shape, y.data), want);
});

test("samples that are no longer than a chunk are one stream", async () => {
  const source = await sourceOf(stackedLstm);
  const options = { output: join(scratch(), "live.tflite"), stream: { time: 4 }, dims: { batch: 1 }, quantize: "int8" };
  const steps = (count: number) => ({
    x: Tensor.of("float32", [count, 1, 16], randomFeed(stackedLstm, { batch: count, time: 1 }).x.numbers()),
  });
  const { quantization } = await convert(source, { ...options, calibrate: steps(160) });
  expect(quantization.samples).toMatchObject({ calibrating: 30, heldOut: 10 });
  await expect(convert(source, { ...options, calibrate: steps(30) })).rejects.toThrow(/too few chunks: 7/);
});

test.each([
  [{ stream: { tiem: 4 } }, /no such dynamic dimension.*time.*batch, time/],
  [{ stream: { time: 0 } }, /from 1 to/],
  [{ stream: { time: 2 ** 40 } }, /from 1 to/],
  [{ stream: {} }, /as in time=4/],
  [{ stream: { time: 4 }, dims: { time: 4 } }, /both --stream and --dim/],
])("%j is a usage error", async (options, message) => {
  const attempt = convert(await sourceOf(stackedLstm), { output: join(scratch(), "live.onnx"), ...options });
  await expect(attempt).rejects.toThrow(message);
  await expect(attempt).rejects.toBeInstanceOf(UsageError);
});
