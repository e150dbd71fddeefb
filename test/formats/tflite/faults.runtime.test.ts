/** Graphs on which a kernel or the optimiser of LiteRT or `onert` is wrong, unless the file steers around it. */

import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Tensor } from "../../../src/graph/tensor.js";
import { convert } from "../../../src/index.js";
import { fromLevels, roundTo } from "../../../src/passes/quantization/grid.js";
import { scratch } from "../../harness/files.js";
import { buildModel, interpretModel, randomFeed } from "../../harness/models.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers, runFile } from "../../harness/runtimes.js";
import { expectOutputs, random } from "../../harness/tensors.js";
import { writeText } from "../onnx/read/text.js";
import { expectRuns, PROFILES, written } from "./profiles.js";

const rng = random(8);
const weights = (b, ...shape: number[]) => b.constant(rng.uniform(shape));
const window = (strides: number[], dilations: number[], pads) => ({
  layout: "channels_last",
  strides,
  dilations,
  pads,
});
const SUMMING = { axis: 2, exclusive: false, reverse: false };
const product = (b, x, y, transposeA = false, transposeB = false) => b.op("matmul", [x, y], { transposeA, transposeB });

/** Runs the graph once for each set of sizes, in one loaded model. */
function runs(profile, inputs, body, sizes = [{}]) {
  const model = buildModel(inputs, body);
  const feeds = sizes.map((each, seed) => randomFeed(model, each, seed + 1));
  return expectRuns(model, profile, feeds);
}

describe("LiteRT", () => {
  it.each(["1, 6, 6, 6", "n, d, 6, 5"])("dilates convolutions of volumes of [%s]", async (shape) => {
    const body = (b, { x }) => ({
      dilated: b.op("conv", [x, weights(b, 4, 3, 3, 3, 16)], { ...window([1, 1, 1], [2, 2, 2], "same"), groups: 1 }),
      transposed: b.op("conv_transpose", [x, weights(b, 16, 2, 2, 2, 3)], {
        ...window([2, 1, 1], [2, 1, 3], [0, 1, 0, 0, 0, 1]),
        groups: 1,
        outputPadding: [1, 0, 0],
      }),
    });
    await runs("tflite", { x: `float32[${shape}, 16]` }, body, [
      { n: 2, d: 5 },
      { n: 1, d: 2 },
    ]);
  });

  it("pools single pixels twice over, for two readers", async () => {
    const plain = window([1, 1], [1, 1], [0, 0, 0, 0]);
    const pool = { ...plain, kernel: [1, 1], ceil: false };
    await runs("tflite", { x: "float32[2, 1, 4, 2]" }, (b, { x }) => {
      const image = b.op("conv", [x, weights(b, 24, 1, 2, 2)], { ...plain, groups: 1 });
      const y = b.op("average_pool", [b.op("max_pool", [image], pool)], { ...pool, includePad: false });
      return { size: b.abs(y), isNegative: b.less(y, 0) };
    });
  });

  it("keeps both a ReLU and a clip where the reshapes between them cancel", async () => {
    await runs("tflite", { x: "float32[1, 1, 6, 2]" }, (b, { x }) => {
      const image = b.op("conv", [x, weights(b, 4, 1, 1, 2)], { ...window([1, 1], [1, 1], [0, 0, 0, 0]), groups: 1 });
      return { y: b.clip(b.unsqueeze(b.relu(b.squeeze(image, [1])), [1]), -1, 1) };
    });
  });

  it("takes the sine and the root of huge inputs", async () => {
    const model = buildModel({ x: "float32[n]" }, (b, { x }) => ({ sine: b.op("sin", [x]), root: b.sqrt(x) }));
    await expectRuns(model, "tflite", [{ x: Tensor.of("float32", [3], [1.7e9, 3e38, 4]) }]);
  });

  it("keeps the sine of a layer's huge result within ±1", async () => {
    const model = buildModel({ x: "float32[6, 8]" }, (b, { x }) => ({
      y: b.op("cos", [b.matmul(x, weights(b, 8, 16))]),
    }));
    const x = Tensor.generate("float32", [6, 8], (i) => 10 ** (8 + 4 * Math.floor(i / 8)));
    const { results } = await runFile(await written(model, "tflite"), [{ x }]);
    expect(results[0].y.numbers().filter((cosine) => !(Math.abs(cosine) <= 1.0001))).toEqual([]);
  });

  it("hands a reshape out of XNNPACK in the call after an empty one", async () => {
    const body = (b, { x }) => ({ y: b.op("cum_sum", [b.reshape(b.tanh(x), [-1, 2, 3])], SUMMING) });
    await runs("tflite", { x: "float32[n, 6]" }, body, [{ n: 2 }, { n: 0 }, { n: 3 }]);
  });

  it("keeps the shape of zeros that meet a bound", async () => {
    await runs("tflite", { x: "float32[2, 4]", y: "float32[4]" }, (b, { x, y }) => ({
      product: b.max(b.mul(x, 0), y),
      quotient: b.min(b.exp(b.div(0, x)), y),
    }));
  });

  it("takes no sum for a mean that it is not", async () => {
    await runs("tflite", { x: "float32[2, 4]", y: "float32[2, n]" }, (b, { x, y }) => ({
      harmonic: b.div(4, b.sum(b.exp(x), [1])),
      halved: b.div(b.sum(b.exp(b.pad(y, [0, 0], [0, 1])), [1]), 2),
    }));
  });

  it("gives NaN for a mean of nothing, between calls that have something", async () => {
    const body = (b, { x }) => ({ y: b.tanh(b.mean(b.exp(x), [1])) });
    await runs("tflite", { x: "float32[2, n, 3]" }, body, [{ n: 4 }, { n: 0 }, { n: 2 }]);
  });

  it("squares a transposed tensor", async () => {
    await runs("tflite", { x: "float32[3, 2, 3]" }, (b, { x }) => {
      const t = b.transpose(x, [1, 0, 2]);
      return { y: product(b, t, t) };
    });
  });

  it("multiplies matrices without rows, terms or columns, between calls that have some", async () => {
    const full = { m: 2, k: 3, n: 4 };
    const sizes = [full, { ...full, m: 0 }, { ...full, k: 0 }, { ...full, n: 0 }, { m: 0, k: 0, n: 0 }, full];
    const body = (b, { x, y, w }) => ({
      plain: product(b, x, y),
      transposed: product(b, y, x, true, true),
      biased: b.add(product(b, x, w), weights(b, 5)),
    });
    await runs("tflite", { x: "float32[2, m, k]", y: "float32[k, n]", w: "float32[k, 5]" }, body, sizes);
  });

  it("pads no product of attention", async () => {
    const { ops } = await runs("tflite", { x: "float32[n, time, 4]" }, (b, { x }) => ({
      y: product(b, b.op("softmax", [product(b, x, x, false, true)], { axis: 2 }), x),
    }));
    expect(ops).toEqual({ BATCH_MATMUL: 2, SOFTMAX: 1 });
  });

  it("takes roots of 0 and infinity, and keeps RSQRT behind an ε", async () => {
    const model = buildModel({ x: "float32[4]" }, (b, { x }) => ({
      root: b.sqrt(x),
      inverse: b.op("rsqrt", [x]),
      normalised: b.op("rsqrt", [b.add(x, 1e-5)]),
    }));
    const x = Tensor.of("float32", [4], [0, 4, 0.25, Infinity]);
    const { ops } = await expectRuns(model, "tflite", [{ x }]);
    expect(ops).toMatchObject({ RSQRT: 1, SQRT: 1 });
  });

  it("takes roots behind a layer, from the least normal float to the largest", async () => {
    const model = buildModel({ x: "float32[n, 2]" }, (b, { x }) => {
      const y = b.matmul(x, b.constant(Tensor.of("float32", [2, 2], [0, 1, 0.99, 0])));
      const variance = b.add(b.mean(b.mul(y, 0.5), [1], true), 1e-5);
      return { root: b.sqrt(y), deviation: b.sqrt(variance) };
    });
    const x = Tensor.of("float32", [4, 2], [1.3e-38, 0, 2, 2 ** 100, 1e31, 8e37, 1.3e38, 3.4e38]);
    const { results } = await runFile(await written(model, "tflite"), [{ x }]);
    for (const [name, expected] of Object.entries(interpretModel(model, { x }))) {
      const ratios = results[0][name]
        .numbers()
        .map((root, i) => (root === expected.data[i] ? 1 : root / expected.data[i]));
      for (const ratio of ratios) expect(ratio, name).toBeCloseTo(1, 5);
    }
  });

  it("slices an axis to nothing, beside a dynamic one", async () => {
    await runs("tflite", { x: "float32[n, 1, 2]" }, (b, { x }) => ({
      y: b.pad(b.slice(x, 1, 0, 0), [0, 2, 0], [0, 0, 0]),
    }));
  });

  it("takes the log-softmax of empty rows", async () => {
    const body = (b, { x }) => ({ y: b.op("log_softmax", [x], { axis: 1 }) });
    await runs("tflite", { x: "float32[2, n]" }, body, [{ n: 3 }, { n: 0 }]);
  });

  it("multiplies an empty batch by one matrix", async () => {
    const body = (b, { x }) => ({ left: product(b, weights(b, 2, 3), x), right: product(b, x, weights(b, 2, 4, 5)) });
    await runs("tflite", { x: "float32[n, 1, 3, 4]" }, body, [{ n: 2 }, { n: 0 }]);
  });

  it("convolves as many images as the data picks, which may be none", async () => {
    const model = buildModel({ x: "float32[3, 4, 4, 2]", keep: "bool[3]" }, (b, { x, keep }) => {
      const crops = b.gather(x, b.reshape(b.op("non_zero", [keep]), [-1]));
      const y = b.op("conv", [crops, weights(b, 2, 3, 3, 2)], { ...window([1, 1], [1, 1], "same"), groups: 1 });
      return { y: b.op("max_pool", [y], { ...window([2, 2], [1, 1], [0, 0, 0, 0]), kernel: [2, 2], ceil: false }) };
    });
    const picks = [
      [1, 0, 1],
      [0, 0, 0],
    ].map((keep) => Tensor.of("bool", [3], keep));
    await expectRuns(
      model,
      "tflite",
      picks.map((keep) => ({ ...randomFeed(model), keep })),
    );
  });

  it("divides and slices by sizes that pass 32 bits on the way", async () => {
    const body = (b, { x }) => ({
      length: b.div(b.mul(b.size(x, 0), 2 ** 30 + 1), 44100),
      rest: b.mod(b.mul(b.size(x, 0), -(2 ** 31) - 3), 1000),
      head: b.slice(x, 1, 0, b.add(b.mul(b.size(x, 0), 2 ** 31), 1)),
    });
    await runs("tflite", { x: "float32[n, 3]" }, body, [{ n: 2 }, { n: 5 }]);
  });

  it("marks nothing for an index past 32 bits", async () => {
    const model = buildModel({ x: "int64[4]" }, (b, { x }) => ({
      y: b.op("one_hot", [x, b.scalar(3), b.scalar(0, "float32"), b.scalar(1, "float32")]),
    }));
    await expectRuns(model, "tflite", [{ x: Tensor.of("int64", [4], [2 ** 32 + 1, 2, -(2 ** 32), 3]) }]);
  });
});

describe("onert", () => {
  it("multiplies by a constant from the left", async () => {
    await runs("circle", { x: "float32[2, 3, 4]" }, (b, { x }) => ({
      matrix: product(b, weights(b, 5, 3), x),
      batch: product(b, weights(b, 2, 4, 5), x, true, true),
    }));
  });

  it("follows a batch that changes, through ops whose shape it cannot infer", async () => {
    const blocks = { layout: "channels_last", block: 2 };
    const body = (b, { x }) => ({
      scores: b.op("log_softmax", [x], { axis: 3 }),
      deep: b.op("space_to_depth", [x], blocks),
      wide: b.op("depth_to_space", [x], blocks),
    });
    await runs("circle", { x: "float32[n, 2, 4, 4]" }, body, [{ n: 2 }, { n: 3 }, { n: 1 }]);
  });

  it("pads an image that turns out to be as large as the kernel", async () => {
    const same = window([1, 1], [1, 1], "same");
    const body = (b, { x }) => ({
      dense: b.op("conv", [x, weights(b, 2, 3, 3, 4)], { ...same, groups: 1 }),
      depthwise: b.op("conv", [x, weights(b, 4, 3, 3, 1)], { ...same, groups: 4 }),
    });
    await runs("circle", { x: "float32[1, h, w, 4]" }, body, [
      { h: 3, w: 3 },
      { h: 5, w: 4 },
    ]);
  });

  it("follows operands that begin to broadcast in a later call", async () => {
    const body = (b, { x, y, z }) => ({ sum: b.add(x, y), difference: b.sub(z, y) });
    const sizes = [
      { n: 3, m: 3, k: 3 },
      { n: 1, m: 3, k: 3 },
      { n: 3, m: 1, k: 3 },
      { n: 3, m: 3, k: 1 },
    ];
    await runs("circle", { x: "float32[2, 3, 3]", y: "float32[n, m]", z: "float32[k]" }, body, sizes);
  });

  it("keeps the digits of a long sum", async () => {
    const model = buildModel({ x: "float32[1, 600, 600]" }, (b, { x }) => ({ y: b.sum(x, [1, 2]) }));
    await expectRuns(model, "circle", [{ x: Tensor.generate("float32", [1, 600, 600], () => 0.1) }]);
  });

  it("leaves nothing of a slice that starts past the end", async () => {
    const body = (b, { x }) => ({ y: b.concat([x, b.slice(x, 1, 2, 9)], 1) });
    await runs("circle", { x: "float32[2, n]" }, body, [{ n: 4 }, { n: 2 }, { n: 1 }]);
  });

  const strided = window([2, 2], [1, 1], "same");

  it.each([
    ["conv", (b, x) => b.op("conv", [x, weights(b, 2, 3, 3, 4)], { ...strided, groups: 1 })],
    ["max_pool", (b, x) => b.op("max_pool", [x], { ...strided, kernel: [3, 3], ceil: false })],
    [
      "average_pool",
      (b, x) => b.op("average_pool", [x], { ...strided, kernel: [3, 3], ceil: false, includePad: false }),
    ],
  ])("asks for the size on which the padding of a %s depends", async (_, layer) => {
    const model = buildModel({ x: "float32[1, height, 6, 4]" }, (b, { x }) => ({ y: layer(b, x) }));
    await expect(written(model, "circle")).rejects.toThrow(/--dim height=N/);
  });

  it.each(["float16", "uint8"])("is given no input of %s, even one that is only passed on", async (dtype) => {
    const model = buildModel({ x: `${dtype}[2]` }, (_, { x }) => ({ y: x }));
    await expect(written(model, "circle")).rejects.toThrow(`an input or output is ${dtype}`);
  });
});

describe.each(PROFILES)("%s", (profile) => {
  it("strides unevenly over a padded image of one pixel", async () => {
    await runs(profile, { x: "float32[4, 1, 1, 12]" }, (b, { x }) => ({
      y: b.op("conv", [x, weights(b, 24, 1, 1, 1)], { ...window([2, 1], [1, 1], [1, 0, 0, 2]), groups: 12 }),
    }));
  });

  it("refuses a size that the file cannot hold", async () => {
    const model = buildModel({ x: "float32[1, 99999999999]" }, (b, { x }) => ({ y: b.relu(x) }));
    await expect(written(model, profile)).rejects.toThrow(/"x" has the shape \[1, 99999999999\]/);
  });
});

it("XNNPACK skips no copy after a call in which LiteRT's memory grew", async () => {
  const source = await writeText({
    inputs: "float[1, 1, 4] x, int64 n, float[2, 1, 4] w1, float[8, 2, 3] w2",
    nodes: `first = Conv <pads = [2, 2]> (x, w1)
      y0, y1 = Loop (n, "", first) <body = step (int64 i, bool go, float[1, 2, 5] h) => (bool on, next, row) {
        on = Identity(go)
        row = Conv <pads = [1, 1]> (h, w2)
        sum = ReduceSum <keepdims = 0> (row)
        bounded = Tanh(sum)
        next = Add(h, bounded)
      }>`,
  });
  const { output } = await convert(source, { output: join(scratch(), "model.tflite") });
  const feed = { x: rng.uniform([1, 1, 4]), n: Tensor.scalar("int64", 4) };
  expect(await python("runtimes.loads_that_change", output, feed, 100)).toBe(0);
});

it("XNNPACK skips no part of a concatenation in a call with larger sizes", async () => {
  const body = (b, { x }) => {
    const grow = (rows) =>
      b.concat([b.div(b.gather(x, 0), b.add(rows, b.cast(b.equal(rows, 0), "float32"))), b.tanh(x)], 0);
    return { y: b.relu([1, 2, 3, 4, 5].reduce(grow, b.tanh(x))) };
  };
  await runs("tflite", { x: "float32[n, m, 1, 4]" }, body, [
    { n: 1, m: 1 },
    { n: 4, m: 4 },
    { n: 2, m: 8 },
  ]);
});

it("NMS of many boxes sorts them all only where the best few fall short", async () => {
  const source = await writeText({
    inputs: "float[1, N, 4] boxes, float[1, 1, N] scores",
    constants: "int64[1] most = {10}, float[1] overlap = {0.5}, float[1] least = {0.2}",
    nodes: "y = NonMaxSuppression(boxes, scores, most, overlap, least)",
  });
  /** The best boxes lie in heaps of this many, of which one is kept. Scores tie in pairs. */
  const heaped = (count: number, heap: number) => ({
    boxes: Tensor.generate("float32", [1, count, 4], (i) => 2 * Math.floor(i / 4 / heap) + (i % 4 < 2 ? 0 : 1)),
    scores: Tensor.generate("float32", [1, 1, count], (i) => 1 - Math.floor(i / 2) / (count / 2)),
  });
  const { ops } = await expectSameAnswers(source, "tflite", [
    heaped(900, 1),
    heaped(900, 50),
    heaped(900, 300),
    heaped(8, 2),
  ]);
  expect(ops.IF).toBe(1);
});

it("LiteRT carries a tensor that grows from no rows to one", async () => {
  const body = (b, { x, n }) => {
    const { carried } = b.scan(
      { count: n, carried: [b.zeros([0, 3], "float32")], sliced: [] },
      ({ carried: [rows] }) => ({
        carried: [b.concat([rows, x], 0)],
        stacked: [],
      }),
    );
    return { y: carried[0] };
  };
  const model = buildModel({ x: "float32[1, 3]", n: "int64[]" }, body);
  const feeds = [1, 3].map((n) => ({ x: rng.uniform([1, 3]), n: Tensor.scalar("int64", n) }));
  await expectRuns(model, "tflite", feeds);
});

it.each(PROFILES)("%s keeps the digits of a large image's statistics", async (profile) => {
  const model = buildModel({ x: "float32[1, 384, 384, 2]" }, (b, { x }) => ({
    y: b.op("instance_norm", [x, weights(b, 2), weights(b, 2)], { layout: "channels_last", epsilon: 1e-5 }),
  }));
  const feed = { x: Tensor.generate("float32", [1, 384, 384, 2], (i) => (i % 7 < 4 ? 0.1 : 2.3)) };
  const { results } = await runFile(await written(model, profile), [feed]);
  expectOutputs(results, [interpretModel(model, feed)], profile, 1e-5);
});

it.each(PROFILES)("%s keeps the digits of a small image's mean, where most pixels are alike", async (profile) => {
  const shape = [1, 30, 30, 16];
  const model = buildModel({ x: `float32[${shape}]` }, (b, { x }) => ({
    y: b.op("instance_norm", [x, weights(b, 16), weights(b, 16)], { layout: "channels_last", epsilon: 1e-5 }),
  }));
  const feed = { x: Tensor.generate("float32", shape, (i) => 3.174 + (i % 16) / 7 + (i % 17 === 0 ? 1 : 0)) };
  const { results } = await runFile(await written(model, profile), [feed]);
  expectOutputs(results, [interpretModel(model, feed)], profile, 1e-5);
});

it("onert pads rows by their own stride after a resize", async () => {
  const body = (b, { x }) => ({
    y: b.op("conv", [x, weights(b, 5, 4, 1, 3)], { ...window([3, 2], [2, 1], [2, 0, 2, 0]), groups: 1 }),
  });
  await runs("circle", { x: "float32[1, 9, w, 3]" }, body, [{ w: 11 }, { w: 8 }]);
});

it("bounds levels at 6, where their own grid has no such level", async () => {
  const model = buildModel({ x: "float32[1, 4]" }, (b, { x }) => {
    const coarse = { dtype: "int8", scale: 0.8, zero: 0 } as const;
    const levels = roundTo(b, x, coarse);
    const identity = b.constant(Tensor.generate("int8", [4, 4], (i) => Number(i % 5 === 0)));
    const layer = roundTo(b, b.matmul(levels, fromLevels(b, identity, { ...coarse, scale: 1 })), coarse);
    const rounded = roundTo(b, b.clip(levels, 0, 6), { dtype: "int8", scale: 0.05, zero: -128 });
    return { layer, rounded, bounded: b.clip(roundTo(b, x, { ...coarse, scale: 0.7 }), 0, 6) };
  });
  await expectRuns(model, "tflite", [{ x: Tensor.of("float32", [1, 4], [-1, 1.6, 7, 50]) }]);
});
