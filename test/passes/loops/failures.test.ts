import { expect, test } from "vitest";
import { canFail } from "../../../src/passes/loops/failures.js";
import { buildModel } from "../../harness/models.js";
import { weightsFor } from "./expect-pass.js";

const INPUTS = {
  x: "float32[n, 4]",
  other: "float32[m, 4]",
  fixed: "float32[3, 4]",
  signal: "float32[1, n, 4]",
  k: "int64[]",
};

const conv = (b, x, pads) =>
  b.op("conv", [x, weightsFor(b)(2, 3, 4)], { layout: "channels_last", strides: [1], dilations: [1], pads, groups: 1 });

const lastCall = (build) => buildModel(INPUTS, (b, given) => ({ y: build(b, given) })).graph.outputs[0].producer;

test.each([
  ["a sum of one size", (b, { x }) => b.add(x, b.exp(x))],
  ["a float division", (b, { x }) => b.div(1, x)],
  ["an integer division by a constant", (b, { k }) => b.div(k, 3)],
  ["a row of a fixed number", (b, { fixed }) => b.gather(fixed, 2)],
  ["a reshape that keeps the count", (b, { x }) => b.reshape(x, [-1, 2])],
  ["a product with weights", (b, { x }) => b.matmul(x, weightsFor(b)(4, 2))],
  ["a mean of any number", (b, { x }) => b.mean(x, [0])],
  ["a padded convolution", (b, { signal }) => conv(b, signal, [1, 1])],
  ["a fill of a tensor's size", (b, { x }) => b.full(x.shape, 1)],
  ["rows of two tensors, joined", (b, { x, other }) => b.concat([x, other], 0)],
])("%s cannot fail", (_, build) => {
  expect(canFail(lastCall(build))).toBe(false);
});

test.each([
  ["a sum of two sizes", (b, { x, other }) => b.add(x, other)],
  ["a sum of a dynamic and a fixed size", (b, { x, fixed }) => b.add(x, fixed)],
  ["an integer division", (b, { k }) => b.div(3, k)],
  ["a negative integer power", (b, { k }) => b.pow(2, k)],
  ["a row of a dynamic number", (b, { x }) => b.gather(x, 0)],
  ["a computed row", (b, { fixed, k }) => b.gather(fixed, k)],
  ["a reshape that needs a multiple", (b, { x }) => b.reshape(x, [-1, 8])],
  ["a squeeze of a dynamic axis", (b, { x }) => b.squeeze(x, [0])],
  ["a product over two sizes", (b, { x, other }) => b.matmul(b.transpose(x, [1, 0]), other)],
  ["the place of a maximum", (b, { x }) => b.op("arg_max", [x], { axis: 0, keepDims: false, last: false })],
  ["an unpadded convolution", (b, { signal }) => conv(b, signal, [0, 0])],
  ["a fill of a size that may be negative", (b, { x }) => b.full([b.sub(b.size(x, 0), 1)], 1)],
  ["columns of two tensors, joined", (b, { x, other }) => b.concat([x, other], 1)],
])("%s can fail", (_, build) => {
  expect(canFail(lastCall(build))).toBe(true);
});
