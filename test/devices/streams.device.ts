import { describe, expect, test } from "vitest";
import { span } from "../../src/ops/slicing.js";
import { interpretModel, randomFeed } from "../harness/models.js";
import { python } from "../harness/python.js";
import { decibels } from "../quantization/harness.js";
import { feedsFor, sourceOf, writeStacked } from "../quantization/models.js";
import { expectStreamed, streamedFile } from "../streaming/harness.js";
import { NETWORKS, stackedLstm } from "../streaming/models.js";

const lengthFor = (model) => (model === stackedLstm ? 1008 : 96);

async function onDevice(model, device: string, time: number, options = {}) {
  const feed = randomFeed(model, { batch: 1, time: lengthFor(model) });
  const settings = { device, stream: { time }, dims: { batch: 1 }, ...options };
  const to = device === "tensorrt" ? "onnx" : "tflite";
  const runtime = ["gpu", "micro"].includes(device) ? device : "default";
  const { summary, outputs } = await streamedFile(await sourceOf(model), to, feed, settings, runtime);
  return { summary, got: outputs.y, want: interpretModel(model, feed).y };
}

async function inIntegers(model, device: string, time: number) {
  const calibrate = writeStacked(feedsFor(model, 8, 1, { batch: 1, time: 64 }));
  const { summary, got, want } = await onDevice(model, device, time, { quantize: "int8", calibrate, integerIo: true });
  const { delay } = summary.stream;
  const length = got.shape[1] - delay;
  const snr = decibels([{ y: span(got, 1, delay, length) }], [{ y: span(want, 1, 0, length) }], "y");
  expect(snr).toBeGreaterThan(summary.quantization.minSnr);
  expect(Math.abs(snr - summary.quantization.outputs[0].signalToNoise)).toBeLessThan(3);
  return summary;
}

describe.each(NETWORKS)("$name", ({ model, least }) => {
  const chunks = model === stackedLstm ? [1, 4, 16] : [least, 4];

  test.each(["gpu", "micro", "tensorrt"])("streams with --device %s", async (device) => {
    for (const time of chunks) {
      const { summary, got, want } = await onDevice(model, device, time);
      expectStreamed(got, want, summary.stream.outputs[0]);
      if (device === "tensorrt") expect(await python("tensorrt_parser.breaches", summary.output)).toEqual([]);
    }
  });

  test("streams in int8 on Micro, within its stated error", async () => {
    for (const time of chunks) await inIntegers(model, "micro", time);
  });

  test("streams on Ethos-U", async () => {
    const { output } = await inIntegers(model, "ethos-u", 4);
    expect(await python("devices.left_by_vela", output)).toEqual([]);
  });
});
