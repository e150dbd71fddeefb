import { describe, expect, test } from "vitest";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import { allNodes } from "../../src/graph/graph.js";
import { indices } from "../../src/graph/shape.js";
import { Tensor } from "../../src/graph/tensor.js";
import { interpret } from "../../src/interpreter/interpreter.js";
import { channelChains } from "../../src/passes/quantization/channel-chains.js";
import { blocksFrom } from "../../src/passes/quantization/covariance.js";
import { equalize } from "../../src/passes/quantization/equalize.js";
import { FlowNetwork, SINK, SOURCE } from "../../src/passes/quantization/min-cut.js";
import { observed } from "../../src/passes/quantization/observe.js";
import { roundWeights } from "../../src/passes/quantization/round-weights.js";
import { countTap, extremesTap } from "../../src/passes/quantization/taps.js";
import { buildModel, interpretModel, randomFeed } from "../harness/models.js";
import { expectOutputs, random } from "../harness/tensors.js";
import { calibrated } from "./harness.js";
import { conv, recurrent, weights } from "./layers.js";

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

test.each(indices(20))("no cut is cheaper than the one that is found, with seed %i", (seed) => {
  const count = 8;
  const costs = random(seed + 1)
    .uniform([count, count], -2, 1)
    .numbers();
  const edges = costs.flatMap((cost, i) => (cost > 0 ? [[Math.floor(i / count), i % count, cost]] : []));
  const network = new FlowNetwork();
  for (const _ of indices(count - 2)) network.addVertex();
  for (const [from, to, cost] of edges) network.connect(from, to, cost);
  const costOf = (isNear) => sum(edges.map(([from, to, cost]) => (isNear(from) && !isNear(to) ? cost : 0)));
  const all = indices(2 ** count).filter((bits) => bits & (1 << SOURCE) && !(bits & (1 << SINK)));
  expect(costOf(network.cut())).toBeCloseTo(
    Math.min(...all.map((bits) => costOf((vertex) => bits & (1 << vertex)))),
    9,
  );
});

describe("rounding weights", () => {
  const [depth, channels] = [32, 16];
  const tensor = random(1).uniform([channels, depth], -1, 1);
  const layout = { tensor, axis: 0, depthAxis: 1, readers: [], sharesScale: false, addsPairs: false };

  test("errors cancel on inputs that vary together", () => {
    const rng = random(2);
    const rows = indices(400).map(() => {
      const shared = rng.uniform([4], -1, 1).numbers();
      return rng
        .uniform([depth], -0.1, 0.1)
        .numbers()
        .map((own, k) => own + shared[k % 4]);
    });
    const sums = indices(depth).map((k) => sum(rows.map((row) => row[k])));
    const products = indices(depth * depth).map((k) =>
      sum(rows.map((row) => row[Math.floor(k / depth)] * row[k % depth])),
    );
    const blocks = blocksFrom(Float64Array.from([rows.length, ...sums, ...products]), depth);
    const noiseOf = ({ error: { numeric } }) =>
      sum(rows.flatMap((row) => indices(channels).map((c) => sum(row.map((x, k) => x * numeric[c * depth + k])) ** 2)));
    expect(noiseOf(roundWeights(layout, { blocks }))).toBeLessThan(noiseOf(roundWeights(layout)) / 3);
  });

  test("no two neighbours overflow a sum of 16 bits, where kernels add them so", () => {
    const largestPair = (addsPairs: boolean) => {
      const { numeric } = roundWeights({ ...layout, addsPairs }).levels;
      return Math.max(...indices(tensor.size / 2).map((i) => Math.abs(numeric[2 * i] + numeric[2 * i + 1])));
    };
    expect(largestPair(true)).toBeLessThanOrEqual(128);
    expect(largestPair(false)).toBeGreaterThan(200);
  });
});

test("a value in a branch of a loop is observed at every step that reaches it", () => {
  const { graph } = buildModel({ x: "float32[n, 2]" }, (b, { x }) => {
    const { stacked } = b.scan({ count: b.size(x, 0), carried: [], sliced: [x] }, ({ slices: [row] }) => ({
      carried: [],
      stacked: b.if(
        b.less(b.gather(row, 0), 5),
        () => [b.neg(row)],
        () => [row],
      ),
    }));
    return { y: stacked[0] };
  });
  const [negated] = allNodes(graph).find(({ op }) => op === "neg").outputs;
  const x = Tensor.of("float32", [3, 2], [1, -2, 50, 60, 3, 0]);
  const [figures] = interpret(observed(graph, [extremesTap(negated), countTap(negated)]), [x]);
  expect(figures.numbers()).toEqual([2, 3, 4]);
});

describe("balancing channels", () => {
  const between = (activation, groups = 8) =>
    buildModel({ x: "float32[1, 5, 5, 3]" }, (b, { x }) => ({
      y: conv(b, activation(b, conv(b, x, 8)), 16, { groups }),
    }));
  const factors = [1, 0.5, 0.02, 1, 0.25, 0.1, 1, 0.7];

  test.each([
    ["a ReLU", (b, z) => b.relu(z)],
    ["a swish", (b, z) => b.mul(z, b.sigmoid(z))],
    ["a hard swish", (b, z) => b.op("hard_swish", [z])],
    ["a hard swish that is spelled out", (b, z) => b.mul(b.mul(z, b.clip(b.add(z, 3), 0, 6)), 1 / 6)],
    ["a scale for each channel", (b, z) => b.mul(b.relu(z), weights(b, [8]))],
  ])("keeps the values across %s", (_, activation) => {
    const model = between(activation);
    const chains = channelChains(model.graph, { hasGates: true });
    expect(chains).toHaveLength(1);
    const feed = randomFeed(model);
    const graph = equalize(model.graph, new Map([[chains[0], factors]]));
    expectOutputs([interpretModel({ ...model, graph }, feed)], [interpretModel(model, feed)]);
  });

  test.each([
    ["a bound", between((b, z) => b.clip(z, 0, 6))],
    ["a square", between((b, z) => b.mul(z, b.relu(z)))],
    ["a dense layer", between((b, z) => b.relu(z), 1)],
  ])("does not reach across %s", (_, model) => {
    expect(channelChains(model.graph, { hasGates: true })).toEqual([]);
  });
});

test("an LSTM's cell is never given 8 bits, and its products may be", async () => {
  const model = buildModel({ x: "float32[12, 1, 8]" }, (b, { x }) => ({ y: recurrent(b, "lstm", x, 8)[0] }));
  const feeds = indices(8).map((seed) => randomFeed(model, {}, seed + 1));
  const { choices } = await calibrated(model, tfliteTarget.capabilities({}), feeds);
  const opsWith = (obstacle) =>
    choices.filter((choice) => choice.obstacle === obstacle).map(({ kernel }) => kernel.node.op);
  expect(opsWith("accumulates").sort()).toEqual(["add", "mul", "tanh"]);
  expect(opsWith(undefined).filter((op) => op === "linear")).toHaveLength(2);
});
