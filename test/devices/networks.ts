/** Small networks with the forms that real ones have, and graphs on which the GPU accelerator is wrong if they are written plainly. */
import { Tensor } from "../../src/graph/tensor.js";
import { type Case, graph, weights } from "../ops/case.js";

export const window = (pads: number[], strides = [1, 1]) => ({
  layout: "channels_last",
  strides,
  dilations: [1, 1],
  pads,
});
const conv = (b, x, channels: number, kernel = 3, groups = 1) =>
  b.op("conv", [x, weights(b, [channels, kernel, kernel, x.shape[3] / groups]), weights(b, [channels])], {
    ...window(Array(4).fill(kernel >> 1)),
    groups,
  });
const dense = (b, x, width: number) => b.matmul(x, b.mul(weights(b, [x.shape.at(-1), width]), 0.2));

function attend(b, q, k, v) {
  const scores = b.op("matmul", [q, k], { transposeA: false, transposeB: true });
  return b.matmul(b.op("softmax", [scores], { axis: scores.rank - 1 }), v);
}

export const lstm = (b, x, hidden = 32) => {
  const zeros = b.zeros([x.shape[1], hidden], "float32");
  const matrices = [x.shape[2], hidden].map((rows) => b.mul(weights(b, [rows, 4 * hidden]), 0.3));
  const activations = [{ kind: "sigmoid" }, { kind: "tanh" }, { kind: "tanh" }];
  const attrs = { reverse: false, masking: "none", activations, peepholes: false, coupled: false };
  return b.ops("lstm", [x, ...matrices, weights(b, [4 * hidden]), zeros, zeros], attrs);
};

export const NETWORKS: Case[] = [
  graph("attention whose q, k and v are split at rank 5", ["float32[2, 7, 12]"], (b, x) => {
    const heads = b.transpose(b.reshape(dense(b, x, 36), [2, 7, 3, 2, 6]), [2, 0, 3, 1, 4]);
    return attend(b, b.gather(heads, 0), b.gather(heads, 1), b.gather(heads, 2));
  }),
  graph("attention in shifted windows", ["float32[1, 4, 6, 8]"], (b, x) => {
    const shifted = b.gather(x, b.vector([1, 2, 3, 0]), 1);
    const windows = b.reshape(b.transpose(b.reshape(shifted, [1, 2, 2, 3, 2, 8]), [0, 1, 3, 2, 4, 5]), [6, 4, 8]);
    return attend(b, windows, dense(b, windows, 8), windows);
  }),
  graph("grouped queries", ["float32[1, 4, 5, 6]", "float32[1, 2, 5, 6]"], (b, q, kv) => {
    const repeated = b.reshape(b.broadcast(b.unsqueeze(kv, [2]), [1, 2, 2, 5, 6]), q.shape);
    return attend(b, q, repeated, repeated);
  }),
  graph("a channel shuffle", ["float32[1, 6, 6, 6]"], (b, x) =>
    conv(b, b.reshape(b.transpose(b.reshape(conv(b, x, 6, 1, 2), [1, 6, 6, 2, 3]), [0, 1, 2, 4, 3]), x.shape), 64),
  ),
  graph("an embedding and an LSTM", [["int64[40, 2]", 0, 49]], (b, ids) =>
    lstm(b, b.gather(weights(b, [50, 32]), ids)),
  ),
  graph("a resize at the end, with the channels first", ["float32[1, 3, 4, 5]"], (b, x) =>
    b.op("resize", [x, b.vector([8, 9])], {
      axes: [2, 3],
      mode: "linear",
      coordinates: "half_pixel",
      rounding: "floor",
    }),
  ),
  graph("an output of rank 5", ["float32[1, 2, 4, 4, 3]"], (b, x) => b.tanh(dense(b, x, 2))),
];

const integers = (b, ...values: number[]) => b.vector(values, "int32");

export const HAZARDS: Case[] = [
  graph("a division before a sum over five channels", ["float32[6, 5]", ["float32[6, 5]", 1, 2]], (b, x, y) => [
    dense(b, b.div(x, y), 8),
    b.mean(b.log(y), [1]),
  ]),
  graph("zeros before a pool", ["float32[1, 5, 5, 3]"], (b, x) => {
    const padded = b.pad(b.tanh(x), [0, 1, 1, 0], [0, 1, 1, 0]);
    const pool = { ...window([0, 0, 0, 0]), kernel: [2, 2], ceil: false };
    return [b.op("average_pool", [padded], { ...pool, includePad: false }), b.op("max_pool", [padded], pool)];
  }),
  graph("a fill before a convolution's own padding", ["float32[1, 5, 5, 3]"], (b, x) => {
    const filled = b.pad(b.tanh(x), [0, 1, 1, 0], [0, 1, 0, 0], 1.5);
    return b.op("conv", [filled, weights(b, [4, 3, 3, 3])], { ...window([2, 0, 1, 2]), groups: 1 });
  }),
  graph("a row of zeros that is joined on before a window", ["float32[1, 5, 5, 3]"], (b, x) => {
    const joined = (image) => b.concat([image, b.constant(Tensor.generate("float32", [1, 1, 5, 3], () => 0))], 1);
    const pool = { ...window([0, 0, 0, 0]), kernel: [2, 2], ceil: false, includePad: false };
    const filled = b.pad(b.exp(x), [0, 1, 0, 0], [0, 0, 0, 0], 1.5);
    return [
      b.op("average_pool", [joined(b.tanh(x))], pool),
      b.op("conv", [joined(filled), weights(b, [4, 2, 2, 3])], { ...window([0, 0, 0, 0]), groups: 1 }),
    ];
  }),
  graph("a maximum of very low values", [["float32[1, 4, 4, 2]", -9e5, -1e5]], (b, x) =>
    b.op("max_pool", [x], { ...window([1, 1, 1, 1]), kernel: [3, 3], ceil: false }),
  ),
  graph("the extremes of a sum", ["float32[6, 2, 5, 2]", "float32[6, 2, 5, 2]"], (b, x, y) => [
    b.reduce("max", b.add(x, y), [1]),
    b.reduce("min", b.add(b.tanh(x), y), [2]),
  ]),
  graph("one term added many times", ["float32[24]", "float32[24]"], (b, x, y) =>
    Array.from({ length: 24 }).reduce((sum) => b.add(sum, y), x),
  ),
  ...[24, 1].map((size) =>
    graph(`a computed term of ${size} added many times`, ["float32[24]", `float32[${size}]`], (b, x, y) =>
      Array.from({ length: 24 }).reduce((sum) => b.add(sum, b.mul(y, 3)), x),
    ),
  ),
  graph("a condition of many terms", Array(4).fill("float32[24]"), (b, ...xs) => {
    const below = xs.flatMap((x) => xs.filter((y) => y !== x).map((y) => b.less(x, y)));
    return below.reduce((odd, each) => b.op("xor", [odd, each]));
  }),
  graph("a large shift that rounds a layer's result", ["float32[1, 6, 6, 16]"], (b, x) =>
    [conv(b, x, 8), conv(b, x, 16, 3, 16), dense(b, x, 8)].map((y) => b.sub(b.add(y, 12582912), 12582912)),
  ),
  graph(
    "a large shift that centres a layer's input",
    [Tensor.generate("float32", [1, 2, 2, 4], (i) => 1e7 + i)],
    (b, x) => conv(b, b.add(x, -1e7), 8, 1),
  ),
  graph("a ReLU and a clip, with a reshape between them", ["float32[6, 8]"], (b, x) =>
    b.clip(b.unsqueeze(b.relu(x), [0]), -1, 1),
  ),
  graph("an image made four times as large", ["float32[1, 5, 7, 4]"], (b, x) =>
    b.op("conv_transpose", [x, weights(b, [4, 8, 8, 4])], {
      ...window([2, 2, 2, 2], [4, 4]),
      groups: 1,
      outputPadding: [0, 0],
    }),
  ),
  graph("a fill before a dense layer", ["float32[1, 12, 4, 2]"], (b, x) =>
    dense(b, b.pad(x, [0, 2, 1, 0], [0, 0, 0, 0], 1.5), 12),
  ),
  graph("zeros behind five channels", ["float32[3, 5]"], (b, x) => b.pad(b.sigmoid(x), [0, 0], [0, 2])),
  graph("a sum of two halves", ["float32[1, 32]"], (b, x) => b.add(...b.split(x, 1, 2))),
  graph("parts in another order", ["float32[16, 4]"], (b, x) => b.concat(b.split(x, 0, 4).toReversed(), 0)),
  graph("an output that is read", ["float32[2, 3]"], (b, x) => [b.exp(x), b.neg(b.exp(x))]),
  graph("integer constants", ["int32[3]"], (b, x) => [b.sub(integers(b, 1, 2, 3), x), b.add(x, 2 ** 24 + 3)]),
  graph("a constant with the larger batch", ["float32[1, 1, 5, 6]"], (b, x) => b.add(x, weights(b, [2, 1, 1, 1]))),
  graph("a depthwise convolution that multiplies", ["float32[5, 1, 1, 5]"], (b, x) => conv(b, x, 20, 1, 5)),
  graph("groups of 1 × 1 over few pixels", ["float32[1, 2, 4, 16]"], (b, x) => conv(b, x, 16, 1, 4)),
  graph("a remainder beside a multiple", [Tensor.of("float32", [4], [1, -1, 0.3, 7.7])], (b, x) => b.mod(x, 0.1)),
  graph("a remainder just below zero", [Tensor.of("float32", [3], [-1e-8, -1e-30, 1e-8])], (b, x) => b.mod(x, 0.57)),
  graph("a remainder of large numbers", [Tensor.of("float32", [4], [2 ** 24, -65504, 3e30, -1e12])], (b, x) => [
    b.mod(x, 0.7),
    b.mod(x, b.vector([3, -0.001, 1e20, 6.28], "float32")),
  ]),
  graph("a sum of twenty tensors", Array(20).fill("float32[3, 8]"), (b, ...parts) =>
    parts.reduce((y, x) => b.add(y, x)),
  ),
  graph("twenty constants in a row", ["float32[3, 8]"], (b, x) =>
    Array.from({ length: 20 }).reduce((y, _, i) => b.tanh(b.add(y, b.mul(weights(b, [3, 8]), i + 1))), x),
  ),
  graph("powers of negative numbers and of 0", [Tensor.of("float32", [3], [-2, 0, 3])], (b, x) => [
    b.pow(x, b.vector([3, 0.1, -1], "float32")),
    b.pow(b.abs(x), 0.1),
  ]),
  graph("a constant output", ["float32[2]"], (b, x) => [b.neg(x), weights(b, [2, 3])]),
  graph("a constant output of rank 5", ["float32[2]"], (b, x) => [b.neg(x), weights(b, [2, 3, 1, 2, 5])]),
];
