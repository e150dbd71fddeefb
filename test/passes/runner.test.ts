import { describe, expect, test } from "vitest";
import { InvalidModelError, refuse, UnsupportedError } from "../../src/graph/errors.js";
import { Value } from "../../src/graph/graph.js";
import { rewrite } from "../../src/passes/rewrite.js";
import { runPasses } from "../../src/passes/runner.js";
import { buildModel } from "../harness/models.js";

const model = buildModel({ x: "float32[2]" }, (b, { x }) => ({ y: b.exp(b.relu(x)) }));
const harmless = { name: "copy", run: (graph) => rewrite(graph) };
const running = (run) => () => runPasses(model, [harmless, { name: "culprit", run }, harmless]);

describe("the runner names a pass", () => {
  test("that throws", () => {
    expect(running((graph) => graph.nodes[5].op)).toThrow(/^The pass "culprit" failed: Cannot read/);
  });

  test("that leaves a wrong type", () => {
    const mistyped = (graph) => graph.part(graph.inputs, graph.outputs, (node) => ({ ...node, op: "is_nan" }));
    expect(running(mistyped)).toThrow(/^The pass "culprit" left a broken graph: is_nan .* is typed float32\[2\]/);
  });

  test("that changes the interface", () => {
    const casting = (graph) => rewrite(graph, (b, call) => b.cast(b.copy(call)[0], "float64"));
    expect(running(casting)).toThrow(/^The pass "culprit" left a broken graph: Its outputs were \(float32/);
  });

  test("that finds the model inconsistent, which stays the model's fault", () => {
    const misfit = (graph) => rewrite(graph, (b, call) => b.reshape(call.inputs[0], [3]));
    expect(running(misfit)).toThrow(InvalidModelError);
    expect(running(misfit)).toThrow('found by the pass "culprit"');
  });
});

test("a refusal passes through the runner as it is", () => {
  expect(running(() => refuse("no"))).toThrow(UnsupportedError);
});

describe("an edit", () => {
  const { graph } = model;
  const [relu, exp] = graph.nodes;

  test("takes the part between any values", () => {
    expect(graph.part(relu.outputs, graph.outputs).nodes).toEqual([exp]);
    expect(graph.part([...graph.inputs, new Value(graph.inputs[0])], relu.outputs).nodes).toEqual([relu]);
  });

  test("cannot leave a graph open", () => {
    expect(() => graph.part([], graph.outputs)).toThrow("leaves relu with a value that is not defined");
  });

  test("cannot put a node before its operands", () => {
    expect(() => graph.staged((node) => (node === exp ? 0 : 1))).toThrow("leaves exp with a value that is not defined");
  });
});
