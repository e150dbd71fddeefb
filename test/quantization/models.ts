/** Small models as files, with samples of their inputs. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { indices } from "../../src/graph/shape.js";
import { Tensor } from "../../src/graph/tensor.js";
import { convert } from "../../src/index.js";
import { writeNpz } from "../../src/tasks/data/npy.js";
import { scratch, writeModel } from "../harness/files.js";
import { buildModel, interpretModel, randomFeed } from "../harness/models.js";
import type { Feed } from "../harness/tensors.js";
import { decibels, runInFloats } from "./harness.js";
import { conv, dense, recurrent } from "./layers.js";

export const classifier = buildModel({ x: "float32[1, 8, 8, 3]" }, (b, { x }) => {
  const first = b.relu(conv(b, x, 32));
  const block = b.add(first, conv(b, b.clip(conv(b, first, 32, { groups: 32 }), 0, 6), 32, { kernel: 1 }));
  return { y: dense(b, b.reshape(b.relu(conv(b, block, 48, { stride: 2 })), [1, -1]), 24) };
});

export const sequences = (time: number | string) =>
  buildModel({ x: `float32[${time}, 1, 32]` }, (b, { x }) => ({ y: dense(b, recurrent(b, "lstm", x, 64)[0], 16) }));

/** One step of an LSTM. Its state is `h` and `c`, which come out under the names that `nextOf` gives. */
export const stepper = (nextOf = (name: string) => `${name}_next`) =>
  buildModel({ x: "float32[1, 1, 16]", h: "float32[1, 32]", c: "float32[1, 32]" }, (b, { x, h, c }) => {
    const [y, ...state] = recurrent(b, "lstm", x, 32, { state: [h, c] });
    return { y: dense(b, y, 8), [nextOf("h")]: state[0], [nextOf("c")]: state[1] };
  });

export const feedsFor = (model, count: number, first = 1, sizes = {}): Feed[] =>
  indices(count).map((i) => randomFeed(model, sizes, 7919 * (first + i)));

export function writeStacked(feeds: Feed[]): string {
  const stacked = Object.entries(feeds[0]).map(([name, { dtype, shape }]) => {
    const elements = feeds.flatMap((feed) => [...feed[name].data]);
    return [name, Tensor.of(dtype, [feeds.length, ...shape], elements)] as const;
  });
  const path = join(scratch(), "samples.npz");
  writeFileSync(path, writeNpz(new Map(stacked)));
  return path;
}

export const sourceOf = (model) => writeModel(model, onnxTarget, "source.onnx");

export async function quantized(model, to: string, options) {
  const output = join(scratch(), `model.${to}`);
  const calibrate = options.quantize === "int8" ? writeStacked(feedsFor(model, 32)) : undefined;
  return convert(await sourceOf(model), { output, calibrate, ...options });
}

/** Runs the result in the real runtime, on inputs that it has not seen. */
export async function measured(model, result, { feeds = feedsFor(model, 8, 1000), runner = undefined } = {}) {
  const { results, ops } = await runInFloats(result.output, result, feeds, runner);
  const want = feeds.map((feed) => interpretModel(model, feed));
  return { ops, results, want, snr: decibels(results, want, "y") };
}
