import { closeSync, ftruncateSync, openSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { onnxTarget } from "../../../src/formats/onnx/write/index.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { scratch, writeModel } from "../../harness/files.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { python } from "../../harness/python.js";
import { runFile } from "../../harness/runtimes.js";
import { weights } from "../../ops/case.js";
import { convolvingLoop, expectInterpreterAnswers, lstm } from "../written.js";

async function written(model, options = {}, tolerance?: number) {
  const path = await writeModel(model, onnxTarget, "model.onnx", options);
  const feeds = [randomFeed(model), randomFeed(model, { time: 6, batch: 1 }, 2)];
  const run = await expectInterpreterAnswers(path, model, feeds, tolerance);
  return { path, run, graph: await python("written_files.describe_onnx", path) };
}

const allGraphs = (graph) => [graph, ...graph.nodes.flatMap((node) => node.graphs.flatMap(allGraphs))];
const largeConstants = (graph) =>
  allGraphs(graph).flatMap(({ constants }) => constants.filter(({ dims }) => dims.reduce((a, b) => a * b, 1) > 999));

test("keeps an interface with unused inputs, and outputs that are inputs, constants and repeats", async () => {
  const model = buildModel({ "x:0": "float32[batch, 2]", unused: "int32[]", Relu_output: "bool[2]" }, (b, inputs) => {
    const y = b.relu(inputs["x:0"]);
    return {
      "größe/1": y,
      "x:0": inputs["x:0"],
      again: y,
      copy: inputs.Relu_output,
      constant: b.scalar(4),
      z: b.exp(b.relu(b.neg(y))),
    };
  });
  const { run, graph } = await written(model);
  expect([run.inputs, run.outputs]).toEqual([model.inputs, model.outputs]);
  expect(graph.shapes.again).toEqual(["batch", 2]);
});

test("names nodes and values after the source's, and types every value", async () => {
  const model = buildModel({ x: "float32[time, batch, 8]" }, (b, { x }) => {
    b.origin = "encoder";
    const [y] = lstm(b, x);
    y.name = "encoded";
    b.origin = "head";
    return { y: b.op("rsqrt", [b.exp(y)]) };
  });
  const { graph } = await written(model);
  expect(graph.nodes.find(({ op }) => op === "LSTM").name).toMatch(/^encoder/);
  expect(graph.nodes.at(-1).name).toMatch(/^head/);
  expect(graph.shapes.encoded).toEqual(["time", "batch", 32]);
  expect(graph.nodes.flatMap(({ outputs }) => outputs).filter((name) => name && !graph.shapes[name])).toEqual([]);
});

test("writes a counted loop with a trip count, its weights in the body, fixed carried shapes and scan outputs", async () => {
  const model = buildModel({ x: "float32[time, batch, 16, 5, 5]" }, (b, { x }) => ({ y: convolvingLoop(b, x) }));
  const { graph, run } = await written(model);
  const loop = graph.nodes.find(({ op }) => op === "Loop");
  const [body] = loop.graphs;
  expect([!!loop.inputs[0], loop.inputs[1]]).toEqual([true, ""]);
  expect(body.constants.map(({ name }) => name)).toContain(body.nodes.find(({ op }) => op === "Conv").inputs[1]);
  expect([body.inputs.length, body.outputs.length]).toEqual([3, 3]);
  expect([body.shapes[body.inputs[2]], body.shapes[body.outputs[1]]]).toEqual([
    ["batch", 16, 5, 5],
    ["batch", 16, 5, 5],
  ]);
  expect(Object.keys(run.ops).filter((op) => op.includes("Sequence"))).toEqual([]);
});

test("writes shared weights once", async () => {
  const model = buildModel({ x: "float32[time, batch, 8]", c: "bool[]" }, (b, { x, c }) => {
    const [y] = lstm(b, x);
    const [z] = b.emit({ ...y.producer, inputs: y.producer.inputs.with(0, b.exp(x)) });
    const w = weights(b, [32, 32]);
    return {
      y: b.if(
        c,
        () => [b.matmul(y, w)],
        () => [b.matmul(z, w)],
      )[0],
    };
  });
  expect(largeConstants((await written(model)).graph).map(({ dims }) => dims)).toEqual([
    [1, 128, 8],
    [1, 128, 32],
    [32, 32],
  ]);
});

test("keeps a layer fused under any mask", async () => {
  const model = buildModel({ x: "float32[time, batch, 8]", mask: "bool[time, batch]" }, (b, { x, mask }) => ({
    y: b.concat(
      [false, true].map((reverse) => lstm(b, x, { mask, reverse })[0]),
      2,
    ),
  }));
  const { ops } = (await written(model)).run;
  expect([ops.LSTM, ops.Loop, ops.ScatterND]).toEqual([2, undefined, 1]);
});

test("keeps quantisation pairs, and float16", async () => {
  const model = buildModel({ x: "float32[batch, 4]", half: "float16[batch]" }, (b, { x, half }) => {
    const scaling = [b.scalar(0.01, "float32"), b.scalar(128, "uint8")];
    const q = b.op("quantize", [x, ...scaling], { axis: 0 });
    return { y: b.op("dequantize", [q, ...scaling], { axis: 0 }), z: b.relu(half) };
  });
  expect((await written(model)).run.ops).toEqual({ QuantizeLinear: 1, DequantizeLinear: 1, Relu: 1 });
});

test("runs a quantised product with large weights and activations without saturating", async () => {
  const model = buildModel({ x: "float32[batch, 8]" }, (b, { x }) => {
    const scaling = (scale: number, zero: number) => [b.scalar(scale, "float32"), b.scalar(zero, "int8")];
    const rounded = (y, by) => b.op("dequantize", [b.op("quantize", [y, ...by], { axis: 0 }), ...by], { axis: 0 });
    const stored = b.constant(Tensor.generate("int8", [8, 2], (i) => 127 - i));
    const w = b.op("dequantize", [stored, ...scaling(1 / 128, 0)], { axis: 0 });
    return { y: rounded(b.matmul(rounded(b.exp(x), scaling(1 / 128, -128)), w), scaling(1 / 16, -128)) };
  });
  expect((await written(model)).run.ops.DequantizeLinear).toBe(3);
});

test.each([
  ["float16", 11, 0.55, 1e-3],
  ["int8", 11, 0.35, 2e-2],
  ["int8", 18, 0.35, 2e-2],
])("stores weights as %s at opset %i, in loop bodies and fused layers too", async (type, opset, share, tolerance) => {
  const model = buildModel({ x: "float32[time, batch, 16, 5, 5]" }, (b, { x }) => {
    const frames = b.reshape(convolvingLoop(b, x), [x.shape[0], x.shape[1], 400]);
    return { y: b.matmul(lstm(b, b.mul(frames, 0.3))[0], weights(b, [32, 64])) };
  });
  const { path, graph } = await written(model, { weights: type, opset }, tolerance);
  expect(largeConstants(graph).map((constant) => constant.type)).toEqual(new Array(4).fill(type.toUpperCase()));
  expect(statSync(path).size).toBeLessThan(share * statSync(await writeModel(model, onnxTarget, "model.onnx")).size);
});

test("moves the weights to a second file past 2 GB", async () => {
  const rows = 2 ** 21 + 8;
  const zeros = Tensor.deferred("float32", [rows, 256], () => expect.unreachable("the weights are read"));
  const model = buildModel({ i: "int64[2]" }, (b, { i }) => ({
    y: b.add(b.gather(b.constant(zeros), i), weights(b, [2, 256])),
  }));
  const folder = scratch();
  const { files } = await onnxTarget.write(model, "big.onnx", {});
  for (const { path, chunks } of files) {
    const file = openSync(join(folder, path), "w");
    let end = 0;
    // The zeros are a hole in the file.
    for (const chunk of chunks) {
      if (chunk !== zeros) writeSync(file, chunk instanceof Tensor ? chunk.bytes() : chunk, 0, chunk.byteLength, end);
      end += chunk.byteLength;
    }
    ftruncateSync(file, end);
    closeSync(file);
  }
  expect(files.map(({ path }) => path)).toEqual(["big.onnx", "big.onnx.data"]);
  const { results } = await runFile(join(folder, "big.onnx"), [{ i: Tensor.of("int64", [2], [0, rows - 1]) }]);
  expect(results[0].y.numbers()).toEqual(model.graph.nodes[1].inputs[1].constant.numbers());
});
