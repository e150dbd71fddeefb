/** `verify` runs each source on whole sequences in its own runtime, and the result on chunks in its. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { convert } from "../../src/index.js";
import { scratch } from "../harness/files.js";
import { PYTHON, python } from "../harness/python.js";
import { expectClose, random } from "../harness/tensors.js";
import { expectStreamed, streamedFile } from "./harness.js";

const SHAPES = { video: [5, 4, 2], dual_path: [5, 2] };

async function expectStreams(source: string, to: string, shape: number[], steps: number, reference = source) {
  const feed = { x: random().uniform(shape) };
  const [want] = Object.values((await python("runtimes.run", reference, [feed])).results[0]);
  const { summary, outputs } = await streamedFile(source, to, feed, { stream: { x_1: steps } });
  const [got] = Object.values(outputs);
  if (summary.stream.soFar.length > 0) expectClose(got, want);
  else expectStreamed(got, want, summary.stream.outputs[0]);
  return summary;
}

describe.each(["sensor", "wavenet", "unet", "masked", "video", "dual_path", "stateful"])(
  "the %s model streams",
  (name) => {
    const shape = [2, 24, ...(SHAPES[name] ?? [4])];

    // Keras 3 exports TimeDistributed wrongly where the length is dynamic.
    const forms = [["h5", "keras 2 export"], ...(name === "dual_path" ? [] : [["keras", "keras 3 export"]])];

    test.each(forms)("from a %s file, and from its %s", async (file, exported) => {
      const [layers, saved] = [
        await python("stream_sources.layered", name, file, scratch()),
        await python("stream_sources.layered", name, exported, scratch()),
      ];
      await expectStreams(layers, "onnx", shape, 2, saved);
      await expectStreams(saved, "tflite", shape, 4);
    });
  },
);

test.each([
  ["saved_model", false],
  ["saved_model", true],
  ["tflite", false],
])("TensorFlow's STFT streams from a %s, with pad_end %s", async (form, padsEnd) => {
  const source = await python("stream_sources.spectrogram", form, scratch(), padsEnd);
  for (const [to, steps] of Object.entries({ onnx: 16, tflite: 48 })) await expectStreams(source, to, [2, 480], steps);
});

test("an int8 source streams in integers", async () => {
  const source = await python("stream_sources.tflite", "wavenet", scratch(), true);
  const options = { stream: { x_1: 4 }, dims: { x_0: 1 }, integerIo: true, verify: true, python: PYTHON };
  const { operators, verification } = await convert(source, { output: join(scratch(), "live.tflite"), ...options });
  expect(verification.outputs[0].signalToNoise).toBeGreaterThan(25);
  expect(operators.map(({ name }) => name)).not.toContain("DEQUANTIZE");
});

test("a source that hides its state is verified from its start", async () => {
  const source = await python("stream_sources.layered", "stateful", "keras 2 export", scratch());
  const options = { output: join(scratch(), "live.onnx"), stream: { x_1: 3 }, verify: true, python: PYTHON };
  expect((await convert(source, options)).verification.cases).toHaveLength(1);
});
