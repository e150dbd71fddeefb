/** Holds each op's map of axes against its reference evaluation, on every node of the op cases. */
import { describe, expect, test } from "vitest";
import { formatAttribute } from "../../src/graph/attributes.js";
import { allNodes, type Call, Value } from "../../src/graph/graph.js";
import { indices, repeated } from "../../src/graph/shape.js";
import { interpret } from "../../src/interpreter/interpreter.js";
import { axesIn, permFor, strandsOfResult } from "../../src/ops/axes/map.js";
import { axisMapOf, blocksOf, isElementwise, overAddedAxis, subjectsOf } from "../../src/ops/axes/queries.js";
import { Builder } from "../../src/ops/builder/builder.js";
import { asArray } from "../../src/ops/definition.js";
import { OPS } from "../../src/ops/index.js";
import { operandNames } from "../../src/ops/operands.js";
import { expectClose } from "../harness/tensors.js";
import { graph, values } from "./case.js";
import { modelOf } from "./replay.js";
import { FAMILIES } from "./suite.js";

/** The mapped ops that the replayed families lack. */
const OTHERS = [
  graph("blocks", ["float32[2, 4, 3]"], (b, x) => {
    const batched = b.op("space_to_batch", [x, b.vector([1, 1])], { blocks: [2] });
    return b.op("batch_to_space", [batched, b.vector([0, 1])], { blocks: [2] });
  }),
  graph("lookup", [["int64[2, 3]", 0, 4]], (b, x) =>
    b.op("lookup", [x, b.vector([1, 2]), b.vector([5, 6]), b.scalar(0)]),
  ),
  graph("bucketize", ["float32[4, 2]", values("float32", [-0.5, 0, 0, 0.5], [2, 2])], (b, x, bounds) =>
    b.op("bucketize", [x, bounds]),
  ),
  graph("bincount", [["int64[2, 3, 4]", 0, 5]], (b, ids) =>
    b.op("bincount", [ids, b.scalar(5), b.scalar(1)], { binary: false }),
  ),
];

const CASES = [...Object.values(FAMILIES).flat(), ...OTHERS];
const SAMPLES_OF_AN_OP = 40;

/** Each mapped op's calls on the constants that it meets in the cases. */
function collectCalls(): Map<string, Call[]> {
  const calls = new Map();
  for (const item of CASES) {
    const { model, feeds } = modelOf([item], { dynamic: false });
    const known = new Map(model.graph.inputs.map((input, i) => [input, feeds[0][model.inputs[i]]]));
    const observe = (node, outputs) => {
      for (const [i, value] of node.outputs.entries()) known.set(value, outputs[i]);
      const tensors = node.inputs.map((value) => value.constant ?? known.get(value));
      const found = calls.get(node.op) ?? [];
      if (!axisMapOf(node) || tensors.includes(undefined) || found.length === SAMPLES_OF_AN_OP) return;
      if (tensors.some(({ size }) => size === 0)) return;
      calls.set(node.op, [...found, { op: node.op, attrs: node.attrs, inputs: tensors.map((t) => new Value(t, t)) }]);
    };
    interpret(model.graph, [...known.values()], { observe });
  }
  return calls;
}

const CALLS = collectCalls();

function evaluate(build) {
  const b = new Builder();
  return interpret(b.finish(asArray(build(b))), []);
}

function expectSame(call, got, want) {
  const label = `${call.inputs.map(({ shape }) => `[${shape}]`)} ${formatAttribute(call.attrs)}`;
  const expected = evaluate(want);
  for (const [i, tensor] of evaluate(got).entries()) expectClose(tensor, expected[i], label, 2e-3);
}

/** The last position along a strand, unless the value lacks it or broadcasts along it. */
function lastAlong(b, value, strands, strand) {
  const [axis] = axesIn(strands ?? [], strand);
  return axis === undefined ? value : b.slice(value, axis, -1);
}

describe.each([...CALLS])("%s", (_, calls) => {
  test("has a strand for each axis", () => {
    for (const call of calls) {
      const map = axisMapOf(call);
      for (const [slot, { rank }] of call.inputs.entries()) expect(map.operands[slot]?.length ?? rank).toBe(rank);
      for (const [i, { shape }] of evaluate((b) => b.emit(call)).entries()) {
        expect(strandsOfResult(map, i)).toHaveLength(shape.length);
      }
    }
  });

  test("does what its map says", () => {
    for (const call of calls) {
      expectThrough(call);
      expectRearranged(call);
      expectAdded(call);
    }
  });
});

/** Along a strand that runs through, a part of the operands gives that part of the results. */
function expectThrough(call) {
  const map = axisMapOf(call);
  // A shape operand would have to change with the part.
  if (map.rearranging?.subjects === 0) return;
  for (const strand of indices(map.roles.length).filter((each) => map.roles[each] === "through")) {
    expectSame(
      call,
      (b) => b.emit({ ...call, inputs: call.inputs.map((x, slot) => lastAlong(b, x, map.operands[slot], strand)) }),
      (b) => b.emit(call).map((y, i) => lastAlong(b, y, strandsOfResult(map, i), strand)),
    );
  }
}

function expectRearranged(call) {
  const map = axisMapOf(call);
  if (!map.rearranging) return;
  const { build, trailing = 0 } = map.rearranging;
  const blocks = blocksOf(map);
  const free = blocks.slice(0, blocks.length - trailing);
  const order = [...free.slice(1), ...free.slice(0, 1), ...blocks.slice(free.length)].flat();
  const moved = (b, value, strands) => (strands ? b.transpose(value, permFor(strands, order)) : value);
  expectSame(
    call,
    (b) =>
      build(
        b,
        call.inputs.map((x, slot) => moved(b, x, map.operands[slot])),
        order,
        call.inputs,
      ),
    (b) => b.emit(call).map((y, i) => moved(b, y, strandsOfResult(map, i))),
  );
}

function expectAdded(call) {
  const subjects = subjectsOf(call);
  if (subjects === 0) return;
  const twice = (b, value) => b.stack(repeated(value, 2), 0);
  expectSame(
    call,
    (b) =>
      overAddedAxis(
        b,
        call,
        call.inputs.map((x, slot) => (slot < subjects ? twice(b, x) : x)),
      ),
    (b) => b.emit(call).map((y) => twice(b, y)),
  );
}

test("every op with a map of its own is tried", () => {
  const own = Object.keys(OPS).filter((op) => OPS[op].axes.length > 0 && !isElementwise({ op }));
  expect(own.filter((op) => !CALLS.has(op))).toEqual([]);
});

test("every operand has a name of its own, and a definition names only operands that it has", () => {
  for (const node of CASES.flatMap((item) => allNodes(modelOf([item], { dynamic: true }).model.graph))) {
    const names = operandNames(node);
    expect(new Set(names.filter(Boolean)).size, node.op).toBe(node.inputs.length);
    const { data = [], weights = [] } = OPS[node.op];
    expect(names, node.op).toEqual(expect.arrayContaining([...data, ...weights]));
  }
});
