import { describe, expect, test } from "vitest";
import { python } from "../../harness/python.js";
import { expectSamples, lazily } from "./samples.js";

/** How many ONNX nodes of each recurrent kind there are, with a bidirectional one counted once for each direction. */
const recurrence = (path: string) => python("onnx_loops.recurrence", path);

type Row = [builder: string, args: unknown[], fused: Record<string, number>];

const keras = (version: number): Row[] => [
  ["plain", [version], { LSTM: 7, GRU: 5, RNN: 2 }],
  ["given_states", [version], { LSTM: 1, GRU: 1 }],
  ["masked", [version], { LSTM: 4, GRU: 2, RNN: 1 }],
  ["custom_cells", [version], { LSTM: 1, GRU: 2, loop: 1 }],
  ["masked_convolutional", [version], { loop: 1 }],
];

const grid: Row[] = [
  ...keras(2),
  ...keras(3),
  ["dynamic_rnn", [false], { LSTM: 3, GRU: 4, RNN: 1 }],
  ["dynamic_rnn", [true], { LSTM: 3, GRU: 4, RNN: 1 }],
  ["trained_rnn", [], { loop: 1 }],
  // A fused LSTM gives neither its gates nor the cell state of every step.
  ["block_cells", [], { LSTM: 2, loop: 3 }],
  ["cudnn", [], { LSTM: 2, GRU: 1, RNN: 4 }],
];

describe.each(grid)("%s %j", (builder, args, fused) => {
  const model = lazily(`tf_recurrent.${builder}`, ...args);

  test("onnx, with each known cell fused", async () => {
    const { path } = await expectSamples(await model(), "onnx");
    expect(await recurrence(path)).toEqual(fused);
  });

  test("tflite", async () => {
    await expectSamples(await model(), "tflite");
  });
});

describe.each([2, 3].flatMap((version) => [1, 2, 3].map((rank) => [version, rank])))(
  "Keras %i ConvLSTM%iD",
  (version, rank) => {
    const model = lazily("tf_recurrent.convolutional", version, rank);

    test("onnx, in loops of the form that TensorRT takes", async () => {
      const { path, ops } = await expectSamples(await model(), "onnx");
      expect(Object.keys(ops).filter((op) => op.includes("Sequence"))).toEqual([]);
      const loops = await python("onnx_loops.describe", path);
      expect(loops.length).toBeGreaterThan(1);
      for (const { ops, ...form } of loops) {
        expect(form).toMatchObject({ counted: true, constantWeights: true, fixedShapes: true, carried: 2 });
        expect(ops.Conv).toBe(1);
        expect(ops.Transpose).toBeUndefined();
      }
      expect(loops.some(({ scanOutputs }) => scanOutputs === 1)).toBe(true);
    });

    test("tflite", async () => {
      await expectSamples(await model(), "tflite");
    });
  },
);
