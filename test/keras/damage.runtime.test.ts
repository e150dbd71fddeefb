import { readFileSync } from "node:fs";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import { TensorferryError } from "../../src/graph/errors.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { random } from "../harness/tensors.js";
import { readBytes } from "./reading.js";

const COUNT = Number(process.env.MUTATIONS ?? 100);

const saved = async (version, file) =>
  readFileSync(await python("keras_cases.saving.save_only", "small", version, file, scratch()));

function damageBytes(original: Uint8Array, seed: number): Uint8Array {
  const { next } = random(seed);
  const below = (count) => Math.floor(next() * count);
  const bytes = new Uint8Array(original);
  for (let i = below(6); i >= 0; i--) {
    const at = below(bytes.length);
    if (below(3) > 0) bytes[at] = below(256);
    else bytes.fill(255 * below(2), at, at + 8);
  }
  return below(20) === 0 ? bytes.subarray(0, below(bytes.length)) : bytes;
}

const ODD_VALUES = 'null true 0 -1 3 1e30 4000000000 NaN "" "same" "__proto__" [] [[]] [0,0] [null] {}'.split(" ");

/** Keeps the JSON well-formed, so that the damage reaches the layers. */
function damageConfig(text: string, seed: number): string {
  const { next } = random(seed);
  const pick = (items) => items[Math.floor(next() * items.length)];
  const values = [...text.matchAll(/(?<=[:,[] ?)(null|true|false|-?[\d.]+|"[^"]*"|\[[\d, nul]*\])(?=[,\]}])/g)];
  const { index, 0: old } = pick(values);
  return text.slice(0, index) + (next() < 0.8 ? pick(ODD_VALUES) : pick(values)[0]) + text.slice(index + old.length);
}

async function expectTypedEnds(damaged: (seed: number) => Uint8Array): Promise<void> {
  const crashes = new Map<string, number>();
  let refused = 0;
  for (let seed = 0; seed < COUNT; seed++) {
    await readBytes(damaged(seed)).catch((error) =>
      error instanceof TensorferryError ? refused++ : crashes.set(error.stack, seed),
    );
  }
  expect([...crashes]).toEqual([]);
  expect(refused).toBeGreaterThan(0);
  expect(refused, "harmless damage still gives a model").toBeLessThan(COUNT);
}

test("a damaged .h5 file gives a model or a typed error", async () => {
  const file = await saved(2, "model.h5");
  await expectTypedEnds((seed) => damageBytes(file, seed));
});

test.each([2, 3])("a damaged archive of Keras %i gives a model or a typed error", async (version) => {
  const archive = await saved(version, "model.keras");
  const files = unzipSync(archive);
  const replacing = (name, bytes) => zipSync({ ...files, [name]: bytes }, { level: 0 });
  await expectTypedEnds((seed) => {
    if (seed % 10 === 0) return damageBytes(archive, seed);
    if (seed % 10 < 4) return replacing("model.weights.h5", damageBytes(files["model.weights.h5"], seed));
    return replacing("config.json", strToU8(damageConfig(strFromU8(files["config.json"]), seed)));
  });
});

test("refuses deep nesting, and models that multiply their calls, at once", async () => {
  const files = unzipSync(await saved(3, "model.keras"));
  const withConfig = (text) => readBytes(zipSync({ ...files, "config.json": strToU8(text) }, { level: 0 }));
  await expect(withConfig("[".repeat(1e6))).rejects.toThrow("nested more than 200 levels");

  const input = { class_name: "InputLayer", config: { name: "x", batch_shape: [1] } };
  let model: object = { class_name: "Identity", config: { name: "same", trainable: true } };
  for (let id = 0; id < 40; id++) {
    const layers = [input, { ...model, shared_object_id: id }, { shared_object_id: id }];
    model = { class_name: "Sequential", config: { name: `level${id}`, layers } };
  }
  await expect(withConfig(JSON.stringify(model))).rejects.toThrow("calls layers more than");
});

test.each(["Functional", "InputLayer", "Dense"])("a setting of a %s that nobody reads is refused", async (name) => {
  const files = unzipSync(await saved(3, "model.keras"));
  const config = JSON.parse(strFromU8(files["config.json"]));
  [config, ...config.config.layers].find(({ class_name }) => class_name === name).config.novel = 2;
  const archive = zipSync({ ...files, "config.json": strToU8(JSON.stringify(config)) }, { level: 0 });
  await expect(readBytes(archive)).rejects.toThrow(new RegExp(`${name} .*the setting novel is not supported`));
});
