import { describe, expect, test } from "vitest";
import { onnxTarget } from "../../../src/formats/onnx/write/index.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { writeModel } from "../../harness/files.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { expectSameAnswers, runFile } from "../../harness/runtimes.js";
import { expectClose, expectOutputs, random } from "../../harness/tensors.js";
import { weights } from "../../ops/case.js";
import { counting, type Fault, prepareFault } from "../runtime-faults.js";
import { expectInterpreterAnswers } from "../written.js";
import { writeText } from "./read/text.js";

const padded = (amount: number, nodes: string, inputs = "float[1,16,6,6] x"): Fault => ({
  inputs,
  constants: `int64[8] pads = {0,0,${amount},${amount},0,0,${amount},${amount}}`,
  nodes,
  calls: [{ x: [-1, -2, -3, -5, -4] }],
});

/** The nodes get `x` rounded by channel as `c`, and to one scale as `d`. */
const afterRounding = (nodes: string): Fault => ({
  inputs: "float[3,2,6,2] x",
  constants:
    "float[2] scales = {0.02113, 0.05171}, uint8[2] zeros = {120, 100}, float scale = {0.01317}, uint8 zero = {120}",
  nodes: `e = QuantizeLinear(x, scales, zeros); c = DequantizeLinear(e, scales, zeros);
    f = QuantizeLinear(x, scale, zero); d = DequantizeLinear(f, scale, zero); ${nodes}`,
});

const FAULTS: Record<string, Fault> = {
  "zeros before a maximum": padded(1, "p = Pad(x, pads); y = MaxPool<kernel_shape=[3,3]>(p)"),
  "zeros before a cast and a maximum": padded(
    1,
    "p = Pad(x, pads); c = Cast<to=1>(p); y = MaxPool<kernel_shape=[2,2]>(c)",
    "int32[1,2,4,4] x",
  ),
  "zeros wider than the window": padded(3, "r = Relu(x); p = Pad(r, pads); y = MaxPool<kernel_shape=[2,2]>(p)"),
  "zeros wider than an average": padded(2, "p = Pad(x, pads); y = AveragePool<kernel_shape=[2,2]>(p)"),
  "zeros before an average that rounds up": padded(
    1,
    "p = Pad(x, pads); y = AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(p)",
  ),
  "zeros around no pixels, before an average": {
    inputs: "float[1,2,n] x",
    constants: "int64[6] pads = {0,0,2,0,0,2}",
    nodes: "p = Pad(x, pads); y = AveragePool<kernel_shape=[3], count_include_pad=1>(p)",
    calls: [{ x: [] }, {}],
  },
  "zeros twice before an average": padded(
    1,
    "p = Pad(x, pads); q = Pad(p, pads); y = AveragePool<kernel_shape=[2,2], count_include_pad=1>(q)",
  ),
  "a cast between a transpose and a product of another rank": {
    inputs: "float16[3,2,4] x, float[3,5] z",
    nodes: "t = Transpose<perm=[1,2,0]>(x); c = Cast<to=1>(t); y = MatMul(c, z)",
  },
  "a product of symmetric int8": {
    inputs: "float[4,64] x",
    constants: `int8[64,1] k = {${Array(64).fill(127)}}, float scale = {0.01}, int8 zero = {0}`,
    nodes: `q = QuantizeLinear(x, scale, zero); d = DequantizeLinear(q, scale, zero);
      e = DequantizeLinear(k, scale, zero); y = MatMul(d, e)`,
    calls: [{ x: [1.27, 1.2] }],
  },
  "padded weights": padded(1, "p = Pad(k, pads); y = Conv(x, p)", "float[1,2,6,6] x, float[2,2,1,1] k"),
  "an integer's reciprocal": {
    inputs: "int32[3] x, int32[3] z",
    constants: "int32 one = {1}",
    nodes: "r = Div(one, x); y = Mul(r, z)",
    gives: "int32",
    calls: [{ x: [2, 3, 1], z: [7] }],
  },
  "a reciprocal that adds an axis": {
    inputs: "float[3] x, float[3] z",
    constants: "float[1,1] one = {1}",
    nodes: "r = Div(one, x); y = Mul(r, z)",
  },
  "a reciprocal under a floor": {
    inputs: "float[n] x",
    constants: "float one = {1}",
    nodes: "r = Div(one, x); p = Mul(r, x); y = Floor(p)",
    calls: [{ x: counting }],
  },
  "a range of negative positions": {
    inputs: "float[5,2] x, int64 start, int64 limit, int64 step",
    nodes: "r = Range(start, limit, step); y = Gather(x, r)",
    calls: [
      { start: [-2], limit: [2], step: [1] },
      { start: [4], limit: [-1], step: [-1] },
    ],
  },
  "a normalisation by the fourth power": {
    inputs: "float[2,4,4] x, float[4] w",
    constants: "float four = {4}, float epsilon = {0.001}, int64[1] axes = {-1}",
    nodes: "p = Pow(x, four); m = ReduceMean(p, axes); e = Add(m, epsilon); s = Sqrt(e); q = Div(x, s); y = Mul(q, w)",
  },
  "a quotient of a product under a floor": {
    inputs: "float[n,1] x, float[1,1] z",
    constants: "float k = {41}",
    nodes: "p = MatMul(x, z); q = Div(p, k); y = Floor(q)",
    calls: [{ x: counting, z: [1] }],
  },
  "a scale that keeps a product finite": {
    inputs: "float[1,1] x, float[1,1] z",
    constants: "float k = {1e-30}",
    nodes: "s = Mul(x, k); y = MatMul(s, z)",
    calls: [{ x: [1e30], z: [1e30] }],
  },
  "huge scales before a transpose and a product": {
    inputs: "float[2,2,2] x, float[2,2,2] z",
    constants: "float k = {1e20}",
    nodes: "r = Mul(x, k); s = Mul(r, k); t = Transpose<perm=[0,2,1]>(s); y = MatMul(z, t)",
    calls: [{ x: [1e-30], z: [2] }],
  },
  "a tiny scale before a plain one and a product": {
    inputs: "float[2,2,2] x, float[2,2,2] z",
    constants: "float k = {1e-30}, float c = {3}",
    nodes: "r = Mul(x, k); s = Div(r, c); y = MatMul(s, z)",
    calls: [{ x: [1e30], z: [1e30] }],
  },
  "huge scales after a product and a plain scale": {
    inputs: "float[2,2,2] x, float[2,2,2] z",
    constants: "float k = {1e20}, float c = {3}",
    nodes: "p = MatMul(x, z); q = Div(p, c); r = Mul(q, k); y = Mul(r, k)",
    calls: [{ x: [1e-30], z: [2] }],
  },
  "plain scales that overflow together": {
    inputs: "float[2,2,2] x, float[2,2,2] z",
    constants: "float k = {1e9}",
    nodes: "a = Mul(x, k); b = Mul(a, k); c = Mul(b, k); d = Mul(c, k); e = Mul(d, k); y = MatMul(z, e)",
    calls: [{ x: [1e-30], z: [2] }],
  },
  "a scale that would overflow the weights": {
    inputs: "float[1,1,2,2] x",
    constants: "float[1,1,1,1] kernel = {1e30}, float k = {1e20}",
    nodes: "c = Conv(x, kernel); y = Mul(c, k)",
    calls: [{ x: [1e-30] }],
  },
  "a shift that would swallow the bias": {
    inputs: "float[1,1,1,1] x",
    constants: "float[1,1,1,1] kernel = {1}, float[1] bias = {-1700000000}, float[1,1,1] k = {0.5}",
    nodes: "c = Conv(x, kernel, bias); y = Add(c, k)",
    calls: [{ x: [1.7e9] }],
  },
  "a transposed product of no rows": {
    inputs: "float[n,3,2] x, float[3,2,4] z",
    nodes: "t = Transpose<perm=[1,0,2]>(x); y = MatMul(t, z)",
    calls: [{ x: [] }, {}],
  },
  "a transposed batch of no matrices, by one matrix": {
    inputs: "float[n,3,2] x, float[3,4] w",
    nodes: "t = Transpose<perm=[0,2,1]>(x); y = MatMul(t, w)",
    calls: [{ x: [] }, {}],
  },
  "dequantised values that a branch reads in reverse": {
    inputs: "bool c, uint8[5] x",
    constants:
      "float scale = {0.5}, uint8 zero = {3}, int64[1] last = {-1}, int64[1] before = {-9}, int64[1] axis = {0}",
    nodes: `d = DequantizeLinear(x, scale, zero); r = Slice(d, last, before, axis, last);
      y = If(c) <then_branch = a () => (float[5] u) { u = Neg(r) }, else_branch = b () => (float[5] v) { v = Abs(r) }>`,
  },
  "an average of levels far outside the next grid": {
    inputs: "uint8[1,2,4,4] x, float[1] size",
    constants: "float fine = {0.07}, uint8 zero = {120}",
    nodes: `scale = Squeeze(size); d = DequantizeLinear(x, scale, zero); p = AveragePool<kernel_shape=[2,2]>(d);
      q = QuantizeLinear(p, fine, zero); y = Cast<to=1>(q)`,
    calls: [{ x: [250, 240], size: [1.5e7] }],
  },
  "dequantised values that a branch reads, and that are rounded again": {
    inputs: "bool c, float[5] x",
    constants: "float coarse = {0.5}, float fine = {0.3}, uint8 zero = {3}",
    nodes: `q = QuantizeLinear(x, coarse, zero); d = DequantizeLinear(q, coarse, zero); r = QuantizeLinear(d, fine, zero);
      z = If(c) <then_branch = a () => (float[5] u) { u = Neg(d) }, else_branch = b () => (float[5] v) { v = Abs(d) }>;
      e = DequantizeLinear(r, fine, zero); y = Add(e, z)`,
  },
  ...Object.fromEntries(
    ["Identity", "Transpose"].map((op) => [
      `a product of dequantised values that are rounded again, behind ${op}`,
      {
        inputs: "float[16,16] x, int8[16,32] w",
        constants: "float coarse = {0.5}, float fine = {0.007}, int8 zero = {0}",
        nodes: `q = QuantizeLinear(x, fine, zero); e = DequantizeLinear(q, fine, zero); d = ${op}(e);
          r = QuantizeLinear(d, coarse, zero); f = Cast<to=1>(r); g = ReduceMax(f);
          v = DequantizeLinear(w, coarse, zero); p = MatMul(d, v); y = Add(p, g)`,
      },
    ]),
  ),
  "dequantised values that a branch reads": {
    inputs: "uint8[4,1] x, bool c",
    constants: "float scale = {0.5}, uint8 zero = {2}, int64[1] flat = {-1}",
    nodes: `d = DequantizeLinear(x, scale, zero); r = Reshape(d, flat);
      y = If(c) <then_branch = a () => (float[4] p) { p = Neg(r) }, else_branch = b () => (float[4] q) { q = Abs(r) }>`,
    calls: [{ c: [1] }, { c: [0] }],
  },
  "a float product in a model that is partly quantised": {
    inputs: "float[2,32] x, uint8[32,4] w, float[2,4] z",
    constants: "float scale = {0.01}, uint8 zero = {128}",
    nodes: `k = DequantizeLinear(w, scale, zero); p = MatMul(x, k);
      q = QuantizeLinear(z, scale, zero); d = DequantizeLinear(q, scale, zero); y = Mul(p, d)`,
  },
  "a product whose left operand is quantised by channel": {
    inputs: "float[2,3,4] x, uint8[4,2] w",
    constants: "float[3] scales = {0.01, 0.02, 0.03}, uint8[3] zeros = {128, 120, 130}, float scale = {0.01}",
    nodes: `q = QuantizeLinear(x, scales, zeros); d = DequantizeLinear(q, scales, zeros);
      k = DequantizeLinear(w, scale); y = MatMul(d, k)`,
  },
  "a sum of operands that are quantised by channel": afterRounding(
    "s = Add(c, c); q = QuantizeLinear(s, scale, zero); y = Cast<to=1>(q)",
  ),
  "a pool whose result is quantised by channel": afterRounding(
    "p = GlobalAveragePool(d); q = QuantizeLinear(p, scales, zeros); y = Cast<to=1>(q)",
  ),
  "a product whose right operand is quantised by matrix": afterRounding(
    "t = Transpose<perm=[0,1,3,2]>(c); y = MatMul(d, t)",
  ),
  "a softmax on a grid that misses 1": afterRounding(
    "s = Softmax(d); q = QuantizeLinear(s, scale, zero); y = Cast<to=1>(q)",
  ),
  "a rounded value that meets both float and quantised weights": {
    inputs: "float[2,4,6] x, float[4,4,1] w1, int8[6,6] w2",
    constants: "float scale = {0.05}, uint8 zero = {0}, float fine = {0.002}",
    nodes: `q = QuantizeLinear(x, scale, zero); d = DequantizeLinear(q, scale, zero); k = DequantizeLinear(w2, fine);
      p = MatMul(d, k); c = Conv(d, w1); y = Add(p, c)`,
  },
  "a float product and its bias between two roundings": {
    inputs: "uint8[1,6,17] x, float[17,12] w1, float[12] w2",
    constants: "float scale = {0.05}, float fine = {0.02}, uint8 zero = {128}",
    nodes: "d = DequantizeLinear(x, scale); p = MatMul(d, w1); s = Add(p, w2); y = QuantizeLinear(s, fine, zero)",
    gives: "uint8",
  },
  "a dilated average between two roundings": {
    inputs: "uint8[1,2,5,7] x",
    constants: "float scale = {0.5}, uint8 zero = {2}",
    nodes: `d = DequantizeLinear(x, scale, zero); p = AveragePool<kernel_shape=[3,3], dilations=[1,2]>(d);
      y = QuantizeLinear(p, scale, zero)`,
    gives: "uint8",
    opset: 19,
  },
  "two roundings in a row": {
    inputs: "float[16] x",
    constants: "float coarse = {0.5}, float fine = {0.01}, uint8 zero = {128}",
    nodes: `q = QuantizeLinear(x, coarse, zero); d = DequantizeLinear(q, coarse, zero);
      r = QuantizeLinear(d, fine, zero); y = DequantizeLinear(r, fine, zero)`,
  },
};

test.each(Object.entries(FAULTS))("ONNX Runtime's optimiser leaves alone %s", async (_, fault) => {
  const { path, feeds, expected } = await prepareFault(fault, "onnx");
  expectOutputs((await runFile(path, feeds)).results, expected, "", 1e-6);
});

test("zeros after a ReLU stay free to join the maximum", async () => {
  const fault = padded(1, "r = Relu(x); p = Pad(r, pads); y = MaxPool<kernel_shape=[3,3]>(p)");
  const { path, feeds, expected } = await prepareFault(fault, "onnx");
  const { ops, results } = await runFile(path, feeds);
  expectOutputs(results, expected);
  expect(ops.Reshape).toBeUndefined();
});

test.each([11, 18, 19, 22])("an average that rounds up never counts its overhang, in opset %i", async (opset) => {
  const window = {
    layout: "channels_first",
    kernel: [3],
    strides: [2],
    dilations: [1],
    pads: [1, 1],
    ceil: true,
  } as const;
  const model = buildModel({ x: "float32[1, 1, n]" }, (b, { x }) => ({
    counted: b.op("average_pool", [x], { ...window, includePad: true }),
    uncounted: b.op("average_pool", [x], { ...window, includePad: false }),
  }));
  const x = Tensor.of("float32", [1, 1, 4], [3, 6, 9, 12]);
  const { results } = await runFile(await writeModel(model, onnxTarget, "model.onnx", { opset }), [{ x }]);
  // The windows are [0 3 6], [6 9 12] and [12 0], in which each 0 is padding.
  expectClose(results[0].counted, Tensor.of("float32", [1, 1, 3], [3, 9, 6]));
  expectClose(results[0].uncounted, Tensor.of("float32", [1, 1, 3], [4.5, 9, 12]));
});

test("a loop that never runs stacks no rows of a dynamic shape", async () => {
  const { path, feeds } = await prepareFault(
    {
      inputs: "float[1,1,n] x",
      constants: "int64 none = {0}",
      nodes: `last, y = Loop(none, , x) <body = a (int64 i, bool go, float[1,1,n] p)
        => (bool again, float[1,1,n] q, float[1,n] row) { again = Identity(go); q = Identity(p); row = Gather(p, i) }>`,
    },
    "onnx",
  );
  expect((await runFile(path, feeds)).results[0].y.shape).toEqual([0, 1, 3]);
});

test("the larger of two sizes that are scaled past 32 bits", async () => {
  const model = buildModel({ x: "float32[n, m]" }, (b, { x }) => ({
    y: b.reduce("max", b.mul(b.shape(x), 2 ** 31), [0]),
  }));
  const feeds = [randomFeed(model, { n: 2, m: 3 }), randomFeed(model, { n: 3, m: 2 })];
  await expectInterpreterAnswers(await writeModel(model, onnxTarget, "model.onnx"), model, feeds);
});

test("empty tensors pass a reshape, and a product that broadcasts", async () => {
  const model = buildModel({ x: "float32[n, 2, 4, 3]", empty: "float32[m, 0]" }, (b, { x, empty }) => ({
    left: b.matmul(weights(b, [5, 4]), x),
    right: b.matmul(x, weights(b, [2, 3, 5])),
    reshaped: b.reshape(empty, [0, 2, empty.shape[0]]),
  }));
  const feeds = [0, 2].map((n) => randomFeed(model, { n }));
  await expectInterpreterAnswers(await writeModel(model, onnxTarget, "model.onnx"), model, feeds);
});

describe("layer normalisation", () => {
  const normalize = (b, x) => b.op("layer_norm", [x, weights(b, [64]), weights(b, [64])], { axis: 1, epsilon: 1e-5 });

  test("is exact for inputs far from zero", async () => {
    const model = buildModel({ x: "float32[n, 64]" }, (b, { x }) => ({ y: normalize(b, x) }));
    const feeds = [{ x: random().uniform([4, 64], 99, 101) }];
    await expectInterpreterAnswers(await writeModel(model, onnxTarget, "model.onnx"), model, feeds);
  });

  test("stays one op after a layer", async () => {
    const model = buildModel({ x: "float32[n, 64]" }, (b, { x }) => ({
      y: normalize(b, b.add(x, b.matmul(x, weights(b, [64, 64])))),
    }));
    const path = await writeModel(model, onnxTarget, "model.onnx");
    const { ops } = await expectInterpreterAnswers(path, model, [randomFeed(model)]);
    expect(ops).toEqual({ MatMul: 1, Add: 1, LayerNormalization: 1 });
  });
});

test("an LSTM and a GRU take an empty batch in ONNX Runtime, and then a full one", async () => {
  const source = await writeText({
    inputs: "float[3, N, 2] x, float[1, 16, 2] w1, float[1, 16, 4] w2, float[1, 12, 2] w3, float[1, 12, 4] w4",
    nodes: "y1 = LSTM<hidden_size=4>(x, w1, w2) \n y2 = GRU<hidden_size=4>(x, w3, w4)",
  });
  const [empty, full] = [0, 2].map((batch) => ({ x: random().uniform([3, batch, 2]) }));
  const nothing = random().uniform([3, 1, 0, 4]);
  const { results } = await runFile(source, [full], { source: true });
  const expected = [{ y1: nothing, y2: nothing }, ...results];
  await expectSameAnswers(source, "onnx", [empty, full], { expected, options: { allowEmpty: true } });
});

test.each([100, 512])("a mean of an image of side %i keeps its digits", async (side) => {
  const source = await writeText({
    inputs: `float[1, 16, ${side}, ${side}] x`,
    nodes: "y1 = ReduceMean(x) \n y2 = GlobalAveragePool(x)",
  });
  const x = Tensor.generate("float32", [1, 16, side, side], () => 0.3);
  const [y1, y2] = [1, 16].map((channels) => Tensor.generate("float32", [1, channels, 1, 1], () => 0.3));
  await expectSameAnswers(source, "onnx", [{ x }], { expected: [{ y1, y2 }], tolerance: 2e-6 });
});

test("a local response norm keeps the quiet channels behind a loud one", async () => {
  const model = buildModel({ x: "float32[1, 8, 1, 1]" }, (b, { x }) => ({
    y: b.op("lrn", [x], { layout: "channels_first", size: 3, alpha: 0.1, beta: 0.75, bias: 1 }),
  }));
  const x = Tensor.of("float32", [1, 8, 1, 1], [1e4, 1, 2, 3, 1, 2, 3, 1]);
  await expectInterpreterAnswers(await writeModel(model, onnxTarget, "model.onnx"), model, [{ x }]);
});

test.each(["onnx", "tflite"])("pools pad a size with a long formula, in %s", async (to) => {
  const pooled = (op, x) => `${op}<kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1>(${x})`;
  const source = await writeText({
    inputs: "float[1, 2, 2, W] x, float[3, 2, 2, 2] w",
    nodes: `c = Conv<strides = [3, 3]>(x, w) \n p = ${pooled("MaxPool", "c")} \n y = ${pooled("AveragePool", "p")}`,
  });
  const feeds = [3, 40].map((width) => ({ x: random().uniform([1, 2, 2, width]) }));
  await expectSameAnswers(source, to, feeds);
});

test("before opset 14, a reshape that moves a size of 0 asks for allowEmpty, and is right with it", async () => {
  const source = await writeText({ inputs: "float[n, m, 1] x", nodes: "y = Transpose<perm = [2, 0, 1]>(x)" });
  const feeds = [2, 0].map((m) => ({ x: random().uniform([2, m, 1]) }));
  const plain = await expectSameAnswers(source, "onnx", feeds.slice(0, 1), { options: { opset: 13 } });
  expect(plain.summary.notes.join()).toContain("--allow-empty");
  await expectSameAnswers(source, "onnx", feeds, { options: { opset: 13, allowEmpty: true } });
});

test("an axis of size 0 is not reversed, for which ONNX's inference gives a size of 1", async () => {
  const model = buildModel({ x: "float32[n, 0]" }, (b, { x }) => ({ y: b.reverse(x, [0, 1]) }));
  const path = await writeModel(model, onnxTarget, "model.onnx");
  const { results } = await runFile(path, [randomFeed(model, { n: 3 })]);
  expect(results[0].y.shape).toEqual([3, 0]);
});
