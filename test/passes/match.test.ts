import { expect, test } from "vitest";
import { line, product } from "../../src/passes/match/arithmetic.js";
import { add, mul, op, sub } from "../../src/passes/match/ops.js";
import { either, matches, number, value } from "../../src/passes/match/pattern.js";
import { patternPass, rule } from "../../src/passes/match/rule.js";
import { buildModel, countOps } from "../harness/models.js";

const x = value("x");
const y = value("y");

/** The matches of a pattern on what `build` makes from the inputs p and q, with values given by their names. */
function found(pattern, build) {
  const { graph } = buildModel({ p: "float32[2]", q: "float32[2]" }, (b, { p, q }) => ({ result: build(b, p, q) }));
  return matches(pattern, graph.outputs[0]).map((captures) =>
    Object.fromEntries(Object.entries(captures).map(([name, item]) => [name, item.name ?? item])),
  );
}

test("only a commutative op is tried in both orders", () => {
  expect(found(add(x, y), (b, p, q) => b.add(p, q))).toEqual([
    { x: "p", y: "q" },
    { x: "q", y: "p" },
  ]);
  expect(found(sub(x, y), (b, p, q) => b.sub(p, q))).toEqual([{ x: "p", y: "q" }]);
});

test("a later operand settles the order of an earlier one", () => {
  const pattern = sub(add(x, y), x);
  expect(found(pattern, (b, p, q) => b.sub(b.add(p, q), q))).toEqual([{ x: "q", y: "p" }]);
  expect(found(pattern, (b, p, q) => b.sub(b.add(p, q), b.neg(q)))).toEqual([]);
});

test("a number is exact, and broadcasts nothing", () => {
  expect(found(mul(x, 3), (b, p) => b.mul(b.full([1], 3), p))).toEqual([{ x: "p" }]);
  expect(found(mul(x, 3), (b, p) => b.mul(p, 3.000001))).toEqual([]);
  expect(found(mul(x, number("n")), (b, p) => b.mul(p, b.full([1, 1], 3)))).toEqual([]);
});

test("alternatives come in their order", () => {
  const pattern = either(op("neg", [x]), x.with(() => ({ whole: true })).only("whole"));
  expect(found(pattern, (b, p) => b.neg(p))).toEqual([{ x: "p" }, { whole: true }]);
});

test("a line goes back as far as it can first, and knows its largest shift", () => {
  const lines = found(line(x), (b, p) => b.add(b.div(b.add(p, 8), 2), -3)).map((match) => match.line);
  expect(lines).toEqual([
    { scale: 0.5, shift: 1, reach: 4 },
    { scale: 0.5, shift: -3, reach: 3 },
    { scale: 1, shift: -3, reach: 3 },
    { scale: 1, shift: 0, reach: 0 },
  ]);
});

test("a product gathers its numbers from any grouping", () => {
  const pattern = product(x, op("neg", [y]));
  expect(found(pattern, (b, p, q) => b.div(b.mul(b.mul(b.neg(q), 3), p), 4))).toEqual([
    { x: "p", y: "q", factor: 0.75 },
  ]);
});

const fusing = patternPass("fuse", [
  rule("negated twice", { match: op("neg", [op("neg", [x]).single()]), replace: (_, { x }) => x }),
]);

test("a single value has no other reader, is no result, and stands in its reader's region", () => {
  const negations = (build) =>
    countOps(
      fusing.run(buildModel({ p: "float32[2]", go: "bool[]" }, (b, given) => build(b, b.neg(given.p), given)).graph),
    ).neg;
  expect(negations((b, once) => ({ twice: b.neg(once) }))).toBeUndefined();
  expect(negations((b, once) => ({ twice: b.neg(once), once }))).toBe(2);
  expect(negations((b, once) => ({ twice: b.neg(once), other: b.exp(once) }))).toBe(2);
  const inBranch = (b, once, { p, go }) =>
    b.if(
      go,
      () => [b.neg(once)],
      () => [p],
    );
  expect(negations((...given) => ({ twice: inBranch(...given)[0] }))).toBe(2);
});

test("a rule needs an op at its root", () => {
  expect(() => rule("anything", { match: x, replace: (_, { x }) => x })).toThrow(/no op at its root/);
});
