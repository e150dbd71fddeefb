/** `--channels-last`, `--channels-first` and `--input-type`, against ONNX Runtime on the source. */
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { convert, UsageError, verify } from "../../src/index.js";
import { writeText } from "../formats/onnx/read/text.js";
import { FILE_NAMES, scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { expectSameAnswers, runFile } from "../harness/runtimes.js";
import { random } from "../harness/tensors.js";

const MEAN = [123.675, 116.28, 103.53];
const STD = [58.395, 57.12, 57.375];
const CAMERA = { channelsLast: ["x", "y"], inputTypes: { x: "uint8" }, mean: MEAN, std: STD } as const;
const TO_FIRST = [0, 3, 1, 2];
const TO_LAST = [0, 2, 3, 1];

const network = (padding: number) =>
  writeText({
    inputs: "float[N, 3, 6, 5] x, float[4, 3, 3, 3] w, float[4] w0",
    nodes: `c = Conv<pads=[${Array(4).fill(padding)}]>(x, w, w0) \n y = Relu(c)`,
  });

const transposed = (x: Tensor, perm: number[]) => python("numpy.transpose", x, perm);
const frames = [1, 2].map((batch) => random(batch).integers([batch, 6, 5, 3], 0, 256, "uint8"));
const normalized = (frame: Tensor) =>
  Tensor.generate("float32", frame.shape, (i) => (frame.numeric[i] - MEAN[i % 3]) / STD[i % 3]);

/** What the source gives for the frames, with the channels last. */
async function answersOf(source: string) {
  const feeds = await Promise.all(frames.map(async (frame) => ({ x: await transposed(normalized(frame), TO_FIRST) })));
  const { results } = await runFile(source, feeds, { source: true });
  return Promise.all(results.map(async ({ y }) => ({ y: await transposed(y, TO_LAST) })));
}

async function expectTakesFrames(padding: number, to) {
  const source = await network(padding);
  const feeds = frames.map((x) => ({ x }));
  return expectSameAnswers(source, to, feeds, { expected: await answersOf(source), options: CAMERA });
}

describe("a camera frame goes straight in", () => {
  test.each(["onnx", "savedmodel"])("to %s", async (to) => {
    const { summary } = await expectTakesFrames(1, to);
    expect(summary.inputs).toMatchObject([{ name: "x", dtype: "uint8", shape: ["N", 6, 5, 3] }]);
  });

  test("a layer without padding takes in the mean and the deviation", async () => {
    expect((await expectTakesFrames(0, "tflite")).ops).toEqual({ CAST: 1, CONV_2D: 1 });
  });

  test("a layer with padding leaves the mean outside", async () => {
    expect((await expectTakesFrames(1, "tflite")).ops).toEqual({ CAST: 1, SUB: 1, CONV_2D: 1 });
  });
});

test("the channels go back to the front", async () => {
  const source = await network(1);
  const output = join(scratch(), FILE_NAMES.tflite);
  await convert(source, { output, channelsLast: ["x", "y"] });
  const feeds = [{ x: random().uniform([2, 3, 6, 5]) }];
  const { results: expected } = await runFile(source, feeds, { source: true });
  const { ops } = await expectSameAnswers(output, "onnx", feeds, { expected, options: { channelsFirst: ["x", "y"] } });
  expect(ops.Transpose).toBeUndefined();
});

describe("with a convolution", () => {
  let source: string;
  beforeAll(async () => {
    source = await network(1);
  });

  test("verify compares through the change, and sees another mean", async () => {
    const output = join(scratch(), FILE_NAMES.tflite);
    const { verification } = await convert(source, { output, ...CAMERA, verify: true });
    expect(verification.ok).toBe(true);
    expect((await verify(source, output, CAMERA)).ok).toBe(true);
    expect((await verify(source, output, { ...CAMERA, mean: 127.5 })).ok).toBe(false);
  });

  test.each([
    [{ channelsLast: ["z"] }, /has no input or output z/],
    [{ channelsLast: ["x"], channelsFirst: ["x"] }, /named by both/],
    [{ inputTypes: { y: "uint8" } }, /has no input y/],
    [{ inputTypes: { x: "int4" } }, /takes uint8/],
    [{ mean: 3 }, /needs --input-type/],
    [{ inputTypes: { x: "uint8" }, std: [1, 0, 1] }, /cannot be 0/],
    [{ inputTypes: { x: "uint8" }, mean: [1, 2] }, /has no 2 channels/],
    [{ inputTypes: { x: "uint8" }, device: "gpu", dims: { N: 1 } }, /takes no uint8 input/],
  ])("%j is a usage error", async (options, message) => {
    const converting = convert(source, { output: join(scratch(), FILE_NAMES.tflite), ...options });
    await expect(converting).rejects.toThrow(message);
    await expect(converting).rejects.toThrow(UsageError);
  });
});
