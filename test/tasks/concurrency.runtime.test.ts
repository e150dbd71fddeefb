import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { convert } from "../../src/index.js";
import { Deck, Random } from "../../src/tasks/samples/random.js";
import { tensorferry } from "../cli/command.js";
import { smallModel } from "../cli/small-models.js";
import { FILE_NAMES, scratch } from "../harness/files.js";

const jobs = [
  ["lstm.onnx", "onnx"],
  ["lstm.onnx", "tflite"],
  ["tagger.onnx", "savedmodel"],
  ["convlstm.keras", "onnx"],
  ["ranker", "onnx"],
  ["stream", "tflite"],
  ["words", "onnx"],
  ["image.h5", "circle"],
  ["image-int8.tflite", "onnx"],
  ["image", "savedmodel"],
] as const;

function contents(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) =>
    statSync(join(folder, path)).isFile(),
  );
  return paths.sort().map((path) => [path, readFileSync(join(folder, path), "base64")]);
}

test("fifty conversions in one process, shuffled and at once, give the bytes of separate runs", async () => {
  const models = await smallModel();
  const separate = jobs.map(([model, to]) => {
    const folder = scratch();
    expect(tensorferry(["convert", join(models, model), "-o", join(folder, FILE_NAMES[to])]).stderr).toBe("");
    return contents(folder);
  });
  const deck = new Deck(50, new Random(1));
  const order = Array.from({ length: 50 }, () => deck.deal() % jobs.length);
  const together = order.map(async (job) => {
    const [[model, to], folder] = [jobs[job], scratch()];
    await convert(join(models, model), { output: join(folder, FILE_NAMES[to]) });
    return contents(folder);
  });
  expect(await Promise.all(together)).toEqual(order.map((job) => separate[job]));
});
