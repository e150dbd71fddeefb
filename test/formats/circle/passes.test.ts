/** Circle's operator passes, each with a near miss. */
import { expect, it } from "vitest";
import { copyConstantFactors } from "../../../src/formats/circle/passes/copy-constant-factors.js";
import { copyRegionOperands } from "../../../src/formats/circle/passes/copy-region-operands.js";
import { feedBranches } from "../../../src/formats/circle/passes/feed-branches.js";
import { spreadOperands } from "../../../src/formats/circle/passes/spread-operands.js";
import { unshareConstants } from "../../../src/formats/circle/passes/unshare-constants.js";
import { copyReadOutputs } from "../../../src/formats/tflite/write/passes/copy-read-outputs.js";
import { applied, filled, graphOf, subgraph } from "../tflite/operators.js";

const BRANCHES = { thenSubgraphIndex: 1, elseSubgraphIndex: 1 };
const negate = subgraph({ x: "FLOAT32[2]" }, (list, { x }) => [list.op("NEG", [x], x)]);

/** IF(c, TANH(x)), with the TANH as a second output or not. */
const branching = (shared) =>
  subgraph({ c: "BOOL[]", x: "FLOAT32[2]" }, (list, { c, x }) => {
    const y = list.op("TANH", [x], x);
    return [list.op("IF", [c, y], x, BRANCHES), ...(shared ? [y] : [])];
  });

it("hands a region a copy of an operand that is needed elsewhere", () => {
  expect(applied(copyRegionOperands, branching(true), negate)).toMatch(
    /%1 = CAST\(%0\); %2 = IF\(c, %1\); return %2, %0/,
  );
  expect(applied(copyRegionOperands, branching(false), negate)).toBe("unchanged");
});

it("copies an output that an operator reads", () => {
  expect(applied(copyReadOutputs, branching(true), negate)).toMatch(/%1 = IF\(c, %0\); %2 = CAST\(%0\); return %1, %2/);
  expect(applied(copyReadOutputs, branching(false), negate)).toBe("unchanged");
});

it("copies a constant on the left of a product", () => {
  const product = (operands) =>
    subgraph({ x: "FLOAT32[2, 2]" }, (list, { x }) => [
      list.op("BATCH_MATMUL", operands(x, filled("float32", [2, 2])), x),
    ]);
  expect(
    applied(
      copyConstantFactors,
      product((x, w) => [w, x]),
    ),
  ).toBe("%0 = CAST(const); %1 = BATCH_MATMUL(%0, x); return %1");
  expect(
    applied(
      copyConstantFactors,
      product((x, w) => [x, w]),
    ),
  ).toBe("unchanged");
});

it("spreads an operand whose size may change while the result's stays", () => {
  const sum = (x, y) => subgraph({ x, y }, (list, { x, y }) => [list.op("ADD", [x, y], x)]);
  expect(applied(spreadOperands, sum("FLOAT32[3]", "FLOAT32[n]"))).toBe(
    "%0 = SELECT_V2(const, y, x); %1 = ADD(x, %0); return %1",
  );
  expect(applied(spreadOperands, sum("FLOAT32[n, 3]", "FLOAT32[n, 1]"))).toBe("unchanged");
  expect(() => applied(spreadOperands, sum("INT32[3]", "INT32[n]"))).toThrow(/--dim n=N/);
});

it("gives the condition to branches that take nothing", () => {
  const constant = subgraph({}, () => [filled("bool", [])]);
  const main = subgraph({ c: "BOOL[]" }, (list, { c }) => [list.op("IF", [c], c, BRANCHES)]);
  expect(applied(feedBranches, main, constant)).toBe("%0 = IF(c, c); return %0\nreturn const");
  expect(applied(feedBranches, branching(false), negate)).toBe("unchanged");
});

it("gives a loop its own tensor for a constant that a plain operator reads", () => {
  const startOf = (isShared: boolean) => {
    const zero = filled("int32", [], 0);
    const main = subgraph({ x: "INT32[]" }, (list, { x }) => [
      list.op("ADD", [x, isShared ? zero : x], x),
      list.op("WHILE", [zero], x),
    ]);
    const [start] = unshareConstants.run(graphOf(main)).subgraphs[0].operators[1].inputs;
    return { isOwn: start !== zero, hasSameBytes: start.data === zero.data };
  };
  expect(startOf(true)).toEqual({ isOwn: true, hasSameBytes: true });
  expect(startOf(false).isOwn).toBe(false);
});
