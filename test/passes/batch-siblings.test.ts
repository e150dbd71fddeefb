import fc from "fast-check";
import { expect, test } from "vitest";
import { EvaluationError } from "../../src/graph/errors.js";
import type { Value } from "../../src/graph/graph.js";
import { indices } from "../../src/graph/shape.js";
import { Tensor } from "../../src/graph/tensor.js";
import type { Builder } from "../../src/ops/builder/builder.js";
import { checkGraph } from "../../src/ops/checker.js";
import { batchSiblings } from "../../src/passes/features/batch-siblings.js";
import { buildModel, countOps, interpretModel } from "../harness/models.js";
import { expectOutputs, random } from "../harness/tensors.js";

const FAR = 2n ** 53n;
const embed = (b: Builder, ids: Value, rows: number, i: number) =>
  b.gather(b.constant(random(i).uniform([rows, 2])), ids);
const find = (b: Builder, x: Value, keys: (number | bigint)[], i: number) =>
  b.op("lookup", [x, b.vector(keys), b.vector(indices(keys.length)), b.scalar(i % keys.length)]);
const buckets = (b: Builder, x: Value, count: number) =>
  b.op("bucketize", [
    b.cast(x, "float32"),
    b.vector(
      indices(count).map((k) => k / 8 - 2),
      "float32",
    ),
  ]);
const hot = (b: Builder, ids: Value, depth: number, on = 1) =>
  b.op("one_hot", [ids, b.scalar(depth), b.scalar(0, "float32"), b.scalar(on, "float32")]);

/** Chains from ids [batch, 2] to features [batch, n]. Most have a neighbour that differs in one thing only. */
const CHAINS: Record<string, (b: Builder, x: Value, i: number) => Value> = {
  dense: (b, x, i) =>
    b.sum(
      embed(
        b,
        find(
          b,
          x,
          indices(2 + i).map((k) => k - 1),
          i,
        ),
        2 + i,
        i,
      ),
      [1],
    ),
  denseMax: (b, x, i) => b.reduce("max", embed(b, find(b, x, [0, 3], i), 2, i), [1]),
  denseOtherAxis: (b, x, i) => b.sum(embed(b, find(b, x, [0, 3], i), 2, i), [2]),
  sparse: (b, x, i) => b.sum(embed(b, find(b, x, [FAR + BigInt(i % 2), i, -7], i), 3, i), [1]),
  manyKeys: (b, x, i) => b.cast(find(b, x, [i, ...indices(200).map((k) => FAR + BigInt(k + 200 * i))], i), "float32"),
  hashed: (b, x, i) => b.cast(b.op("hash_bucket", [b.scalar(7 + i), x]), "float32"),
  keyed: (b, x, i) => b.cast(b.op("keyed_hash_bucket", [b.scalar(7), x], { key: [1n, BigInt(i % 2)] }), "float32"),
  fromEnd: (b, x, i) =>
    b.sum(
      b.op("gather", [b.constant(random(i).uniform([3 + i, 2])), b.sub(b.mod(x, 5), 2)], { axis: 0, negative: true }),
      [1],
    ),
  buckets: (b, x, i) => b.cast(buckets(b, x, 1 + 20 * i), "float32"),
  // Some ids are past the depth, and must not count for the next feature.
  bag: (b, x, i) => b.sum(hot(b, x, 2 + i), [1]),
  bagOfTwos: (b, x, i) => b.sum(hot(b, x, 3, 1 + (i % 2)), [1]),
  set: (b, x, i) => b.op("bincount", [x, b.scalar(2 + i), b.scalar(1, "float32")], { binary: true }),
  scaled: (b, x, i) => b.div(b.sub(b.cast(b.mod(x, 9), "float32"), i), b.vector([2, i + 1], "float32")),
  swapped: (b, x, i) => b.div(b.sub(i, b.cast(b.mod(x, 9), "float32")), b.vector([2, i + 1], "float32")),
  clipped: (b, x, i) => b.clip(b.cast(b.mod(x, 9), "float32"), i % 2 ? -Infinity : 3, Infinity),
  centred: (b, x) => b.sub(b.cast(b.mod(x, 9), "float32"), b.mean(b.cast(b.mod(x, 9), "float32"), [0])),
};

function ranking(kinds: readonly string[]) {
  const inputs = Object.fromEntries(kinds.map((_, i) => [`x${i}`, `int64[batch${i}, 2]`]));
  return buildModel(inputs, (b, x) => {
    const features = b.concat(
      kinds.map((kind, i) => CHAINS[kind](b, x[`x${i}`], i)),
      1,
    );
    return { features, score: b.matmul(features, b.constant(random().uniform([Number(features.shape[1]), 2]))) };
  });
}

function feedFor(model, batch: number, seed: number) {
  const [rng, pool] = [random(seed), [-7, -2, -1, 0, 1, 2, 3, 4, 5, 6, FAR, FAR + 1n, FAR + 201n]];
  const ids = () => Tensor.generate("int64", [batch, 2], () => pool[Math.floor(rng.next() * pool.length)]);
  return Object.fromEntries(model.inputs.map((name) => [name, ids()]));
}

function batched(model, feed) {
  const graph = batchSiblings(model.graph);
  checkGraph(graph);
  expectOutputs([interpretModel({ ...model, graph }, feed)], [interpretModel(model, feed)]);
  return graph;
}

test("any mix of chains, and of chains that almost match, keeps its answers", () => {
  const mixes = fc
    .uniqueArray(fc.constantFrom(...Object.keys(CHAINS)), { minLength: 1, maxLength: 3 })
    .chain((kinds) => fc.array(fc.constantFrom(...kinds), { minLength: 5, maxLength: 12 }));
  const property = fc.property(mixes, fc.integer({ min: 1, max: 4 }), fc.nat(), (kinds, batch, seed) => {
    const model = ranking(kinds);
    batched(model, feedFor(model, batch, seed));
  });
  fc.assert(property, { numRuns: 35, seed: 4 });
});

test.each(Object.keys(CHAINS))("twice as many %s chains need no more nodes", (kind) => {
  const [few, many] = [14, 28].map((count) => ranking(indices(count).map(() => kind)));
  const { length } = batched(few, feedFor(few, 3, 1)).nodes;
  expect(length).toBeLessThan(few.graph.nodes.length + 12);
  expect(batchSiblings(many.graph).nodes.length).toBeLessThanOrEqual(length);
});

test("chains that each differ from the others in one thing are left alone", () => {
  const model = ranking([
    "dense",
    "denseMax",
    "denseOtherAxis",
    "scaled",
    "swapped",
    "keyed",
    "keyed",
    "clipped",
    "clipped",
  ]);
  expect(countOps(batchSiblings(model.graph))).toEqual(countOps(model.graph));
});

test("inputs whose lengths the concat does not tie are not stacked", () => {
  const names = indices(6).map((i) => `x${i}`);
  const model = buildModel(Object.fromEntries(names.map((name) => [name, `int64[${name}_length]`])), (b, x) => ({
    y: b.concat(
      names.map((name, i) => b.sum(embed(b, find(b, x[name], [0, 3], i), 2, i), [0], true)),
      1,
    ),
  }));
  const feed = Object.fromEntries(names.map((name, i) => [name, random(i).integers([i + 1], 0, 4)]));
  expect(countOps(batched(model, feed)).lookup).toBe(6);
});

test("an index past its own table fails, and does not read the next one", () => {
  const names = indices(8).map((i) => `x${i}`);
  const model = buildModel(Object.fromEntries(names.map((name) => [name, "int64[batch]"])), (b, x) => ({
    y: b.concat(
      names.map((name, i) => embed(b, x[name], 3, i)),
      1,
    ),
  }));
  const feedWith = (id: number) =>
    Object.fromEntries(names.map((name, i) => [name, Tensor.of("int64", [1], [i === 2 ? id : 0])]));
  const graph = batched(model, feedWith(2));
  expect(countOps(graph).gather).toBeLessThan(4);
  for (const id of [3, -1]) expect(() => interpretModel({ ...model, graph }, feedWith(id))).toThrow(EvaluationError);
});

test("large tensors are not stacked", () => {
  const names = indices(8).map((i) => `x${i}`);
  const model = buildModel(Object.fromEntries(names.map((name) => [name, "float32[1, 8, 32, 32]"])), (b, x) => ({
    y: b.concat(
      names.map((name) => b.tanh(b.relu(x[name]))),
      1,
    ),
  }));
  expect(countOps(batchSiblings(model.graph))).toEqual(countOps(model.graph));
});
