import { numbers, type RuleExamples, taking, weights } from "./example.js";

const rows = taking("float32[n, 4]");
const halfRows = taking("float16[n, 4]");
const sequences = taking("float32[n, 2, 4]");
const images = taking("float32[n, 5, 2]");
const cube = taking("float32[n, 2, 3, 4]");

const WINDOW = { layout: "channels_last", strides: [1], dilations: [1], pads: [1, 0], groups: 1 };
/** Adding this to a float32 rounds it to a whole number. */
const ROUNDING = 12582912;

const conv = (b, x, bias = weights(b, [3]), size = 1) => b.op("conv", [x, weights(b, [3, 2, 2], size), bias], WINDOW);
const bareConv = (b, x, window = {}) => b.op("conv", [x, weights(b, [3, 2, 2])], { ...WINDOW, ...window });
const transposedConv = (b, x, groups) =>
  b.op("conv_transpose", [x, weights(b, [2, 2, 3])], { ...WINDOW, groups, outputPadding: [0] });
function roundedConv(b, x, lowest = -127) {
  const scaling = [b.scalar(1 / 64, "float32"), b.scalar(0, "int8")];
  const floats = (levels) => b.op("dequantize", [levels, ...scaling], { axis: 0 });
  const levels = b.reshape(b.vector([lowest, 5, 9, -30, 70, 1, -2, 44, 127, 0, -8, 3], "int8"), [3, 2, 2]);
  return b.op(
    "conv",
    [floats(b.op("quantize", [x, ...scaling], { axis: 0 })), floats(levels), weights(b, [3])],
    WINDOW,
  );
}
const product = (b, x, size = 1) => b.matmul(x, weights(b, [4, 4], size, x.dtype));
const dense = (b, x) => b.add(product(b, x), weights(b, [4], 1, x.dtype));
const channels = (b, ...values) => numbers(b, [values.length], values);
const alsoRead = (y, use) => [use(y), y];
const scores = (b, queries, x) => b.matmul(b.transpose(queries, [0, 2, 1]), x);

export const weightExamples: Record<string, RuleExamples> = {
  "shift into convolution": {
    makes: "conv",
    matches: {
      "without a bias": images((b, x) => b.add(weights(b, [1, 3]), bareConv(b, x))),
      "a mean that cancels the bias": images((b, x) => b.sub(conv(b, x), weights(b, [3]))),
    },
    nearMisses: {
      "along another axis": images((b, x) => b.add(conv(b, x), weights(b, [5, 1]))),
      "adding an axis": images((b, x) => b.add(conv(b, x), weights(b, [1, 1, 1, 3]))),
      "taken from the constant": images((b, x) => b.sub(weights(b, [3]), conv(b, x))),
      "read elsewhere": images((b, x) => alsoRead(conv(b, x), (y) => b.add(y, 2))),
      "one that rounds": images((b, x) => b.add(bareConv(b, x), ROUNDING)),
      "one that rounds a loud product": images((b, x) => b.add(conv(b, x, undefined, 1e3), 65536)),
      "after a bias that rounds": images((b, x) => b.sub(conv(b, x, b.full([3], ROUNDING)), ROUNDING)),
      "after a bias that rounds a faint product": images((b, x) => b.sub(conv(b, x, b.full([3], 12), 1e-6), 12)),
      "after a bias that rounds a loud product": images((b, x) => b.sub(conv(b, x, b.full([3], 65536), 1e3), 65536)),
    },
  },
  "scale into convolution": {
    removes: "mul",
    matches: {
      "by channel": images((b, x) => b.mul(conv(b, x), weights(b, [3]))),
      "of pixels": images((b, x) => b.mul(conv(b, x), 1 / 255)),
      "with dead channels": images((b, x) => b.mul(conv(b, x), channels(b, 0, 1e-40, 2))),
      transposed: images((b, x) => b.mul(transposedConv(b, x, 1), weights(b, [3]))),
    },
    nearMisses: {
      "transposed, in groups": images((b, x) => b.mul(transposedConv(b, x, 2), weights(b, [6]))),
      "a division by zero": images((b, x) => b.div(conv(b, x), channels(b, 1, 0, 2))),
      NaN: images((b, x) => b.mul(conv(b, x), channels(b, 1, Number.NaN, 2))),
      "weights that would overflow": images((b, x) => b.mul(conv(b, x, undefined, 1e30), 1e10)),
      "weights that would vanish": images((b, x) => b.mul(conv(b, x, undefined, 1e-30), 1e-12)),
      "a large bias": images((b, x) => b.div(conv(b, x, b.full([3], -1.7e9)), 3600)),
    },
  },
  "scale into levels": {
    removes: "mul",
    matches: { "of either sign": images((b, x) => b.mul(roundedConv(b, x), channels(b, 2, -0.5, 3))) },
    nearMisses: {
      "a level that has no opposite": images((b, x) => b.mul(roundedConv(b, x, -128), channels(b, 2, -0.5, 3))),
      "a dead channel": images((b, x) => b.mul(roundedConv(b, x), channels(b, 2, 0, 3))),
    },
  },
  "shift as bias": {
    makes: "add",
    matches: { "a number taken away": rows((b, x) => b.sub(product(b, x), 2)) },
    nearMisses: { "one for each row": sequences((b, x) => b.sub(product(b, x), weights(b, [2, 1]))) },
  },
  "shift into bias": {
    removes: "sub",
    matches: {
      "by channel": rows((b, x) => b.sub(dense(b, x), channels(b, 1, 2, 3, 4))),
      "into a bias for each row": sequences((b, x) => b.sub(b.add(product(b, x), weights(b, [2, 1])), 2)),
    },
    nearMisses: {
      "rounding by addition": rows((b, x) => b.sub(b.add(product(b, x), ROUNDING), ROUNDING)),
      "rounding of one channel": rows((b, x) =>
        b.sub(b.add(product(b, x), channels(b, 0, ROUNDING, 0, 0)), channels(b, 1, ROUNDING, 1, 1)),
      ),
      "rounding in float16": halfRows((b, x) => b.sub(b.add(product(b, x), 192), 192)),
      "a sum that would overflow": rows((b, x) => b.sub(b.add(product(b, x), 3e38), -3e38)),
      integers: taking("int32[n, 2]")((b, x) => b.sub(b.add(b.matmul(x, numbers(b, [2, 1], [2, 3], "int32")), 1), 2)),
    },
  },
  "scale into product": {
    removes: "div",
    matches: {
      "with a bias": rows((b, x) => b.div(dense(b, x), channels(b, 1, 2, 3, 4))),
      "with weights transposed": rows((b, x) =>
        b.div(b.op("matmul", [x, weights(b, [3, 4])], { transposeA: false, transposeB: true }), channels(b, 1, 2, 3)),
      ),
      "whole weights, halved": rows((b, x) => b.div(b.matmul(x, numbers(b, [4, 1], [1, 2, 3, 4])), 2)),
    },
    nearMisses: {
      "the constant divided": rows((b, x) => b.div(2, dense(b, x))),
      float16: halfRows((b, x) => b.div(dense(b, x), 3)),
      "a divisor whose inverse is subnormal": rows((b, x) => b.div(product(b, x, 1e30), 3e38)),
      "whole weights, in thirds": rows((b, x) => b.div(b.matmul(x, numbers(b, [4, 1], [1, 2, 3, 4])), 3)),
      integers: taking("int32[n, 2]")((b, x) => b.div(b.matmul(x, numbers(b, [2, 1], [2, 3], "int32")), 2)),
    },
  },
  "padding into convolution": {
    removes: "pad",
    matches: { zeros: images((b, x) => conv(b, b.pad(x, [0, 2, 0], [0, 1, 0]))) },
    nearMisses: {
      ones: images((b, x) => conv(b, b.pad(x, [0, 2, 0], [0, 1, 0], 1))),
      reflected: images((b, x) => conv(b, b.pad(x, [0, 2, 0], [0, 1, 0], 0, "reflect"))),
      "of the batch": images((b, x) => conv(b, b.pad(x, [1, 0, 0], [0, 1, 0]))),
      "before pads that follow the size": taking("float32[1, n, 2]")((b, x) =>
        bareConv(b, b.pad(x, [0, 2, 0], [0, 1, 0]), { pads: "same", strides: [2] }),
      ),
    },
  },
  "flattened rows": {
    removes: "reshape",
    matches: {
      "with a bias": sequences((b, x) => b.reshape(dense(b, b.reshape(x, [-1, 4])), [-1, 2, 4])),
      without: sequences((b, x) => b.reshape(product(b, b.reshape(x, [-1, 4])), [-1, 2, 4])),
    },
    nearMisses: {
      "given another shape": sequences((b, x) => b.reshape(dense(b, b.reshape(x, [-1, 4])), [-1, 4, 2])),
      "read flat too": sequences((b, x) => alsoRead(dense(b, b.reshape(x, [-1, 4])), (y) => b.reshape(y, [-1, 2, 4]))),
    },
  },
  "scale into earlier weights": {
    removes: "div",
    matches: {
      "of attention scores": sequences((b, x) => b.div(scores(b, dense(b, x), x), 3)),
      "two on one path": sequences((b, x) => b.div(scores(b, b.mul(5, dense(b, x)), x), 3)),
    },
    nearMisses: {
      "queries that are read elsewhere": sequences((b, x) => alsoRead(dense(b, x), (y) => b.div(scores(b, y, x), 3))),
      "a computed addend": sequences((b, x) => b.div(scores(b, b.add(product(b, x), x), x), 3)),
      "an addend that rounds": sequences((b, x) => b.div(scores(b, b.add(product(b, x), ROUNDING), x), 3)),
      "weights that would overflow": sequences((b, x) => b.div(scores(b, product(b, x, 1e30), x), 1e-10)),
    },
  },
  linear: {
    makes: "linear",
    matches: {
      "a dense layer": rows(dense),
      "with banned classes": rows((b, x) => b.add(channels(b, 0, -Infinity, 1, 2), product(b, x))),
      "a large bias beside large weights": rows((b, x) => b.add(product(b, x, 1000), weights(b, [4], 1000))),
    },
    nearMisses: {
      "a matrix for a bias": sequences((b, x) => b.add(product(b, x), weights(b, [2, 4]))),
      "read without the bias too": rows((b, x) => alsoRead(product(b, x), (y) => b.add(y, weights(b, [4])))),
      "a bias that rounds": rows((b, x) => b.add(product(b, x), b.full([4], ROUNDING))),
    },
  },
  "rearranged fill": {
    removes: "transpose",
    matches: { transposed: rows((b, x) => b.transpose(b.full(x.shape, 2), [1, 0])) },
    nearMisses: { "a row": rows((b, x) => b.transpose(b.broadcast(weights(b, [4]), x.shape), [1, 0])) },
  },
  "sum of zeros": {
    removes: "reduce_sum",
    matches: { zeros: rows((b, x) => b.sum(b.full(x.shape, 0), [1])) },
    nearMisses: { twos: rows((b, x) => b.sum(b.full(x.shape, 2), [1])) },
  },
  "product of zeros": {
    removes: "matmul",
    matches: { "after a sum": sequences((b, x) => product(b, b.sum(b.full(x.shape, 0), [1]))) },
    nearMisses: {
      "with a bias": images((b, x) => conv(b, b.full(x.shape, 0))),
      "an infinite weight": rows((b, x) => b.matmul(b.full(x.shape, 0), numbers(b, [4, 1], [1, Infinity, 3, 4]))),
      "computed weights": rows((b, x) => b.matmul(b.full(x.shape, 0), b.transpose(x, [1, 0]))),
    },
  },
  "transpose of unit axes": {
    removes: "transpose",
    matches: { pooled: taking("float32[n, 1, 1, 3]")((b, x) => b.transpose(x, [0, 3, 1, 2])) },
    nearMisses: { "two wide axes": taking("float32[n, 1, 2, 3]")((b, x) => b.transpose(x, [0, 3, 1, 2])) },
  },
  "transpose into weights": {
    removes: "transpose",
    matches: {
      flattened: cube((b, x) => b.matmul(b.reshape(b.transpose(x, [0, 3, 1, 2]), [-1, 24]), weights(b, [24, 2]))),
    },
    nearMisses: {
      "rows that move too": cube((b, x) =>
        b.matmul(b.reshape(b.transpose(x, [1, 0, 3, 2]), [-1, 12]), weights(b, [12, 2])),
      ),
    },
  },
};
