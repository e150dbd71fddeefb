import { describe, expect, test } from "vitest";
import { python } from "../../harness/python.js";
import { runFile } from "../../harness/runtimes.js";
import { expectOutputs } from "../../harness/tensors.js";
import { counting, type Fault, prepareFault } from "../runtime-faults.js";

const ofVector = (constants: string, nodes: string, x: number[], gives?: string): Fault => ({
  inputs: "float[n] x",
  constants,
  nodes,
  gives,
  calls: [{ x }],
});

const inBranch = (type: string): Fault => ({
  inputs: `${type}[2,5] x, bool c`,
  constants: `${type} k = {3}`,
  nodes: `y = If(c) <then_branch = a () => (${type}[2,5] p) { u = Add(x, k); p = Add(u, x) },
    else_branch = b () => (${type}[2,5] q) { q = Neg(x) }>`,
  gives: type,
  calls: [{ c: [1] }, { c: [0] }],
});

/** x and z cancel, and v is lost unless they do so first. */
const ofTimes = (nodes: string): Fault => ({
  inputs: "float[2] x, float[2] z, float[2] v",
  constants: "float k = {0.5}",
  nodes,
  calls: [{ x: [1.7e9, 1.7e9 + 128], z: [-1.7e9], v: [0.5, 0.25] }],
});

const OPTIMIZER_FAULTS: Record<string, Fault> = {
  "an unsigned integer taken from zero": {
    inputs: "uint16[3] x",
    constants: "uint16 zero = {0}",
    nodes: "y = Sub(zero, x)",
    gives: "uint16",
  },
  "not greater": ofVector("float k = {0}", "g = Greater(x, k); y = Not(g)", [NaN, 1, -1], "bool"),
  "not at most": ofVector("float k = {0}", "g = LessOrEqual(x, k); y = Not(g)", [NaN, 1, -1], "bool"),
  "a sum in a branch": inBranch("float"),
  "a sum of integers in a branch": inBranch("int32"),
  "a sum in a loop": {
    inputs: "float[2,5] first, int64 steps",
    constants: "float k = {0.3}",
    nodes: `y = Loop(steps, , first) <body = a (int64 i, bool go, float[2,5] x) => (bool again, float[2,5] p) {
      again = Identity(go); u = Add(x, k); p = Add(u, x) }>`,
    calls: [{ steps: [0] }, { steps: [3] }],
  },
  "a sum of three": ofTimes("u = Add(x, z); y = Add(v, u)"),
  "a sum with a negation": ofTimes("u = Add(x, z); g = Neg(v); y = Sub(u, g)"),
  "a sum and a constant": ofTimes("u = Add(x, z); y = Sub(u, k)"),
  "a difference taken from a choice that is known": {
    ...ofTimes("u = Sub(x, start); w = Where(always, k, v); y = Sub(w, u)"),
    constants: "float k = {0.5}, float start = {1.7e9}, bool always = {1}",
  },
  "a difference taken from a power of 0": {
    ...ofTimes("u = Sub(x, start); w = Pow(v, zero); y = Sub(w, u)"),
    constants: "float zero = {0}, float start = {1.7e9}",
  },
  "rounding by addition": ofVector("float k = {12582912}", "u = Add(x, k); y = Sub(u, k)", [0.2, 0.7, -1.4]),
  "two large factors": ofVector("float k = {1e30}", "u = Mul(x, k); y = Mul(u, k)", [1e-30, 1e-35]),
  "two large scalars": {
    inputs: "float[2] x, float[1] z, float[1] v",
    nodes: "u = Mul(x, z); y = Mul(u, v)",
    calls: [{ x: [1e-30], z: [1e30], v: [1e30] }],
  },
  "a scale that would overflow the weights": {
    inputs: "float[1,1,2,2] x",
    constants: "float[1,1,1,1] kernel = {1e30}, float k = {1e20}",
    nodes: "c = Conv(x, kernel); y = Mul(c, k)",
    calls: [{ x: [1e-30] }],
  },
  "a root under a floor": ofVector("", "s = Mul(x, x); r = Sqrt(s); q = Div(x, r); y = Floor(q)", counting),
  "a reciprocal under a floor": ofVector("float k = {1}", "r = Div(k, x); p = Mul(r, x); y = Floor(p)", counting),
  "ties of a ReLU": ofVector("", "r = Relu(x); y = ArgMax(r)", [-3, -1, -2], "int64"),
  "ties of a floor": ofVector("", "r = Floor(x); y = ArgMin(r)", [1.5, 1.25, 2], "int64"),
  "the maximum of nothing": ofVector("", "r = Relu(x); y = ReduceMax(r)", []),
  "log(1 + x)": ofVector("float k = {1}", "u = Add(x, k); l = Log(u); y = Div(l, x)", [1e-10, 1e-7]),
  "exp(x) - 1": ofVector("float k = {1}", "e = Exp(x); u = Sub(e, k); y = Div(u, x)", [1e-10]),
  "the log of a softmax": ofVector("", "s = Softmax(x); y = Log(s)", [0, -200, 1]),
  "the power ½": ofVector("float k = {0.5}", "y = Pow(x, k)", [-Infinity, 4]),
  "a power that broadcasts": { inputs: "float[1] x", constants: "float[3] k = {2, 2, 2}", nodes: "y = Pow(x, k)" },
};

/** Grappler first removes the op that stands between the two, or moves one of them past it. */
const ofSquare = (nodes: string, x: number[], gives?: string): Fault => ({
  inputs: "float[2,2] x",
  constants: "float k = {1}, int64[1] flat = {4}, int64[3] other = {1, 4, 1}, int64[2] halves = {1, 1}",
  nodes,
  gives,
  calls: [{ x }],
});

const FAULTS_ACROSS_MOVES: Record<string, Fault> = {
  "a negation between reshapes": ofSquare(
    "g = Greater(x, k); r = Reshape(g, flat); n = Not(r); y = Reshape(n, other)",
    [NaN, 2, -1, NaN],
    "bool",
  ),
  "negations of the parts": ofSquare(
    "g = Greater(x, k); a, b = Split(g, halves); p = Not(a); q = Not(b); y = And(p, q)",
    [NaN, 2, -1, NaN],
    "bool",
  ),
  "a logarithm between reshapes": ofSquare(
    "u = Add(x, k); r = Reshape(u, flat); l = Log(r); m = Reshape(l, other); w = Reshape(x, other); y = Div(m, w)",
    [1e-10, 1e-7, 1, 2],
  ),
  "ties of joined ReLUs": ofSquare(
    "z = Add(x, k); a = Relu(x); b = Relu(z); c = Concat<axis=1>(a, b); y = ArgMax<axis=1>(c)",
    [-3, -2, -5, -4],
    "int64",
  ),
  "joined exponentials less 1": ofSquare(
    "z = Neg(x); a = Exp(x); b = Exp(z); c = Concat<axis=1>(a, b); u = Sub(c, k); w = Concat<axis=1>(x, z); y = Div(u, w)",
    [1e-10, 1e-9, 1, 2],
  ),
  "a sum that is reversed along an axis of 1": {
    inputs: "float[1,2] x, float[1,2] z, float[1,2] v",
    constants: "int64[1] last = {-1}, int64[1] end = {-9}, int64[1] axis = {0}",
    nodes: "u = Add(x, z); r = Slice(u, last, end, axis, last); y = Add(v, r)",
    calls: [{ x: [1.7e9, 1.7e9 + 128], z: [-1.7e9], v: [0.5, 0.25] }],
  },
};

test.each(Object.entries(OPTIMIZER_FAULTS).concat(Object.entries(FAULTS_ACROSS_MOVES)))(
  "Grappler leaves alone %s",
  async (_, fault) => {
    const { path, feeds, expected } = await prepareFault(fault, "savedmodel");
    expectOutputs((await runFile(path, feeds)).results, expected, "", 1e-6);
  },
);

const VOLUME = "kernel_shape=[1,2,2], strides=[3,3,1], pads=[0,0,0,0,0,1]";

const KERNEL_FAULTS: Record<string, Fault> = {
  "depthwise strides that differ": {
    inputs: "float[4,12,1,1] x, float[24,1,1,1] w",
    nodes: "y = Conv<group=12, pads=[1,0,0,2], strides=[2,1]>(x, w)",
  },
  "a reflection of an empty batch": {
    inputs: "float[n,5] x",
    constants: "int64[4] pads = {0, 2, 0, 3}",
    nodes: 'y = Pad<mode="reflect">(x, pads)',
    calls: [{ x: [] }, {}],
  },
  "a dilated volume": {
    inputs: "float[1,16,6,6,6] x, float[4,16,3,3,3] w",
    nodes: "y = Conv<dilations=[2,2,2]>(x, w)",
  },
  "a convolution that skips planes": {
    inputs: "float[1,2,3,2,1] x, float[2,2,1,2,2] w",
    nodes: `y = Conv<${VOLUME}>(x, w)`,
  },
  "a maximum that skips planes": { inputs: "float[1,2,3,2,1] x", nodes: `y = MaxPool<${VOLUME}>(x)` },
  "an average that skips planes": { inputs: "float[1,2,3,2,1] x", nodes: `y = AveragePool<${VOLUME}>(x)` },
};

describe.each(["savedmodel", "onnx"] as const)("the kernels for %s are right for", (to) => {
  test.each(Object.entries(KERNEL_FAULTS))("%s", async (_, fault) => {
    const { path, feeds, expected } = await prepareFault(fault, to);
    expectOutputs((await runFile(path, feeds)).results, expected);
  });
});

const ONEDNN_FAULTS: Record<string, Fault> = {
  "a padded depthwise convolution": {
    inputs: "float[1,16,8,8] x, float[16,1,3,3] w, float[16] wb",
    nodes: "y = Conv<group=16, pads=[1,1,1,1], strides=[2,2]>(x, w, wb)",
  },
  "a window in the padding": {
    inputs: "float[1,16,1] x, float[1,16,1] w, float[1] wb",
    nodes: "c = Conv<pads=[1,2]>(x, w, wb); y = Relu(c)",
  },
  "convolutions in a loop that takes no step": {
    inputs: "int64 steps, float[3,1,2,4,4] x, float[1,5,2,2] start, float[3,2,2,2] w1, float[5,3,2,2] w2",
    constants: "bool always = {1}",
    nodes: `y = Loop(steps, always, start) <body = step (int64 i, bool on, float[1,5,2,2] h) => (bool more, float[1,5,2,2] sum) {
      more = Identity(on); image = Gather(x, i); c = Conv(image, w1); d = Conv(c, w2); sum = Add(h, d) }>`,
    calls: [{ steps: [0] }, { steps: [2] }],
  },
  "a convolution of no images": {
    inputs: "bool[2] kept, float[2,2,4,4] x, float[3,2,2,2] w",
    nodes: "found = Compress<axis=0>(x, kept); y = Conv<strides=[2,2]>(found, w)",
    calls: [{ kept: [0] }, { kept: [0, 1] }],
  },
  "an image of one channel that gives one column": {
    inputs: "float[2,1,11,n] x, float[4,1,4,3] w, float[4] wb",
    nodes: "y = Conv<strides=[1,3]>(x, w, wb)",
  },
  "a volume of one channel that gives one column": {
    inputs: "float[1,1,4,10,3] x, float[4,1,3,1,2] w",
    nodes: "y = Conv<strides=[1,1,2]>(x, w)",
  },
  "a volume that is padded twice": {
    inputs: "float[1,1,2,2,2] x, float[4,1,2,2,2] w",
    nodes: "y = Conv<strides=[1,1,3], pads=[1,1,1,1,1,1]>(x, w)",
  },
  "a padded volume before a convolution that pads too": {
    inputs: "float[1,2,3,3,3] x, float[4,2,2,2,2] w",
    constants: "int64[10] pads = {0,0,1,0,0,0,0,0,0,0}",
    nodes: 'p = Pad(x, pads); y = Conv<auto_pad="SAME_UPPER">(p, w)',
  },
  "a sum along an axis that only a volume's padding makes longer": {
    inputs: "float[1,2,2,1,1] x, float[12,2,2,1,1] w",
    constants: "int64[1] axes = {2}",
    nodes: "c = Conv<pads=[1,0,0,0,0,0]>(x, w); y = ReduceSum<keepdims=0>(c, axes)",
  },
  "a leaky ReLU behind a shortcut": {
    inputs: "float[1,4,5,5] x, float[4,4,3,3] w, float[4] wb",
    nodes: "c = Conv<pads=[1,1,1,1]>(x, w, wb); s = Add(c, x); y = LeakyRelu<alpha=0.01>(s)",
  },
  "a leaky ReLU behind a shortcut, between reshapes": {
    inputs: "float[1,4,5,5] x, float[4,4,3,3] w, float[4] wb",
    constants: "int64[2] rows = {25, 4}, int64[1] flat = {100}",
    nodes: `c = Conv<pads=[1,1,1,1]>(x, w, wb); s = Add(c, x); t = Transpose<perm=[0,2,3,1]>(s);
      r = Reshape(t, rows); l = LeakyRelu<alpha=0.01>(r); y = Reshape(l, flat)`,
  },
  "a shortcut around a dense layer of a transposed input": {
    inputs: "float[3,6] x, float[6,4] z, float[3,4] w, float[4] wb",
    nodes: "t = Transpose(x); p = MatMul(t, w); d = Add(p, wb); y = Add(d, z)",
  },
  "a row added to the product of a transposed input": {
    inputs: "float[3,6] x, float[1,4] row, float[3,4] w",
    nodes: "t = Transpose(x); p = MatMul(t, w); y = Add(p, row)",
  },
  "a mask with a larger batch than the scores": {
    inputs: "float[1,2,6,4] x, float[1,2,4,3] z, float[2,1,1,3] mask",
    constants: "float k = {0.35}",
    nodes: "p = MatMul(x, z); s = Mul(p, k); m = Add(s, mask); y = Neg(m)",
  },
  "a maximum that is no leaky ReLU": ofVector("float k = {2}", "m = Mul(x, k); y = Max(m, x)", [-1, 1]),
  "nor is one of a doubled value": ofVector("", "m = Add(x, x); y = Max(m, x)", [-1, 1]),
  "activations of a split's second part": {
    inputs: "float[2,n,8] x",
    constants: "float k = {0.1}, float half = {0.5}, float root = {0.70710678}, float one = {1}",
    nodes: `a, b = Split <axis = 2, num_outputs = 2> (x)
      m = Mul(b, k)
      y0 = Max(m, b)
      s = Sigmoid(b)
      y1 = Mul(b, s)
      y2 = HardSwish(b)
      y3 = Mish(b)
      h = Mul(b, half); r = Mul(b, root); e = Erf(r); p = Add(e, one); y4 = Mul(h, p)
      y = Concat <axis = 2> (a, y0, y1, y2, y3, y4)`,
  },
  "nor one of a quotient": ofVector("float k = {0.25}", "m = Div(x, k); y = Max(x, m)", [-1, 1]),
  "a row added to a transposed product": {
    inputs: "float[6,3] x, float[6,4] z, float[1,4] row",
    nodes: "y = Gemm<transA=1>(x, z, row)",
  },
  "a row that adds an axis to a product": {
    inputs: "float[3,6] x, float[6,4] z, float[1,1,4] row",
    nodes: "p = MatMul(x, z); s = Add(p, row); y = Neg(s)",
  },
  "nearly a GELU": {
    inputs: "float[6,32] x, float[32,32] w, float[32] wb",
    constants: "float root = {0.7}, float one = {1}, float half = {0.5}",
    nodes:
      "h = Gemm<transB=1>(x, w, wb); a = Mul(h, root); e = Erf(a); u = Add(e, one); g = Mul(u, half); y = Mul(g, h)",
  },
  "the tail of Mish": ofVector("", "m = Mish(x); n = Neg(m); y = Log(n)", [-1, -12, -20]),
  "a softmax of six axes": { inputs: "float[2,1,n,2,2,3] x", nodes: "y = Softmax(x)" },
};

test("the kernels are right with oneDNN", async () => {
  const names = Object.keys(ONEDNN_FAULTS);
  const prepared = await Promise.all(names.map((name) => prepareFault(ONEDNN_FAULTS[name], "savedmodel")));
  const jobs = prepared.map(({ path, feeds }) => [path, feeds]);
  const results = await python("written_files.run_with_onednn", jobs);
  expect(results).toHaveLength(names.length);
  for (const [i, { expected }] of prepared.entries()) expectOutputs(results[i], expected, names[i]);
});
