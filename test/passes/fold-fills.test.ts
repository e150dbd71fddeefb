import { expect, test } from "vitest";
import { foldFills } from "../../src/passes/fold-fills.js";
import { buildModel, countOps, interpretModel, randomFeed } from "../harness/models.js";
import { expectOutputs, random } from "../harness/tensors.js";

function folded(fill: number) {
  const model = buildModel({ x: "float32[batch, time, 3]" }, (b, { x }) => {
    const sums = b.sum(b.transpose(b.full(x.shape, fill), [1, 0, 2]), [0]);
    return { y: b.matmul(sums, b.constant(random().uniform([3, 5]))) };
  });
  const [graph, feed] = [foldFills.run(model.graph), randomFeed(model, { batch: 2, time: 4 })];
  expectOutputs([interpretModel({ ...model, graph }, feed)], [interpretModel(model, feed)]);
  return Object.keys(countOps(graph)).filter((op) => ["transpose", "reduce_sum", "matmul"].includes(op));
}

test("zeros stay zeros through sums and products", () => {
  expect(folded(0)).toEqual([]);
});

test("another number only passes through ops that rearrange", () => {
  expect(folded(2)).toEqual(["reduce_sum", "matmul"]);
});
