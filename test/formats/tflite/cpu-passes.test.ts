/** The operator passes for LiteRT's CPU, each with a near miss. */
import { expect, it } from "vitest";
import { alignRanks } from "../../../src/formats/tflite/profiles/cpu/passes/align-ranks.js";
import { boundLogitsOfGates } from "../../../src/formats/tflite/profiles/cpu/passes/bound-logits.js";
import { copyLateOutputs } from "../../../src/formats/tflite/profiles/cpu/passes/copy-late-outputs.js";
import { deferBranches } from "../../../src/formats/tflite/profiles/cpu/passes/dynamic-subgraphs.js";
import { halveBiases } from "../../../src/formats/tflite/profiles/cpu/passes/halve-biases.js";
import { isolateCopies } from "../../../src/formats/tflite/profiles/cpu/passes/isolate-copies.js";
import { isolateRawFunctions } from "../../../src/formats/tflite/profiles/cpu/passes/isolate-functions.js";
import { isolateSums } from "../../../src/formats/tflite/profiles/cpu/passes/isolate-sums.js";
import { isolateZeros } from "../../../src/formats/tflite/profiles/cpu/passes/isolate-zeros.js";
import { pinBoundedWindows } from "../../../src/formats/tflite/profiles/cpu/passes/pin-bounded-windows.js";
import { pinBroadcastOperands } from "../../../src/formats/tflite/profiles/cpu/passes/pin-broadcast-operands.js";
import { pinSquaredTransposes } from "../../../src/formats/tflite/profiles/cpu/passes/pin-squared-transposes.js";
import { pinViews } from "../../../src/formats/tflite/write/passes/pin-views.js";
import { applied, filled, graphOf, subgraph, typed } from "./operators.js";

it("pins a computed operand that is as large as the result only at some sizes", () => {
  const sum = (type) =>
    subgraph({ x: "FLOAT32[n, 1]", y: type }, (list, { x, y }) => [list.op("ADD", [list.op("NEG", [x], x), y], y)]);
  expect(applied(pinBroadcastOperands(false), sum("FLOAT32[n, m]"))).toBe(
    "%0 = NEG(x); %1 = SHAPE(%0); %2 = ADD(%0, y); return %2",
  );
  expect(applied(pinBroadcastOperands(false), sum("FLOAT32[n, 3]"))).toBe("unchanged");
  expect(applied(pinBroadcastOperands(false), sum("FLOAT32[n, 1]"))).toBe("unchanged");
});

it("pins a smaller operand where one size can grow while another is 0", () => {
  const sum = subgraph({ x: "FLOAT32[n, 1]", y: "FLOAT32[n, 3]", z: "FLOAT32[m]" }, (list, { x, y, z }) => [
    list.op("ADD", [list.op("NEG", [x], x), y], y),
    list.op("ABS", [z], z),
  ]);
  expect(applied(pinBroadcastOperands(false), sum)).toContain("%0 = NEG(x); %1 = SHAPE(%0); %2 = ADD(%0, y)");
});

it("gives an operand the axes of a lone element beside it", () => {
  const product = (type, result) =>
    subgraph({ x: "FLOAT32[3]", y: type }, (list, { x, y }) => [list.op("MUL", [x, y], typed(result))]);
  expect(applied(alignRanks, product("FLOAT32[1, 1]", "FLOAT32[1, 3]"))).toBe(
    "%0 = EXPAND_DIMS(x, const); %1 = MUL(%0, y); return %1",
  );
  expect(applied(alignRanks, product("FLOAT32[2, 1]", "FLOAT32[2, 3]"))).toBe("unchanged");
  expect(applied(alignRanks, product("FLOAT32[1]", "FLOAT32[3]"))).toBe("unchanged");
});

it("pins a view that would be overwritten while its source is still needed", () => {
  const through = (readAgain) =>
    subgraph({ x: "INT64[3]" }, (list, { x }) => {
      const y = list.op("ADD", [x, x], x);
      const z = list.op("MUL", [list.op("RESHAPE", [y], x), x], x);
      return [list.op("SUB", [z, readAgain ? y : x], x)];
    });
  expect(applied(pinViews, through(true))).toMatch(/%1 = RESHAPE\(%0\);.*; %4 = SHAPE\(%1\); return %3/);
  expect(applied(pinViews, through(false))).toBe("unchanged");
});

it("pins a window's result that only a bound reads", () => {
  const bounded = (name, ...bounds) =>
    subgraph({ x: "FLOAT32[1, 2, 2, 1]" }, (list, { x }) => {
      const y = list.op(name, [x], x);
      return bounds.map((bound) => list.op(bound, [y, filled("float32", [])], x));
    });
  expect(applied(pinBoundedWindows, bounded("MAX_POOL_2D", "MINIMUM"))).toMatch(/; %2 = SHAPE\(%0\); return %1$/);
  expect(applied(pinBoundedWindows, bounded("MAX_POOL_2D", "MINIMUM", "MAXIMUM"))).toBe("unchanged");
  expect(applied(pinBoundedWindows, bounded("TANH", "MINIMUM"))).toBe("unchanged");
});

it("pins a transpose that is both operands of a product", () => {
  const product = (squared) =>
    subgraph({ x: "FLOAT32[2, 2, 2]" }, (list, { x }) => {
      const t = list.op("TRANSPOSE", [x], x);
      return [list.op("BATCH_MATMUL", [squared ? t : x, t], x)];
    });
  expect(applied(pinSquaredTransposes, product(true))).toMatch(/; %2 = SHAPE\(%0\); return %1$/);
  expect(applied(pinSquaredTransposes, product(false))).toBe("unchanged");
});

it("isolates a product with 0 that leads to a bound", () => {
  const scaled = (factor, last) =>
    subgraph({ x: "FLOAT32[2]" }, (list, { x }) => {
      const product = list.op("MUL", [x, filled("float32", [], factor)], x);
      return [list.op(last, [list.op("EXP", [product], x), x], x)];
    });
  expect(applied(isolateZeros, scaled(0, "MAXIMUM"))).toMatch(/^%0 = MUL\(x, const\); %1 = CAST\(%0\); %2 = EXP\(%1\)/);
  expect(applied(isolateZeros, scaled(2, "MAXIMUM"))).toBe("unchanged");
  expect(applied(isolateZeros, scaled(0, "ADD"))).toBe("unchanged");
});

it("isolates a sum that would be taken for a mean that it is not", () => {
  const quotient = (type, number, order = (operands) => operands) =>
    subgraph({ x: type }, (list, { x }) => {
      const sum = list.op("SUM", [x, filled("int32", [1], 0)], typed("FLOAT32[]"));
      return [list.op("DIV", order([sum, filled("float32", [], number)]), sum)];
    });
  const inverse = (operands) => operands.toReversed();
  expect(applied(isolateSums, quotient("FLOAT32[n]", 2))).toMatch(/%1 = CAST\(%0\); %2 = DIV\(%1, const\)/);
  expect(applied(isolateSums, quotient("FLOAT32[4]", 4, inverse))).toMatch(/%1 = CAST\(%0\); %2 = DIV\(const, %1\)/);
  expect(applied(isolateSums, quotient("FLOAT32[4]", 4))).toBe("unchanged");
  expect(applied(isolateSums, quotient("FLOAT32[4]", 1, inverse))).toBe("unchanged");
});

it("copies an output whose size is computed", () => {
  const reshaped = (fixed, result) =>
    subgraph({ x: "FLOAT32[n, 2]", sizes: "INT32[1]" }, (list, { x, sizes }) => [
      list.op("RESHAPE", [x, fixed ? filled("int32", [1], -1) : sizes], typed(result)),
    ]);
  expect(applied(copyLateOutputs, reshaped(false, "FLOAT32[m]"))).toBe(
    "%0 = RESHAPE(x, sizes); %1 = CAST(%0); return %1",
  );
  expect(applied(copyLateOutputs, reshaped(true, "FLOAT32[m]"))).toBe("unchanged");
  expect(applied(copyLateOutputs, reshaped(false, "FLOAT32[4]"))).toBe("unchanged");
  expect(applied(copyLateOutputs, reshaped(false, "FLOAT32[0]"))).toContain("CAST(%0)");
});

it("begins each branch with a range, where an operand's size is dynamic", () => {
  const branching = (x) => [
    subgraph({ c: "BOOL[]", x }, (list, { c, x }) =>
      list.ops("IF", [c, x], [x], { thenSubgraphIndex: 1, elseSubgraphIndex: 2 }),
    ),
    ...["NEG", "EXP"].map((name) => subgraph({ x }, (list, { x }) => [list.op(name, [x], x)])),
  ];
  expect(applied(deferBranches, ...branching("FLOAT32[n]")).split("\n")).toEqual([
    "%0 = IF(c, x, c); return %0",
    "%0 = CAST(parameter); %1 = RANGE(const, %0, const); %2 = NEG(x); return %2",
    "%0 = CAST(parameter); %1 = RANGE(const, %0, const); %2 = EXP(x); return %2",
  ]);
  expect(applied(deferBranches, ...branching("FLOAT32[3]"))).toBe("unchanged");
});

it("halves the bias beside float16 weights, if it fits", () => {
  const dense = (dtype, bias) =>
    subgraph({ x: "FLOAT32[2, 2]" }, (list, { x }) => {
      const weights = list.op("DEQUANTIZE", [filled(dtype, [2, 2])], x);
      return [list.op("FULLY_CONNECTED", [x, weights, filled("float32", [2], bias)], x)];
    });
  expect(applied(halveBiases, dense("float16", 0.5))).toBe(
    "%0 = DEQUANTIZE(const); %1 = DEQUANTIZE(const); %2 = FULLY_CONNECTED(x, %0, %1); return %2",
  );
  expect(applied(halveBiases, dense("float16", 1e5))).toBe("unchanged");
  expect(applied(halveBiases, dense("int8", 0.5))).toBe("unchanged");
});

it("keeps XNNPACK from a sine of an input, and only bounds the angles of one behind a layer", () => {
  const sine = (before) =>
    subgraph({ x: "FLOAT32[1, 2]" }, (list, { x }) => [
      list.op("SIN", [list.op(before, [x, filled("float32", [2, 2])], x)], x),
    ]);
  expect(applied(isolateRawFunctions, sine("MUL"))).toMatch(/RESHAPE\(%0, const\); %2 = SIN\(%1\); %3 = RESHAPE/);
  expect(applied(isolateRawFunctions, sine("FULLY_CONNECTED"))).toMatch(
    /MINIMUM\(const, %0\); %2 = MAXIMUM\(const, %1\); %3 = SIN\(%2\); return/,
  );
});

it("bounds logits, except in a swish behind a layer that nothing masks", () => {
  const gate = (before, shift, isSwish) =>
    subgraph({ x: "FLOAT32[1, 2]" }, (list, { x }) => {
      const product = list.op(before, [x, filled("float32", [2, 2])], x);
      const logits = list.op("ADD", [product, filled("float32", [2], shift)], x);
      return [list.op("MUL", [list.op("LOGISTIC", [logits], x), isSwish ? logits : x], x)];
    });
  const bounded = /%2 = MINIMUM\(const, %1\); %3 = MAXIMUM\(const, %2\); %4 = LOGISTIC\(%3\)/;
  expect(applied(boundLogitsOfGates, gate("MUL", 1, true))).toMatch(bounded);
  expect(applied(boundLogitsOfGates, gate("FULLY_CONNECTED", -1e30, true))).toMatch(bounded);
  expect(applied(boundLogitsOfGates, gate("FULLY_CONNECTED", 1, false))).toMatch(bounded);
  expect(applied(boundLogitsOfGates, gate("FULLY_CONNECTED", 1, true))).toBe("unchanged");
});

it("guards a cell's gates before their split, unless something else reads a part", () => {
  const cell = (last) =>
    subgraph({ x: "FLOAT32[1, 3]" }, (list, { x }) => {
      const gate = { type: x.type, shape: [1, 1] };
      const parts = list.ops("SPLIT", [list.int32(1), x], [gate, gate, gate], { numSplits: 3 });
      return ["LOGISTIC", "LOGISTIC", last].map((name, i) => list.op(name, [parts[i]], gate));
    });
  const order = (last) => applied(boundLogitsOfGates, cell(last)).match(/MINIMUM|SPLIT/g);
  expect(order("TANH")).toEqual(["MINIMUM", "SPLIT"]);
  expect(order("NEG")).toEqual(["SPLIT", "MINIMUM", "MINIMUM"]);
});

it("pins a view of an output that would be written over", () => {
  const giving = (isOutput: boolean) =>
    subgraph({ x: "FLOAT32[4]" }, (list, { x }) => {
      const y = list.op("ADD", [list.op("NEG", [x], x), x], x);
      const z = list.op("MUL", [list.op("SQUEEZE", [y], x), x], x);
      return isOutput ? [y, z] : [z];
    });
  expect(applied(pinViews, giving(true))).toContain("%4 = SHAPE(%2)");
  expect(applied(pinViews, giving(false))).toBe("unchanged");
});

it("spares a dense layer XNNPACK's copy of its input, where a size is found in the midst of a call", () => {
  const keepsAxes = (type: string, isStartComputed: boolean) => {
    const main = subgraph({ x: type, start: "INT32[2]" }, (list, { x, start }) => {
      const y = list.op("FULLY_CONNECTED", [x, filled("float32", [2, 2])], x);
      return [list.op("SLICE", [y, isStartComputed ? start : filled("int32", [2], 0), filled("int32", [2], 2)], x)];
    });
    return !!isolateCopies.run(graphOf(main)).subgraphs[0].operators[0].options.keepNumDims;
  };
  expect(keepsAxes("FLOAT32[n, 2]", false)).toBe(true);
  expect(keepsAxes("FLOAT32[2, 2]", true)).toBe(true);
  expect(keepsAxes("FLOAT32[2, 2]", false)).toBe(false);
});
