import fc from "fast-check";
import { expect, test } from "vitest";
import * as D from "../../src/graph/dim.js";
import { fixedSize } from "../../src/graph/shape.js";

const [n, m] = [D.symbol("n"), D.symbol("m")];

test("equal polynomials are the same however they were built", () => {
  expect(`${D.mul(D.add(n, 1), D.sub(n, 1))}`).toBe("n*n - 1");
  expect(D.same(D.mul(D.add(n, m), 2), D.add(D.mul(2, m), D.add(n, n)))).toBe(true);
  expect(D.sub(D.add(n, 3), n)).toBe(3);
  expect(`${D.floorDiv(D.floorDiv(n, 2), 2)}`).toBe("floor_div(n, 4)");
  expect(`${D.exactDiv(D.product([n, m, 6]), D.mul(m, 2))}`).toBe("3*n");
});

test("nothing follows from an unknown size, or from a number that a double cannot hold", () => {
  expect(D.same(D.UNKNOWN, D.UNKNOWN)).toBe(false);
  expect(D.add(D.UNKNOWN, 1)).toBe(D.UNKNOWN);
  expect(D.mul(2 ** 40, 2 ** 40)).toBe(D.UNKNOWN);
  expect(D.same(2 ** 63, 2 ** 63)).toBe(false);
});

test("a symbol cannot pose as an expression", () => {
  expect(D.same(D.symbol("n + 1"), D.add(n, 1))).toBe(false);
  expect(D.same(D.symbol("?0"), D.anonymous(0))).toBe(false);
});

test("a simplified expression has the value of the original, within its bounds", () => {
  const operations = {
    add: [D.add, (x, y) => x + y],
    sub: [D.sub, (x, y) => x - y],
    mul: [D.mul, (x, y) => x * y],
    min: [D.min, Math.min],
    max: [D.max, Math.max],
  };
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof({ maxDepth: 4 }, fc.constantFrom("n", "m", -3, 0, 1, 2, 5), tie("binary"), tie("quotient")),
    binary: fc.tuple(fc.constantFrom(...Object.keys(operations)), tie("tree"), tie("tree")),
    quotient: fc.tuple(fc.constant("div"), tie("tree"), fc.constantFrom(-2, 2, 3, 4)),
  }));
  const all = { ...operations, div: [D.floorDiv, (x, y) => Math.floor(x / y)] };
  const compute = (node, side, leaves) =>
    Array.isArray(node)
      ? all[node[0]][side](compute(node[1], side, leaves), compute(node[2], side, leaves))
      : (leaves[node] ?? node);
  const property = fc.property(tree, fc.record({ n: fc.nat(9), m: fc.nat(9) }), (expression, sizes) => {
    const dim = compute(expression, 0, { n, m });
    fc.pre(D.isKnown(dim));
    const value = compute(expression, 1, sizes) + 0;
    const [low, high] = D.bounds(dim);
    expect(D.substitute(dim, ({ name }) => sizes[name])).toBe(value);
    expect(low <= value && value <= high).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test("a size that has to be fixed names the flags that fix it", () => {
  expect(() => fixedSize(D.mul(n, m), "the length")).toThrow("Add --dim m=N --dim n=N");
  expect(() => fixedSize(D.anonymous(1), "the length")).toThrow("known only when the model runs");
});
