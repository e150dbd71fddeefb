import { expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { simplify } from "../../src/passes/pipeline.js";
import { buildModel, interpretModel } from "../harness/models.js";

const LENGTH = 70_000;
const narrow = (b, size) => b.cast(size, "int32");

test.each([
  ["a cast", (b, n) => narrow(b, b.mul(n, 48000)), -934967296n],
  ["a product before a quotient", (b, n) => b.div(b.mul(narrow(b, n), 48000), 48000), -19478n],
  ["a square", (b, n) => b.mul(narrow(b, n), narrow(b, n)), 605032704n],
  ["a sum", (b, n) => b.add(narrow(b, n), 2 ** 31 - 1), -2147413649n],
  ["a product before a comparison", (b, n) => b.less(b.mul(narrow(b, n), 48000), 0), 1n],
  ["a reduction", (b, n) => b.reduce("prod", narrow(b, b.dims([n, 48000])), [0]), -934967296n],
  [
    "a fixed size beside a dynamic one",
    (b, n) => b.gather(b.mul(narrow(b, b.dims([n, LENGTH])), LENGTH), 1),
    605032704n,
  ],
  ["int64 too", (b, n) => b.div(b.mul(n, 2 ** 48), 2 ** 48), 4464n],
])("arithmetic on a size wraps: %s", (_, compute, expected) => {
  const model = buildModel({ x: "float32[n]" }, (b, { x }) => ({ y: b.cast(compute(b, b.size(x, 0)), "int64") }));
  const x = Tensor.generate("float32", [LENGTH], () => 0);
  expect(interpretModel(simplify(model), { x }).y.data[0]).toBe(expected);
});

test("the size of a tensor that the model has stays known in int32", () => {
  const { graph } = buildModel({ x: "float32[batch, time, 512]" }, (b, { x }) => {
    const [batch, time] = [0, 1].map((axis) => narrow(b, b.size(x, axis)));
    return { y: b.zeros([b.mul(b.mul(batch, time), 512), b.add(b.mul(time, 160), 400)], "float32") };
  });
  expect(graph.outputs[0].shape.map(String)).toEqual(["512*batch*time", "160*time + 400"]);
});
