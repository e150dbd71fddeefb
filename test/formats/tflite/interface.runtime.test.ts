import { readFileSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { decodeModel } from "../../../src/formats/tflite/schema/decode.js";
import { encodeModel, operatorCodeEntry, optionsEntry } from "../../../src/formats/tflite/schema/encode.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { scratch } from "../../harness/files.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { python } from "../../harness/python.js";
import { runFile } from "../../harness/runtimes.js";
import { random } from "../../harness/tensors.js";
import { expectRuns, PROFILES, written } from "./profiles.js";

const rng = random(2);

describe.each(PROFILES)("a %s file", (profile) => {
  it("keeps names and order, with outputs that are inputs, constants, repeated or read again", async () => {
    const model = buildModel({ "z:0": "float32[2, 3]", unused: "int32[1]", a: "float32[3]" }, (b, { "z:0": z, a }) => {
      const sum = b.add(z, a);
      const late = b.neg(b.abs(b.neg(b.exp(sum))));
      return { sum, "größe;0": z, again: sum, constant: b.vector([1, 2], "float32"), relu: b.relu(sum), late, a };
    });
    const run = await expectRuns(model, profile, [randomFeed(model), randomFeed(model, {}, 2)]);
    expect([run.inputs, run.outputs]).toEqual([model.inputs, model.outputs]);
  });

  it("stores a weight once, whichever subgraphs use it, and is the same each time", async () => {
    const weights = rng.uniform([64, 64]);
    const model = buildModel({ x: "float32[1, 64]" }, (b, { x }) => {
      const layer = (y) => b.tanh(b.matmul(y, b.constant(weights)));
      return {
        y: b.scan({ count: b.scalar(3), carried: [layer(x)] }, ({ carried }) => ({ carried: [layer(carried[0])] }))
          .carried[0],
      };
    });
    const { path } = await expectRuns(model, profile, [randomFeed(model)]);
    expect(statSync(path).size).toBeLessThan(1.5 * weights.byteLength);
    expect(readFileSync(await written(model, profile))).toEqual(readFileSync(path));
  });
});

it("runs in LiteRT at its declared sizes, which are 1 unless a window needs more", async () => {
  const model = buildModel({ x: "float32[batch, time, 2]" }, (b, { x }) => ({
    y: b.op("conv", [x, b.constant(rng.uniform([3, 7, 2]))], {
      layout: "channels_last",
      strides: [1],
      dilations: [1],
      pads: [0, 0],
      groups: 1,
    }),
  }));
  const run = await python("flatbuffer_schemas.run_by_position", await written(model, "tflite"), [
    rng.uniform([1, 8, 2]),
  ]);
  expect(run.signatures).toEqual([[-1, -1, 2]]);
  expect(run.outputs[0].shape).toEqual([1, 2, 3]);
});

it("has LiteRT read weights that stand behind the FlatBuffer, as they do past 2 GB", async () => {
  const graph = {
    tensors: ["x", "w", "y"].map((name) => ({ name, shape: [2], buffer: Number(name === "w") })),
    inputs: [0],
    outputs: [2],
    operators: [{ inputs: [0, 1], outputs: [2], ...optionsEntry("ADD", {}) }],
  };
  const chunk = Tensor.of("float32", [2], [10, 20]).bytes();
  const signature = {
    signatureKey: "serving_default",
    inputs: [{ name: "x" }],
    outputs: [{ name: "y", tensorIndex: 2 }],
  };
  const entry = {
    version: 3,
    operatorCodes: [operatorCodeEntry("ADD")],
    subgraphs: [graph],
    signatureDefs: [signature],
  };
  const path = `${scratch()}/model.tflite`;
  writeFileSync(path, Buffer.concat(encodeModel("TFL3", entry, [{ size: chunk.length, chunk }], 0)));
  const { results } = await runFile(path, [{ x: Tensor.of("float32", [2], [1, 2]) }]);
  expect(results[0].y.numbers()).toEqual([11, 22]);
});

it.each(["int8", "float16"] as const)(
  "keeps %s weights small, in the order that each kernel takes, in loops too",
  async (dtype) => {
    const model = buildModel({ x: "float32[1, 5, 5, 8]" }, (b, { x }) => {
      const stored = (shape: number[], axis: number) => {
        const scale = dtype === "int8" ? rng.uniform([shape[axis]], 0.01, 0.02) : Tensor.scalar("float32", 1);
        const operands = [rng.tensor(shape, dtype), scale, Tensor.generate(dtype, scale.shape, () => 0)];
        return b.op(
          "dequantize",
          operands.map((tensor) => b.constant(tensor)),
          { axis },
        );
      };
      const window = { layout: "channels_last", strides: [1, 1], dilations: [1, 1], pads: "same" } as const;
      const image = b.op(
        "conv",
        [b.op("conv", [x, stored([8, 3, 3, 1], 0)], { ...window, groups: 8 }), stored([6, 3, 3, 8], 0)],
        { ...window, groups: 1 },
      );
      const loop = b.scan({ count: b.scalar(9), carried: [image] }, ({ carried }) => ({
        carried: [b.tanh(b.matmul(carried[0], stored([6, 6], 1)))],
      }));
      return { y: loop.carried[0] };
    });
    const { ops, path } = await expectRuns(model, "tflite", [randomFeed(model)]);
    // Biases follow float16 weights.
    const count = dtype === "float16" ? 6 : 3;
    expect(ops).toMatchObject({ DEQUANTIZE: count, DEPTHWISE_CONV_2D: 1, CONV_2D: 1, FULLY_CONNECTED: 1 });
    expect(ops.TRANSPOSE).toBeUndefined();
    const bytes = readFileSync(path);
    const file = decodeModel({ name: path, size: bytes.length, read: (at, length) => bytes.subarray(at, at + length) });
    const tensors = file.subgraphs.flatMap((subgraph) => subgraph.tensors);
    expect(tensors.filter(({ type }) => type === dtype.toUpperCase())).toHaveLength(count);
    expect(await python("flatbuffer_schemas.undelegated", path)).toEqual(["WHILE"]);
  },
);
