import { expect, it } from "vitest";
import { Tensor } from "../../../../src/graph/tensor.js";
import { expectSameAnswers } from "../../../harness/runtimes.js";
import { feedsFor, ints, replay, writeText } from "./text.js";

const flag = (value: number) => Tensor.scalar("bool", value);
const scalars = "int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] last = {-1}, bool true = {1}";
const counts = [
  { N: 2, K: 3 },
  { N: 3, K: 1 },
  { N: 1, K: 6 },
];

/** As PyTorch exports `squeeze(-1)` of a dynamic size. */
const squeezeLast = (result: string, x: string) => `
  ${result}_shape = Shape(${x})
  ${result}_size = Gather(${result}_shape, last)
  ${result}_single = Equal(${result}_size, one)
  ${result} = If(${result}_single) <then_branch = g () => (r) { r = Squeeze(${x}, last) }, else_branch = g () => (r) { r = Identity(${x}) }>`;

replay({
  "a loop over sizes whose positions gain an axis in each step": {
    inputs: "float[N, 3] x",
    constants: `${scalars}, int64 two = {2}, int64[2] strides = {1, 3}`,
    sizes: counts,
    nodes: `
      sizes = Shape(x)
      positions = Loop(two, , zero) <body = g (int64 i, bool c, sofar) => (bool go, next) {
        go = Identity(c)
        axis = Sub(one, i)
        size = Gather(sizes, axis)
        stride = Gather(strides, i)
        steps = Range(zero, size, one)
        offsets = Mul(steps, stride)
        wider = Unsqueeze(sofar, last)
        next = Add(wider, offsets)
      }>
      flat = Reshape(x, last)
      y = Gather(flat, positions)`,
  },
  "a loop with a count, an early end, carried and stacked values, and a branch inside": {
    inputs: "float[N, 3] x, float[3, 3] w, int64 count",
    constants: `${scalars}, float limit = {9}, int64 two = {2}`,
    sizes: [...counts, { N: 4, K: 40 }],
    feed: ({ K }) => ({ count: ints(K) }),
    nodes: `
      y0, y1, y2 = Loop(count, true, x) <body = g (int64 i, bool c, float[?, 3] h) => (bool go, float[?, 3] next, float[?, 3] row, int64 index) {
        rest = Mod(i, two)
        even = Equal(rest, zero)
        next = If(even) <then_branch = g () => (r) { r = MatMul(h, w) }, else_branch = g () => (r) { r = Add(h, x) }>
        row = Tanh(next)
        size = ReduceL1 <keepdims = 0> (next)
        go = Less(size, limit)
        index = Identity(i)
      }>`,
  },
  "a loop that may not run, inside a loop, with a value that grows": {
    inputs: "float[N, 2] x, int64 count",
    constants: scalars,
    sizes: [...counts, { N: 2, K: 0 }],
    feed: ({ K }) => ({ count: ints(K) }),
    nodes: `
      y0 = Loop(count, "", x) <body = g (int64 i, bool c, float[?, 2] all) => (bool go, float[?, 2] more) {
        go = Identity(c)
        inner = Loop(i, "", x) <body = g (int64 j, bool d, float[?, 2] v) => (bool e, float[?, 2] u) { e = Identity(d) u = Sin(v) }>
        more = Concat <axis = 0> (all, inner)
      }>`,
  },
  "scans along any axis, in either direction": {
    inputs: "float[N, H, 2] x, float[H, N, 2] z, float[N, 2] start",
    nodes: `
      y0, y1, y2 = Scan(start, x, z) <num_scan_inputs = 2, scan_input_axes = [1, 0], scan_input_directions = [1, 0],
        scan_output_axes = [-1, 0], scan_output_directions = [0, 1],
        body = g (float[?, 2] s, float[?, 2] a, float[?, 2] b) => (float[?, 2] t, float[?, 2] p, float[?, 2] q) { p = Mul(s, a) t = Add(p, b) q = Neg(t) }>
      y3, y4 = Scan(start, z) <num_scan_inputs = 1, scan_input_directions = [1],
        body = g (float[?, 2] s, float[?, 2] a) => (float[?, 2] t, float[?, 2] p) { t = Sub(a, s) p = Abs(t) }>`,
  },
  "sequences of a fixed length, whose elements differ in size": {
    inputs: "float[N, 6] x, float[N, 2] z",
    constants: `${scalars}, int64 four = {4}, int64 back = {-2}, int64[3] sizes = {1, 2, 3}`,
    nodes: `
      parts = SplitToSequence <axis = 1> (x, sizes)
      more = SequenceInsert(parts, z, one)
      fewer = SequenceErase(more, zero)
      y0 = ConcatFromSequence <axis = 1> (fewer)
      y1 = SequenceAt(more, back)
      y2 = SequenceLength(fewer)
      chunks = SplitToSequence <axis = -1> (x, four)
      mapped = SequenceMap(chunks) <body = g (float[?, ?] e) => (float[?, ?] f) { f = Softmax(e) }>
      y3 = ConcatFromSequence <axis = 1> (mapped)
      pair = SequenceConstruct(z, z)
      y4 = ConcatFromSequence <axis = -1, new_axis = 1> (pair)`,
  },
  "sequences of a dynamic length, read and grown in a loop": {
    inputs: "float[N, H, 2] x",
    constants: `${scalars}, int64 back = {-1}`,
    nodes: `
      rows = SplitToSequence <axis = 1, keepdims = 0> (x)
      count = SequenceLength(rows)
      empty = SequenceEmpty()
      grown = Loop(count, true, empty) <body = g (int64 i, bool c, seq(float[?, 2]) s) => (bool go, seq(float[?, 2]) t) {
        go = Identity(c)
        row = SequenceAt(rows, i)
        bent = Tanh(row)
        t = SequenceInsert(s, bent)
      }>
      y0 = ConcatFromSequence <axis = 1, new_axis = 1> (grown)
      y1 = ConcatFromSequence <axis = 0> (grown)
      y2 = SequenceAt(grown, back)
      mapped = SequenceMap(rows, y2) <body = g (float[?, 2] e, float[?, 2] k) => (float[?, 2] f) { f = Mul(e, k) }>
      y3 = ConcatFromSequence <axis = 0, new_axis = 1> (mapped)`,
  },
  "uneven pieces of a dynamic count, read in a loop": {
    inputs: "float[H, 2] x, int64[N] sizes",
    constants: `${scalars}, int64 three = {3}, int64 back = {-1}`,
    feed: ({ N }) => ({ sizes: ints(N === 2 ? [5, 2] : [1, 2, 1]) }),
    nodes: `
      chunks = SplitToSequence(x, three)
      count = SequenceLength(chunks)
      y0 = Loop(count, true) <body = g (int64 i, bool c) => (bool go, float[2] sum) {
        go = Identity(c)
        chunk = SequenceAt(chunks, i)
        sum = ReduceSum <keepdims = 0> (chunk, first)
      }>
      parts = SplitToSequence(x, sizes)
      y1 = SequenceAt(parts, back)`,
  },
  "a sequence cut into chunks of a dynamic count, and edited at a computed place": {
    inputs: "float[H, 2] x, int64 place",
    constants: `${scalars}, int64 three = {3}`,
    feed: ({ N }) => ({ place: ints(N - 3) }),
    targets: ["onnx"],
    nodes: `
      chunks = SplitToSequence(x, three)
      more = SequenceInsert(chunks, x, place)
      fewer = SequenceErase(more)
      y0 = ConcatFromSequence <axis = 0> (fewer)`,
  },
  "optionals through a branch and a loop": {
    inputs: "float[2] x, bool given, int64 count",
    constants: scalars,
    sizes: [
      { K: 0, G: 1 },
      { K: 3, G: 0 },
      { K: 2, G: 1 },
    ],
    feed: ({ K, G }) => ({ count: ints(K), given: flag(G) }),
    nodes: `
      maybe = If(given) <then_branch = g () => (optional(float[2]) r) { r = Optional(x) },
        else_branch = g () => (optional(float[2]) r) { r = Optional <type: type_proto = float[2]> () }>
      y0 = OptionalHasElement(maybe)
      final = Loop(count, true, maybe) <body = g (int64 i, bool c, optional(float[2]) o) => (bool go, optional(float[2]) p) {
        go = Identity(c)
        has = OptionalHasElement(o)
        v = If(has) <then_branch = g () => (r) { e = OptionalGetElement(o) r = Add(e, x) }, else_branch = g () => (r) { r = Neg(x) }>
        p = Optional(v)
      }>
      y1 = OptionalGetElement(final)`,
  },
  "branches that differ in rank until a later op, twice over": {
    inputs: "float[N, 3, W] x, float[N, 3, H] z",
    constants: scalars,
    sizes: [
      { N: 2, W: 1, H: 4 },
      { N: 2, W: 5, H: 1 },
      { N: 1, W: 1, H: 1 },
    ],
    nodes: `
      ${squeezeLast("a", "x")}
      ${squeezeLast("b", "z")}
      y2 = Exp(x)
      c = Softmax <axis = -1> (a)
      d = Softmax <axis = -1> (b)
      y0 = Flatten(c)
      y1 = Flatten(d)`,
  },
  "local functions, nested, with attributes, defaults and an input left out": {
    inputs: "float[N, 4] x, float[4] w",
    nodes: `
      y0, y1 = local.Twice <slope = 0.3> (x, w)
      y2 = local.Bend(x)`,
    functions: `
      <domain: "local", opset_import: ["": 21]>
      Bend <alpha: float = 0.6> (x, top) => (r) { t = LeakyRelu <alpha: float = @alpha> (x) r = Clip(t, "", top) }
      <domain: "local", opset_import: ["": 21, "local": 1]>
      Twice <slope> (x, w) => (r, t) { t = local.Bend <alpha: float = @slope> (x) u = Sub(t, w) r = local.Bend(u) }`,
  },
});

it.each(["onnx", "savedmodel", "tflite"] as const)(
  "drops a branch that could never run, and says so, on %s",
  async (target) => {
    const model = {
      inputs: "float[N, 3, W] x, float[3, 2] w",
      constants: scalars,
      sizes: [
        { N: 2, W: 1 },
        { N: 5, W: 1 },
      ],
      nodes: `${squeezeLast("a", "x")} y = Gemm(a, w)`,
    };
    const { summary } = await expectSameAnswers(await writeText(model), target, feedsFor(model));
    expect(summary.notes.join()).toContain("The inputs have to be such that W is 1");
  },
);
