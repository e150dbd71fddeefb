/** Tensors without elements, on which many of the runtimes' kernels fail. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { convert } from "../../src/index.js";
import { scratch } from "../harness/files.js";
import { expectSameAnswers } from "../harness/runtimes.js";
import { random } from "../harness/tensors.js";
import { writeText } from "./onnx/read/text.js";

const rng = random(14);
const TARGETS = ["onnx", "savedmodel", "tflite"] as const;
const NOTE = /Add --allow-empty/;

/** Each has the shapes of its inputs for a size. The first call is the empty one, and so is the third. */
const MODELS = {
  "convolutions and a pool of no images": {
    inputs: "float[N, 3, 8, 8] x, float[4, 3, 3, 3] w1, float[4, 2, 2, 2] w2",
    nodes: `a = Conv <pads = [1, 1, 1, 1]> (x, w1)
      b = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (a)
      c = ConvTranspose <strides = [2, 2]> (b, w2)
      y = SpaceToDepth <blocksize = 2> (c)`,
    shapes: (n) => ({ x: [n, 3, 8, 8] }),
  },
  "attention over no positions": {
    inputs: "float[2, N, 4] q, float[2, 4, N] k, float[2, N, 3] v",
    nodes: "s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v)",
    shapes: (n) => ({ q: [2, n, 4], k: [2, 4, n], v: [2, n, 3] }),
  },
  "a sum of no products": {
    inputs: "float[6, N, 2] x, float[N] v",
    nodes: 'y = Einsum <equation = "abc,b->ca"> (x, v)',
    shapes: (n) => ({ x: [6, n, 2], v: [n] }),
  },
  "copies between XNNPACK's partitions": {
    inputs: "float[N, 4] a, float[N, 4] b",
    constants: "int64 one = {1}",
    nodes: `rows = Concat <axis = 0> (a, b)
      y0, y1 = Split <axis = 1, num_outputs = 2> (a)
      sums = CumSum(rows, one)
      t = Tanh(sums)
      y2 = Mul(t, sums)`,
    shapes: (n) => ({ a: [n, 4], b: [n, 4] }),
  },
  "a matrix that is spread over no batch": {
    inputs: "float[N, 2, 5, 6] x, float[6, 3] v",
    nodes: "y = MatMul(x, v)",
    shapes: (n) => ({ x: [n, 2, 5, 6], v: [6, 3] }),
  },
  "a reshape whose 0 copies another size": {
    inputs: "float[2, N, 2, 6] x",
    constants: "int64[2] lead = {1, -1}, int64[2] tail = {2, 6}",
    nodes: "n = Shape <start = 1, end = 2> (x) sizes = Concat <axis = 0> (lead, n, tail) y = Reshape(x, sizes)",
    shapes: (n) => ({ x: [2, n, 2, 6] }),
  },
  "a product of no terms, with a bias": {
    inputs: "float[3, N] x, float[N, 2] v",
    constants: "float[2] bias = {1.5, -2}",
    nodes: "p = MatMul(x, v) y = Add(p, bias)",
    shapes: (n) => ({ x: [3, n], v: [n, 2] }),
  },
  "the means of no channels": {
    inputs: "float[2, N, 3, 4] x",
    constants: "int64[2] axes = {2, 3}",
    nodes: "y = ReduceMean(x, axes)",
    shapes: (n) => ({ x: [2, n, 3, 4] }),
  },
  "a hardmax of no positions": {
    inputs: "float[2, N] x, float[N, 3] z",
    nodes: "y0 = Hardmax(x) y1 = Hardmax <axis = 0> (z) y2 = Hardmax(z)",
    shapes: (n) => ({ x: [2, n], z: [n, 3] }),
  },
  "samples of an image without pixels": {
    inputs: "float[1, 2, N, 3] x, float[1, 2, 2, 2] grid",
    nodes: "y = GridSample(x, grid)",
    shapes: (n) => ({ x: [1, 2, n, 3], grid: [1, 2, 2, 2] }),
  },
};

const feedsOf = (shapes) =>
  [0, 3, 0, 1].map((n) =>
    Object.fromEntries(Object.entries<number[]>(shapes(n)).map(([name, shape]) => [name, rng.uniform(shape)])),
  );

describe.each(TARGETS)("--allow-empty for %s", (to) => {
  it.each(Object.entries(MODELS))("takes %s", async (_, model) => {
    const options = { allowEmpty: true };
    const { summary } = await expectSameAnswers(await writeText(model), to, feedsOf(model.shapes), { options });
    expect(summary.notes.join()).not.toMatch(NOTE);
  });
});

it("an operand that is broadcast needs the flag, for a size of 1 after an empty first call in LiteRT", async () => {
  const source = await writeText({
    inputs: "float[5, N, 6] x",
    constants: "int64[1] first = {0}",
    nodes: `sums = ReduceSum(x, first)
      sizes = Shape(x)
      fill = ConstantOfShape <value = float[1] {2.5}> (sizes)
      spread = Mul(sums, fill)
      y = Unsqueeze(spread, first)`,
  });
  const { notes } = await convert(source, { output: join(scratch(), "m.tflite") });
  expect(notes.join()).toMatch(NOTE);
  const feeds = [0, 1].map((n) => ({ x: rng.uniform([5, n, 6]) }));
  await expectSameAnswers(source, "tflite", feeds, { options: { allowEmpty: true } });
});

it.each(TARGETS)("a hardmax along a fixed size of 0 converts to %s", async (to) => {
  const source = await writeText({ inputs: "float[2, 0] x", nodes: "y = Hardmax(x)" });
  await expectSameAnswers(source, to, [{ x: rng.uniform([2, 0]) }]);
});

describe.each(TARGETS)("a layer without inputs keeps its bias in %s", (to) => {
  it.each(["3", "N"])("on %s rows", async (rows) => {
    const source = await writeText({
      inputs: `float[${rows}, 0] x`,
      constants: "float[0, 2] w = {}, float[2] bias = {1.5, -2}",
      nodes: "p = MatMul(x, w) y = Add(p, bias)",
    });
    await expectSameAnswers(source, to, [{ x: rng.uniform([3, 0]) }]);
  });
});

describe("without --allow-empty", () => {
  const images = MODELS["convolutions and a pool of no images"];

  it("the summary names the flag where it would matter", async () => {
    const { notes } = await convert(await writeText(images), { output: join(scratch(), "m.tflite") });
    expect(notes.join()).toMatch(NOTE);
  });

  it("fixed sizes give no such note, and the same file", async () => {
    const source = await writeText(images);
    const [plain, guarded] = await Promise.all(
      [false, true].map((allowEmpty) =>
        convert(source, { output: join(scratch(), "m.tflite"), dims: { N: 2 }, allowEmpty }),
      ),
    );
    expect(plain.notes).toEqual([expect.stringMatching(/--allow-extremes/)]);
    expect(readFileSync(plain.output)).toEqual(readFileSync(guarded.output));
  });

  it("an empty call in which another input grows leaves the next call right", async () => {
    const source = await writeText({
      inputs: "float[N, 1] column, float[N, 2] rows, float[M, 4] other",
      nodes: "t = Tanh(column) s = Add(t, rows) y0 = Tanh(s) y1 = Tanh(other)",
    });
    const feeds = [
      [5, 2],
      [0, 4],
      [3, 1],
    ].map(([n, m]) => ({ column: rng.uniform([n, 1]), rows: rng.uniform([n, 2]), other: rng.uniform([m, 4]) }));
    await expectSameAnswers(source, "tflite", feeds);
  });

  it.each(TARGETS)("what the data may empty is guarded all the same, in %s", async (to) => {
    const source = await writeText({
      inputs: "float[4] scores, float[4, 1, 3, 3] crops, float[2, 1, 2, 2] w",
      constants: "float zero = {0}, int64[2] rows = {-1, 8}, int64 one = {1}",
      nodes: `passes = Greater(scores, zero)
        found = Compress <axis = 0> (crops, passes)
        maps = Conv(found, w)
        flat = Reshape(maps, rows)
        sums = CumSum(flat, one)
        both = Concat <axis = 1> (sums, sums)
        more = CumSum(both, one)
        y = Tanh(more)`,
    });
    const feeds = [
      [-1, -1, -1, -1],
      [1, -1, 1, 1],
    ].map((scores) => ({
      scores: Tensor.of("float32", [4], scores),
      crops: rng.uniform([4, 1, 3, 3]),
    }));
    await expectSameAnswers(source, to, feeds);
  });
});

it("LiteRT resizes an image that an earlier resize has left no rows", async () => {
  const source = await writeText({
    inputs: "float[2, 3, H, W] x",
    constants: "float[4] uneven = {1, 1, 0.5, 2.5}, float[4] twice = {1, 1, 2, 2}",
    nodes: `r = Resize <coordinate_transformation_mode = "pytorch_half_pixel", nearest_mode = "floor"> (x, , uneven)
      y = Resize(r, , twice)`,
  });
  const feeds = [3, 1].map((rows) => ({ x: rng.uniform([2, 3, rows, 2]) }));
  await expectSameAnswers(source, "tflite", feeds);
});
