/** The operator passes that the profiles share, each with a near miss. */
import { describe, expect, it } from "vitest";
import { fuseActivations } from "../../../src/formats/tflite/write/passes/fuse-activations.js";
import { limitSizes } from "../../../src/formats/tflite/write/passes/limit-sizes.js";
import { nameTensors } from "../../../src/formats/tflite/write/passes/name-tensors.js";
import { separateResults } from "../../../src/formats/tflite/write/passes/separate-results.js";
import { setVersions } from "../../../src/formats/tflite/write/passes/set-versions.js";
import { sizePlaceholders } from "../../../src/formats/tflite/write/passes/size-placeholders.js";
import * as D from "../../../src/graph/dim.js";
import { applied, filled, graphOf, subgraph } from "./operators.js";

describe("fuse activations", () => {
  const sum = (finish, type = "FLOAT32[2]", options = {}) =>
    subgraph({ x: type }, (list, { x }) => finish(list, list.op("ADD", [x, x], x, options)));
  const rectified = (list, y) => [list.op("RELU", [y], y)];

  it("fuses the first of two activations", () => {
    const twice = sum((list, y) => [list.op("RELU6", rectified(list, y), y)]);
    expect(applied(fuseActivations, twice)).toBe("%0 = ADD+RELU(x, x); %1 = RELU6(%0); return %1");
  });

  it.each([
    ["is an output too", sum((list, y) => [...rectified(list, y), y])],
    ["is read again", sum((list, y) => [list.op("POW", [...rectified(list, y), y], y)])],
    ["is an integer", sum(rectified, "INT8[2]")],
    ["has an activation", sum(rectified, "FLOAT32[2]", { fusedActivationFunction: "RELU6" })],
  ])("leaves a result that %s", (_, main) => {
    expect(applied(fuseActivations, main)).toBe("unchanged");
  });
});

describe("separate results", () => {
  const pair = { a: "BOOL[]", b: "BOOL[]" };
  const loop = subgraph(pair, (list, { a, b }) =>
    list.ops("WHILE", [a, b], [a, b], { condSubgraphIndex: 1, bodySubgraphIndex: 2 }),
  );
  const test = subgraph(pair, (_, { a }) => [a]);

  it("copies an output that is repeated, a constant or an input", () => {
    const main = subgraph({ x: "FLOAT32[2]" }, (list, { x }) => {
      const y = list.op("NEG", [x], x);
      return [y, y, filled("float32", [2]), x];
    });
    expect(applied(separateResults, main)).toBe(
      "%0 = NEG(x); %1 = CAST(%0); %2 = CAST(const); %3 = CAST(x); return %0, %1, %2, %3",
    );
  });

  it("copies what a loop swaps", () => {
    const swap = subgraph(pair, (_, { a, b }) => [b, a]);
    expect(applied(separateResults, loop, test, swap)).toMatch(/\n%0 = CAST\(b\); %1 = CAST\(a\); return %0, %1$/);
  });

  it("leaves an input in its own place in a loop, or under its own name", () => {
    const keep = subgraph(pair, (_, { a, b }) => [a, b]);
    const same = subgraph({ y0: "BOOL[]" }, (_, { y0 }) => [y0]);
    expect(applied(separateResults, loop, test, keep)).toBe("unchanged");
    expect(applied(separateResults, same)).toBe("unchanged");
  });
});

it("refuses a size, or a count of elements, past 32 bits", () => {
  const limited = (type) => () => limitSizes.run(graphOf(subgraph({ x: type }, (_, { x }) => [x])));
  expect(limited("BOOL[2147483648, 0]")).toThrow(/"x" has the shape \[2147483648, 0\]/);
  expect(limited("BOOL[65536, 32768]")).toThrow(/--dim/);
  expect(limited("BOOL[2147483647]")).not.toThrow();
});

it("names tensors by the signature or by their numbers, and steps aside for a name that is taken", () => {
  const main = subgraph({ "t;2": "FLOAT32[2]" }, (list, { "t;2": x }) => [
    ["NEG", "EXP", "ABS"].reduce((y, name) => list.op(name, [y], y), x),
  ]);
  const [{ tensors }] = nameTensors.run(graphOf(main)).subgraphs;
  expect(tensors.map(({ name }) => name)).toEqual(["t;2", "t;1", "t;2_", "y0"]);
});

it.each([
  [true, 5],
  [false, 1],
])("gives a FULLY_CONNECTED with keepNumDims = %s the version %d", (keepNumDims, version) => {
  const main = subgraph({ x: "FLOAT32[2, 2]" }, (list, { x }) => [
    list.op("FULLY_CONNECTED", [x, x], x, { keepNumDims }),
  ]);
  expect(setVersions.run(graphOf(main)).subgraphs[0].operators[0].version).toBe(version);
});

it.each([
  ["MAX_POOL_2D", 8],
  ["STRIDED_SLICE", 1],
])("prepares an input that %s shortens by 6 at a size of %d", (name, size) => {
  const main = subgraph({ x: "FLOAT32[n, 1, time, 2]" }, (list, { x }) => [
    list.op(name, [x], { ...x, shape: x.shape.with(2, D.sub(x.shape[2], 6)) }),
  ]);
  expect(sizePlaceholders.run(graphOf(main)).subgraphs[0].inputs[0].placeholder).toEqual([1, 1, size, 2]);
});
