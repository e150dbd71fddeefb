/** A grid over the options of LSTM, GRU and RNN. The layers of one op share a model, so that it is converted once. */
import { join } from "node:path";
import { describe, it } from "vitest";
import { Tensor } from "../../../../src/graph/tensor.js";
import { scratch } from "../../../harness/files.js";
import { python } from "../../../harness/python.js";
import { expectSameAnswers } from "../../../harness/runtimes.js";
import { random } from "../../../harness/tensors.js";
import { replay } from "./text.js";

const DIRECTIONS = ["forward", "reverse", "bidirectional"];
const INPUTS = [[], ["B"], ["h"], ["lengths"], ["B", "lengths", "h"]];
const GRID = {
  LSTM: { inputs: [...INPUTS, ["c"], ["P"], ["B", "lengths", "h", "c", "P"]], variants: [{}] },
  GRU: { inputs: INPUTS, variants: [{}, { linear_before_reset: 1 }] },
  RNN: { inputs: INPUTS, variants: [{}] },
};

const both = { direction: "bidirectional" };
/** Options that the NumPy equations leave to ONNX Runtime. Each is tried with all the optional inputs, and with none. */
const TUNED = {
  LSTM: [
    { clip: 0.4 },
    { input_forget: 1 },
    { input_forget: 1, clip: 0.7, ...both },
    { activations: ["HardSigmoid", "Elu", "LeakyRelu"] },
    {
      activations: ["HardSigmoid", "ScaledTanh", "Softsign", "Sigmoid", "Affine", "Softplus"],
      activation_alpha: [0.3, 0.8, 0.6],
      activation_beta: [0.4, 1.3, 0.1],
      ...both,
    },
  ],
  GRU: [
    { clip: 0.4 },
    { clip: 0.4, linear_before_reset: 1, ...both },
    { activations: ["Sigmoid", "ThresholdedRelu", "HardSigmoid", "Relu"], activation_alpha: [0.1], ...both },
  ],
  RNN: [
    { clip: 0.4 },
    { activations: ["Relu"] },
    { activations: ["Tanh", "LeakyRelu"], activation_alpha: [0.3, 0.7], activation_beta: [0.5, 0.5], ...both },
    { activations: ["ScaledTanh", "Elu"], activation_alpha: [0.9, 0.7], activation_beta: [1.2, 0.5], ...both },
  ],
};

const plainLayers = (op: string) =>
  DIRECTIONS.flatMap((direction) =>
    GRID[op].inputs.flatMap((inputs) =>
      GRID[op].variants.map((variant) => ({ op, inputs, attributes: { direction, ...variant } })),
    ),
  );

const tunedLayers = (op: string) =>
  TUNED[op].flatMap((attributes) => [[], GRID[op].inputs.at(-1)].map((inputs) => ({ op, inputs, attributes })));

function feed(time: number, lengths: number[], batchFirst = false) {
  const rng = random(time);
  const rows = (count: number, width: number) =>
    rng.uniform([...(batchFirst ? [lengths.length, count] : [count, lengths.length]), width]);
  const states = ["h", "c"].flatMap((state) => [1, 2].map((count) => [`initial_${state}${count}`, rows(count, 5)]));
  return { x: rows(time, 3), lengths: Tensor.of("int32", [lengths.length], lengths), ...Object.fromEntries(states) };
}

async function write(layers: object[], layout: number, sizes: (string | number)[]) {
  const path = join(scratch(), "layers.onnx");
  await python("onnx_recurrent.write", path, layers, layout, sizes);
  return path;
}

describe.each(["LSTM", "GRU", "RNN"])("%s", (op) => {
  const layers = [...plainLayers(op), ...tunedLayers(op)];
  const dynamicTargets = ["onnx", "savedmodel", "tflite"] as const;

  it.each(dynamicTargets)("takes every option on %s, at any length and batch size", async (target) => {
    const feeds = [feed(6, [6, 2, 0, 5]), feed(1, [1]), feed(21, [20, 21])];
    await expectSameAnswers(await write(layers, 0, ["time", "batch"]), target, feeds);
  });

  it.each(["tflite", "circle"] as const)("takes every option on %s, at fixed sizes", async (target) => {
    await expectSameAnswers(await write(layers, 0, [5, 3]), target, [feed(5, [5, 1, 3]), feed(5, [0, 5, 4])]);
  });

  it.each(dynamicTargets)("follows the standard's equations with layout=1 on %s", async (target) => {
    const fullest = plainLayers(op).filter(({ inputs }) => inputs.length === 0 || inputs === GRID[op].inputs.at(-1));
    const feeds = [feed(6, [6, 2, 5], true), feed(3, [3], true)];
    const expected = await Promise.all(
      feeds.map((inputs) => python("onnx_recurrent.batch_first_answers", fullest, inputs)),
    );
    await expectSameAnswers(await write(fullest, 1, ["time", "batch"]), target, feeds, { expected });
  });
});

replay({
  "a GRU keeps its state beside a huge candidate": {
    inputs: "float[1, 1, 1] x, float[1, 1, 1] h",
    constants: "float[1, 3, 1] k = {1, 1, 1}, float[1, 3, 1] r = {0, 0, 0}",
    nodes: `y = GRU <hidden_size = 1, activations = ["Sigmoid", "Relu"]> (x, k, r, , , h)`,
    feed: () => ({ x: Tensor.of("float32", [1, 1, 1], [1e9]) }),
  },
});
