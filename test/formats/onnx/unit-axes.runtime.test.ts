import { expect, test } from "vitest";
import { onnxTarget } from "../../../src/formats/onnx/write/index.js";
import { writeModel } from "../../harness/files.js";
import { buildModel, interpretModel, randomFeed } from "../../harness/models.js";
import { runFile } from "../../harness/runtimes.js";
import { expectOutputs } from "../../harness/tensors.js";
import { recurrent } from "../../quantization/layers.js";

/** `shape` is that of each state in the interface, and has its unit axis at `axis`. */
async function opsWithStates(shape: string, axis: number) {
  const model = buildModel({ x: "float32[3, 2, 4]", h: shape, c: shape }, (b, { x, h, c }) => {
    const [, ...last] = recurrent(b, "lstm", x, 5, { state: [h, c].map((state) => b.squeeze(state, [axis])) });
    const [hidden, cell] = last.map((state) => b.unsqueeze(state, [axis]));
    return { hidden, cell, doubled: b.add(hidden, hidden) };
  });
  const feed = randomFeed(model);
  const { ops, results } = await runFile(await writeModel(model, onnxTarget, "model.onnx"), [feed]);
  expectOutputs(results, [interpretModel(model, feed)]);
  return ops;
}

test("states with an axis for the direction go straight into a layer, and out", async () => {
  expect(await opsWithStates("float32[1, 2, 5]", 0)).toEqual({ LSTM: 1, Add: 1 });
});

test("a unit axis in another place is moved", async () => {
  expect(await opsWithStates("float32[2, 1, 5]", 1)).toMatchObject({ Squeeze: 4, Unsqueeze: 4 });
});
