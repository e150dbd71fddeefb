import { expect, test } from "vitest";
import { simplifyProducts } from "../../src/passes/simplify-products.js";
import { buildModel, countOps, interpretModel, randomFeed } from "../harness/models.js";
import { expectOutputs, random } from "../harness/tensors.js";

const rng = random();
const dense = (b, x) => b.add(b.matmul(x, b.constant(rng.uniform([4, 4]))), b.constant(rng.uniform([4])));

function simplified(body) {
  const model = buildModel({ x: "float32[n, 2, 4]" }, (b, { x }) => body(b, x));
  const graph = simplifyProducts.run(model.graph);
  const feed = randomFeed(model);
  expectOutputs([interpretModel({ ...model, graph }, feed)], [interpretModel(model, feed)]);
  return countOps(graph);
}

test("a product of flattened rows takes the rows as they are", () => {
  const throughRows = (shape) => (b, x) => ({ y: b.reshape(dense(b, b.reshape(x, [-1, 4])), shape) });
  expect(simplified(throughRows([-1, 2, 4]))).toEqual({ matmul: 1, add: 1 });
  expect(simplified(throughRows([-1, 4, 2])).reshape).toBe(2);
});

test("the scale of attention scores goes into the queries' weights, unless the queries are read elsewhere", () => {
  const attention = (shared) => (b, x) => {
    const queries = b.transpose(dense(b, x), [0, 2, 1]);
    return { y: b.div(b.matmul(queries, x), 3), ...(shared && { queries }) };
  };
  expect(simplified(attention(false)).div).toBeUndefined();
  expect(simplified(attention(true)).div).toBe(1);
});

test("two scales on one path are both applied", () => {
  simplified((b, x) => ({ y: b.mul(b.matmul(b.mul(dense(b, x), 3), b.transpose(x, [0, 2, 1])), 5) }));
});
