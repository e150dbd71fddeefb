import { expect, test } from "vitest";
import { refuse, UnsupportedError } from "../../src/graph/errors.js";
import { lower } from "../../src/passes/lower.js";
import { buildModel, countOps, interpretModel, randomFeed } from "../harness/models.js";
import { expectOutputs } from "../harness/tensors.js";

const target = (ops, lowerings = []) => ({ name: "Toy", layout: "channels_last", ops, lowerings });

function lowered(model, capabilities) {
  const graph = lower(model.graph, capabilities);
  const feed = randomFeed(model);
  expectOutputs([interpretModel({ ...model, graph }, feed)], [interpretModel(model, feed)]);
  return countOps(graph);
}

test("decompositions are decomposed in turn", () => {
  const model = buildModel({ x: "float32[5]" }, (b, { x }) => ({ y: b.op("hard_swish", [x]) }));
  expect(Object.keys(lowered(model, target({ add: {}, mul: {}, max: {}, min: {} }))).sort()).toEqual([
    "add",
    "max",
    "min",
    "mul",
  ]);
});

test("integers are widened to integers, and to floats only to be compared", () => {
  const floatsOnly = { dtypes: ["float32"] };
  const model = (op) =>
    buildModel({ x: "int8[40]", y: "int8[40]" }, (b, { x, y }) => ({ z: b.op(op, [b.mul(x, 20), y]) }));
  expect(lowered(model("mul"), target({ cast: {}, mul: { dtypes: ["int32"] } })).cast).toBe(5);
  expect(lowered(model("max"), target({ cast: {}, mul: {}, max: floatsOnly })).max).toBe(1);
  expect(() => lowered(model("add"), target({ cast: {}, mul: {}, add: floatsOnly }))).toThrow(
    "Toy has no such op for int8",
  );
});

test("one error lists every blocker, with its count, its names and the way out", () => {
  const { graph } = buildModel({ x: "float32[2]" }, (b, { x }) => {
    const named = (name, op, value) => {
      b.origin = name;
      return b.op(op, [value]);
    };
    return { y: named("c", "log", named("b", "exp", named("a", "exp", x))) };
  });
  const advise = (_, call) => (call.op === "log" ? refuse("no logarithms", "Cut the graph with --outputs") : undefined);
  const run = () => lower(graph, target({}, [advise]));
  expect(run).toThrow(UnsupportedError);
  expect(run).toThrow(
    "exp (2 nodes: a, b): Toy has no such op\n  log (1 node: c): no logarithms. Cut the graph with --outputs",
  );
});

test("two ops that decompose into each other are refused", () => {
  const { graph } = buildModel({ x: "float32[2]" }, (b, { x }) => ({ y: b.mod(x, 3) }));
  const rest = Object.fromEntries(
    ["abs", "select", "less", "neg", "add", "and", "xor", "not_equal"].map((op) => [op, {}]),
  );
  expect(() => lower(graph, target(rest))).toThrow("neither this op nor those that it could be made of");
});
