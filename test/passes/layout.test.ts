import { expect, test } from "vitest";
import { allNodes } from "../../src/graph/graph.js";
import { checkGraph } from "../../src/ops/checker.js";
import { foldShapes } from "../../src/passes/fold-shapes.js";
import { absorbTransposes } from "../../src/passes/layout/absorb-transposes.js";
import { moveTransposes } from "../../src/passes/layout/move-transposes.js";
import { setLayout } from "../../src/passes/layout/set-layout.js";
import { runPasses } from "../../src/passes/runner.js";
import { buildModel, countOps, interpretModel, randomFeed } from "../harness/models.js";
import { expectOutputs, random } from "../harness/tensors.js";

const rng = random();
const weights = (b, ...shape) => b.constant(rng.uniform(shape));
/** Every size is 3, so that nothing can be told from sizes. */
const conv = (b, x, layout) =>
  b.op("conv", [x, weights(b, 3, 3, 3, 3)], {
    layout,
    strides: [1, 1],
    dilations: [1, 1],
    pads: [1, 1, 1, 1],
    groups: 1,
  });

function laidOut(model, layout) {
  const result = runPasses(model, [setLayout(layout), moveTransposes, absorbTransposes, foldShapes]);
  checkGraph(result.graph);
  const feed = randomFeed(model);
  expectOutputs([interpretModel(result, feed)], [interpretModel(model, feed)]);
  return result.graph;
}

test.each([
  ["channels_first", "channels_last", 1],
  ["channels_last", "channels_first", 3],
])("from %s, transposes stay only at the edges of a network with branches", (from, to, channel) => {
  const model = buildModel({ x: "float32[n, 3, 3, 3]" }, (b, { x }) => {
    const spatial = [1, 2, 3].filter((axis) => axis !== channel);
    const first = b.relu(conv(b, x, from));
    const gated = b.mul(first, b.sigmoid(b.mean(first, spatial, true)));
    const joined = b.slice(b.concat([gated, conv(b, b.add(gated, weights(b, 3)), from)], channel), channel, 1, 4);
    return { y: b.op("softmax", [conv(b, joined, from)], { axis: channel }) };
  });
  expect(countOps(laidOut(model, to)).transpose).toBe(2);
});

test.each([[[3]], [[1, 3]]])("transposes cancel through a normalisation over the axes %j", (axes) => {
  const model = buildModel({ x: "float32[n, 3, 3, 3]" }, (b, { x }) => {
    const scale = weights(b, ...axes.map(() => 3));
    const normalized = b.op("rms_norm", [conv(b, x, "channels_last"), scale], { axes, epsilon: 1e-5 });
    return { y: conv(b, normalized, "channels_last") };
  });
  expect(countOps(laidOut(model, "channels_first"))).toEqual({ transpose: 2, conv: 2, rms_norm: 1 });
});

test.each([
  ["pass", [1, 0, 2], undefined],
  ["do not take the last axis from", [0, 2, 1], 2],
])("transposes %s a layer normalisation", (_, perm, left) => {
  const model = buildModel({ x: "float32[3, 3, 3]" }, (b, { x }) => {
    const operands = [b.transpose(x, perm), weights(b, 3), weights(b, 3)];
    return { y: b.transpose(b.op("layer_norm", operands, { axis: 2, epsilon: 1e-5 }), perm) };
  });
  expect(countOps(laidOut(model, "channels_last")).transpose).toBe(left);
});

test("the transpose before a dense layer lands in its weights", () => {
  const model = buildModel({ x: "float32[n, 3, 3, 3]" }, (b, { x }) => ({
    y: b.matmul(b.reshape(conv(b, x, "channels_last"), [-1, 27]), weights(b, 27, 2)),
  }));
  expect(countOps(laidOut(model, "channels_first")).transpose).toBe(1);
});

test("no transpose stays in a loop", () => {
  const model = buildModel({ x: "float32[time, n, 3, 3, 3]" }, (b, { x }) => {
    const frames = b.reshape(conv(b, b.reshape(x, [-1, 3, 3, 3]), "channels_last"), x.shape);
    const options = { count: b.size(x, 0), carried: [b.zeros(x.shape.slice(1), "float32")], sliced: [frames] };
    const { stacked } = b.scan(options, ({ carried: [h], slices: [frame] }) => {
      const next = b.tanh(b.add(frame, conv(b, h, "channels_last")));
      return { carried: [next], stacked: [next] };
    });
    return { y: stacked[0] };
  });
  const graph = laidOut(model, "channels_first");
  expect(countOps(allNodes(graph).find(({ op }) => op === "scan").attrs.body).transpose).toBeUndefined();
  expect(countOps(graph).transpose).toBe(2);
});

test("a transpose is not moved to where there are more elements", () => {
  const { graph } = buildModel({ x: "float32[2, 3]", big: "float32[50, 3, 2]" }, (b, { x, big }) => ({
    y: b.add(b.transpose(x, [1, 0]), big),
  }));
  expect(moveTransposes.run(graph)).toBe(graph);
});
