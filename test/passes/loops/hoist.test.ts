import { expect, test } from "vitest";
import { Tensor } from "../../../src/graph/tensor.js";
import { hoistInvariants } from "../../../src/passes/loops/hoist-invariants.js";
import { hoistProducts } from "../../../src/passes/loops/hoist-steps.js";
import { mergeSiblings } from "../../../src/passes/loops/merge-siblings.js";
import { sinkSplits } from "../../../src/passes/loops/sink-splits.js";
import { splitProducts } from "../../../src/passes/loops/split-products.js";
import { buildModel } from "../../harness/models.js";
import { expectSameAfter, feedsOf, weightsFor } from "./expect-pass.js";

/** A loop over x from the state h. `cell` makes its weights, and gives the function of one step. */
function looping(inputs: Record<string, string>, cell) {
  return buildModel(inputs, (b, given) => {
    const step = cell(b, weightsFor(b), given);
    const loop = b.scan({ count: b.size(given.x, 0), carried: [given.h], sliced: [given.x] }, ({ carried, slices }) => {
      const next = step(slices[0], carried[0]);
      return { carried: [next], stacked: [next] };
    });
    return { h: loop.carried[0], y: loop.stacked[0] };
  });
}

const ROWS = { x: "float32[time, batch, 3]", h: "float32[batch, 3]" };
const IMAGES = { x: "float32[time, batch, 4, 2]", h: "float32[batch, 4, 2]" };
const WINDOW = { layout: "channels_last", strides: [1], dilations: [1], pads: [1, 1], groups: 1 };

test("what never changes is computed once", () => {
  const model = looping(
    { ...ROWS, scale: "float32[3]" },
    (b, _, { scale }) =>
      (x, h) =>
        b.add(x, b.mul(h, b.exp(b.neg(scale)))),
  );
  expect(expectSameAfter([hoistInvariants], model).inside).toEqual(["mul", "add"]);
});

test("but not if that could fail where the loop never runs", () => {
  const model = looping(
    { ...ROWS, at: "int64[]" },
    (b, _, { h: first, at }) =>
      (x, h) =>
        b.add(b.mul(x, h), b.gather(first, at)),
  );
  const feeds = feedsOf(model, [2, 0]).map((feed, i) => ({ ...feed, at: Tensor.scalar("int64", [1, 99][i]) }));
  expect(expectSameAfter([hoistInvariants], model, feeds).inside).toContain("gather");
});

test("the gates share one convolution inside the loop, and one before it", () => {
  const model = looping(IMAGES, (b, weights) => {
    const gates = [0, 1, 2].map(() => [weights(2, 3, 2), weights(2, 3, 2), weights(2)]);
    return (x, h) => {
      const [i, f, g] = gates.map(([w, r, bias]) =>
        b.add(b.add(b.op("conv", [x, w], WINDOW), bias), b.op("conv", [h, r], WINDOW)),
      );
      return b.add(b.mul(b.sigmoid(f), h), b.mul(b.sigmoid(i), b.tanh(g)));
    };
  });
  const { ops, inside } = expectSameAfter([mergeSiblings, sinkSplits, hoistProducts], model);
  expect(ops.conv).toBe(2);
  expect(inside.slice(0, 3)).toEqual(["conv", "add", "split"]);
});

test.each([
  ["matmul", ROWS, (b, weights, joined) => b.matmul(joined, weights(9, 3))],
  ["conv", IMAGES, (b, weights, joined) => b.op("conv", [joined, weights(2, 3, 6), weights(2)], WINDOW)],
])("the input's share of a %s of a concatenation leaves the loop", (op, inputs, product) => {
  const model = looping(inputs, (b) => (x, h) => b.tanh(product(b, weightsFor(b), b.concat([x, h, b.abs(x)], -1))));
  expect(expectSameAfter([splitProducts, hoistProducts], model).inside).toEqual([op, "add", "tanh"]);
});

test("a slice is not broadcast over a larger tensor for all steps at once", () => {
  const model = looping(
    { ...ROWS, keys: "float32[5, batch, 3]" },
    (b, _, { keys }) =>
      (x, h) =>
        b.sum(b.mul(b.add(keys, x), h), [0]),
  );
  expect(expectSameAfter([hoistProducts], model).inside).toEqual(["add", "mul", "reduce_sum"]);
});

test("a branch that draws random numbers is drawn anew in each step", () => {
  const model = looping({ ...ROWS, noisy: "bool[]" }, (b, _, { noisy }) => (x, h) => {
    const draw = () => [b.op("random_uniform", [b.dims([3])], { dtype: "float32" })];
    const [noise] = b.if(noisy, draw, () => [b.zeros([3], "float32")]);
    return b.add(h, b.add(x, noise));
  });
  const fixed = buildModel({ x: "float32[4, 1, 3]", h: "float32[1, 3]", noisy: "bool[]" }, (b, given) => ({
    y: b.inline(model.graph, Object.values(given))[0],
  }));
  expect(hoistProducts.run(fixed.graph).nodes.map(({ op }) => op)).toEqual(["scan"]);
});
