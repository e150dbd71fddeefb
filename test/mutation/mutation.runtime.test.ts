import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { dist, tensorferry } from "../cli/command.js";
import { smallModel } from "../cli/small-models.js";

/** MUTATIONS=10000 gives the long run. */
const count = Number(process.env.MUTATIONS ?? 120);

test.each([
  ["ONNX", "tagger.onnx,tagger.data tagger-copy.onnx"],
  ["SavedModel", "words tagger-copy"],
  ["GraphDef and checkpoint", "frozen.pb session.ckpt.meta,session.ckpt.index,session.ckpt.data-00000-of-00001"],
  ["Keras", "image.h5 convlstm convlstm.keras"],
  ["TFLite and Circle", "image-int8.tflite tagger-copy.tflite tagger-copy.circle"],
])("mutated %s files end in a result or a typed error", { timeout: 300_000 + 200 * count }, async (_, models) => {
  const cwd = await smallModel();
  // Our own output has the loops and functions that the other small files lack.
  for (const copy of models.match(/tagger-copy\S*/g) ?? []) {
    const sizes = copy.endsWith(".circle") ? ["--dim", "time=5", "--dim", "batch=2"] : [];
    expect(tensorferry(["convert", "tagger.onnx", "-o", copy, ...sizes], { cwd }).stderr).toBe("");
  }
  const args = [resolve("test/mutation/mutate.mjs"), dist(), String(count), ...models.split(" ")];
  const tally = JSON.parse(execFileSync(process.execPath, args, { cwd, encoding: "utf8" }));
  expect(tally.faults).toEqual({});
  expect(tally).toMatchObject({ tried: count, crashes: 0, hangs: 0 });
  expect(tally.converted).toBeGreaterThan(0);
  expect(tally.refused).toBeGreaterThan(0);
});
