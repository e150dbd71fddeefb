/** Sizes and values past what a runtime holds, at which it gives wrong values and no error. */
import { describe, expect, test } from "vitest";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { roundTo } from "../../src/passes/quantization/grid.js";
import { writeModel } from "../harness/files.js";
import { buildModel, randomFeed } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectClose, expectOutputs, random } from "../harness/tensors.js";
import { weights } from "../ops/case.js";
import { window } from "./networks.js";
import { settingFor } from "./settings.js";

const modelOf = (type: string, build) => buildModel({ x: type }, (b, { x }) => ({ y: build(b, x) }));

async function writtenFor(device: string, model) {
  const { target, options } = await settingFor(device);
  return writeModel(model, target, "model.tflite", options);
}

/** The interpreter is too slow at these sizes. */
async function expectAsInOnnx(device: string, model) {
  const feeds = [randomFeed(model)];
  const reference = await runFile(await writeModel(model, onnxTarget, "model.onnx"), feeds, { source: true });
  const { results } = await runFile(await writtenFor(device, model), feeds, await settingFor(device));
  expectOutputs(results, reference.results);
}

const conv = (b, x, kernel, attrs = {}) => b.op("conv", [x, kernel], { ...window([0, 0, 0, 0]), groups: 1, ...attrs });

function storedKernel(b, shape: number[]) {
  const levels = b.constant(random().integers(shape, -99, 99, "int8"));
  const scales = b.constant(random().uniform([shape[0]], 1e-4, 2e-4));
  const zeros = b.constant(Tensor.generate("int8", [shape[0]], () => 0));
  return b.op("dequantize", [levels, scales, zeros], { axis: 0 });
}

describe("on the GPU", () => {
  test.each([
    ["a mean of many rows", "float32[65536, 1, 256]", (b, x) => b.mean(x, [2])],
    ["a dense layer on many rows", "float32[600000, 4]", (b, x) => b.matmul(x, weights(b, [4, 4]))],
    ["arithmetic on five axes", "float32[1, 3, 33, 51, 53]", (b, x) => b.neg(x)],
    ["a vocabulary", "float32[9, 4]", (b, x) => b.add(b.matmul(x, weights(b, [4, 50_257])), weights(b, [50_257]))],
    ["a vocabulary past what folds", "float32[1, 4]", (b, x) => b.matmul(x, weights(b, [4, 262_400]))],
    ["a deep convolution", "float32[1, 34, 34, 1024]", (b, x) => conv(b, x, storedKernel(b, [64, 3, 3, 1024]))],
    ["a product of many matrices", "float32[201, 3, 64, 64]", (b, x) => b.matmul(x, x)],
    ["a join of many channels", "float32[4, 4001]", (b, x) => b.concat([x, b.neg(x)], 1)],
  ])("%s", (_, type, build) => expectAsInOnnx("gpu", modelOf(type, build)));

  test.each([
    ["groups of threads", "float32[65537, 256]", (b, x) => b.mean(x, [1])],
    ["texture", "float32[1, 1, 9000, 1]", (b, x) => conv(b, x, weights(b, [1, 1, 8193, 1]))],
  ])("what cannot be cut is refused: %s", async (reason, type, build) => {
    await expect(writtenFor("gpu", modelOf(type, build))).rejects.toThrow(reason);
  });

  test.each(["sin", "cos"])("%s of large angles", async (op) => {
    const x = Tensor.generate("float32", [2, 40], (i) => (-3) ** i / 7);
    const model = modelOf("float32[2, 40]", (b, angles) => b.op(op, [angles]));
    const { results } = await runFile(await writtenFor("gpu", model), [{ x }], await settingFor("gpu"));
    expectClose(results[0].y, Tensor.of("float32", x.shape, x.numbers().map(Math[op])), op);
  });
});

test.each(["strides", "dilations"])("TFLite Micro takes %s past 16 bits", (attribute) => {
  const build = (b, x) => conv(b, x, weights(b, [2, 1, 2, 2]), { [attribute]: [1, 33_000] });
  return expectAsInOnnx("micro", modelOf("float32[1, 1, 40000, 2]", build));
});

test("TFLite Micro keeps the digits of an image's mean", async () => {
  const x = Tensor.generate("float32", [1, 100, 100, 2], () => 0.3);
  const model = modelOf("float32[1, 100, 100, 2]", (b, image) => b.mean(image, [1, 2]));
  const { results } = await runFile(await writtenFor("micro", model), [{ x }], await settingFor("micro"));
  expectClose(results[0].y, Tensor.of("float32", results[0].y.shape, [0.3, 0.3]), "mean", 1e-6);
});

test("TFLite Micro rounds a far value to the near end of its grid", async () => {
  const model = modelOf("float32[1, 4]", (b, x) => roundTo(b, x, { dtype: "int8", scale: 2 ** -8, zero: -128 }));
  const feeds = [{ x: Tensor.of("float32", [1, 4], [1e30, -1e30, 2e7, 0.5]) }];
  const { results } = await runFile(await writtenFor("micro", model), feeds, await settingFor("micro"));
  expect(results[0].y.numbers()).toEqual([255 / 256, 0, 255 / 256, 0.5]);
});
