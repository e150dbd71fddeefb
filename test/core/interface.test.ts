import { expect, test } from "vitest";
import { Inputs } from "../../src/formats/interface.js";
import * as D from "../../src/graph/dim.js";
import { UsageError } from "../../src/graph/errors.js";
import { Builder } from "../../src/ops/builder/builder.js";

function declare(options) {
  const inputs = new Inputs(new Builder(), options);
  const shapes = [inputs.add("source", "int64", ["length", -1]), inputs.add("target", "int64", ["length", 4])].map(
    ({ shape }) => shape,
  );
  inputs.finish();
  return shapes;
}

test("two sizes of one name keep it, but are not taken to be equal", () => {
  const [[source, nameless], [target]] = declare({});
  expect([source, target, nameless].map(D.nameOf)).toEqual(["length", "length", "source_1"]);
  expect(D.same(source, target)).toBe(false);
  expect(`${D.asDeclared(D.add(source, target))}`).toBe("2*length");
});

test("--dim fixes each use of a name, and --shape one input", () => {
  expect(declare({ dims: { length: 7, source_1: 2 } })).toEqual([
    [7, 2],
    [7, 4],
  ]);
  expect(declare({ shapes: { source: [3, 5], target: [9, -1] } })).toEqual([
    [3, 5],
    [9, 4],
  ]);
});

test.each([
  [{ dims: { lenght: 7 } }, 'did you mean "length"'],
  [{ dims: { length: 1.5 } }, "whole number"],
  [{ shapes: { x: [1] } }, "Its inputs are: source, target"],
  [{ shapes: { target: [1, 5] } }, "does not suit the model"],
  [{ shapes: { target: [1, 4] }, dims: { length: 2 } }, "contradicts"],
])("%j is a usage error", (options, message) => {
  expect(() => declare(options)).toThrow(UsageError);
  expect(() => declare(options)).toThrow(message);
});
