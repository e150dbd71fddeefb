/** The operator passes for devices, each with a near miss. `test/devices` runs what they give. */
import { expect, it } from "vitest";
import { constantTensor } from "../../../src/formats/tflite/operators/list.js";
import { breakChains } from "../../../src/formats/tflite/profiles/gpu/passes/break-chains.js";
import { clearLanes } from "../../../src/formats/tflite/profiles/gpu/passes/clear-lanes.js";
import { separateOperands } from "../../../src/formats/tflite/profiles/gpu/passes/separate-operands.js";
import { dropUnread } from "../../../src/formats/tflite/write/passes/drop-unread.js";
import { shareScales } from "../../../src/formats/tflite/write/passes/share-scales.js";
import { stateRuntime } from "../../../src/formats/tflite/write/passes/state-runtime.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { applied, filled, graphOf, subgraph, typed } from "./operators.js";

it("breaks a chain that would read more than seven tensors", () => {
  const sum = (count: number) =>
    subgraph({ x: "FLOAT32[4]" }, (list, { x }) => [
      Array.from({ length: count - 1 }).reduce((y) => list.op("ADD", [y, filled("float32", [4])], x), x),
    ]);
  expect(applied(breakChains, sum(8))).toMatch(/%6 = TILE\(%5, const\); %7 = ADD\(%6, const\); return %7$/);
  expect(applied(breakChains, sum(7))).toBe("unchanged");
});

it("counts a tensor again for each operator that reads it", () => {
  const repeating = subgraph({ x: "FLOAT32[4]", y: "FLOAT32[4]" }, (list, { x, y }) => [
    Array.from({ length: 7 }).reduce((sum) => list.op("ADD", [sum, y], x), x),
  ]);
  expect(applied(breakChains, repeating)).toContain("TILE");
});

it("clears the unused lanes of a quotient before a sum", () => {
  const summed = (type: string) =>
    subgraph({ x: type, y: type }, (list, { x, y }) => [list.op("SOFTMAX", [list.op("DIV", [x, y], x)], x)]);
  expect(applied(clearLanes, summed("FLOAT32[1, 1, 1, 5]"))).toContain("SELECT_V2(const, %0, const)");
  expect(applied(clearLanes, summed("FLOAT32[1, 1, 1, 8]"))).toBe("unchanged");
});

it("copies an operand that is given twice", () => {
  const twice = (name) => subgraph({ x: "FLOAT32[4]" }, (list, { x }) => [list.op(name, [x, x], x)]);
  expect(applied(separateOperands, twice("SUB"))).toBe("%0 = CAST(x); %1 = SUB(x, %0); return %1");
  expect(applied(separateOperands, twice("MUL"))).toBe("unchanged");
});

it("copies a sum before its maximum", () => {
  const largest = (name) =>
    subgraph({ x: "FLOAT32[4]", y: "FLOAT32[4]" }, (list, { x, y }) => [
      list.op("REDUCE_MAX", [list.op(name, [x, y], x), filled("int32", [1])], x),
    ]);
  expect(applied(separateOperands, largest("ADD"))).toContain("%1 = CAST(%0); %2 = REDUCE_MAX(%1, const)");
  expect(applied(separateOperands, largest("SUB"))).toBe("unchanged");
});

it("moves the channels' scales behind their layer", () => {
  const dense = (scale: number[]) =>
    subgraph({ x: "FLOAT32[1, 2]" }, (list, { x }) => {
      const quantization = { scale, zeroPoint: scale.map(() => 0), quantizedDimension: 0 };
      const stored = constantTensor(Tensor.of("int8", [2, 2], [1, 2, 3, 4]), quantization);
      const weights = list.op("DEQUANTIZE", [stored], typed("FLOAT32[2, 2]"));
      return [list.op("FULLY_CONNECTED", [x, weights, filled("float32", [2])], x)];
    });
  const both = { name: "", run: (graph) => dropUnread.run(shareScales.run(graph)) };
  expect(applied(both, dense([0.5, 0.25]))).toBe(
    "%0 = DEQUANTIZE(const); %1 = FULLY_CONNECTED(x, %0, const); %2 = MUL(%1, const); return %2",
  );
  expect(applied(both, dense([0.5]))).toBe("unchanged");
});

it("states the newest release that an operator needs", () => {
  const releaseOf = (...names) => {
    const main = subgraph({ x: "FLOAT32[4]" }, (list, { x }) => names.map((name) => list.op(name, [x], x)));
    return new TextDecoder().decode(stateRuntime.run(graphOf(main)).metadata[0].data).replaceAll("\0", "");
  };
  expect(releaseOf("RELU")).toBe("1.5.0");
  expect(releaseOf("GELU", "BITCAST", "HARD_SWISH")).toBe("2.13.0");
});
