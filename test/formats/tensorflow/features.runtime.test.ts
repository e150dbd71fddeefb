import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { convert } from "../../../src/index.js";
import { scratch, type TargetName } from "../../harness/files.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers } from "../../harness/runtimes.js";

const models = new Map();

/** A model of test/python/feature_models.py, built once. */
async function built(name: string, ...parameters: number[]) {
  const key = `${name} ${parameters}`;
  if (!models.has(key)) {
    const path = join(scratch(), "source");
    models.set(key, { path, ...(await python(`feature_models.${name}`, path, ...parameters)) });
  }
  return models.get(key);
}

async function matches(name: string, to: TargetName, options = {}, ...parameters: number[]) {
  const { path, feeds, expected } = await built(name, ...parameters);
  return expectSameAnswers(path, to, feeds, { expected, options });
}

async function converted(name: string, to: TargetName, options = {}) {
  const output = join(scratch(), "converted");
  return { output, summary: await convert((await built(name)).path, { to, output, ...options }) };
}

describe("gives TensorFlow's answers", () => {
  test.each(
    [
      ["numeric_tables", "onnx savedmodel tflite"],
      ["session_tables", "onnx savedmodel tflite"],
      ["string_tables", "onnx savedmodel"],
      ["buckets", "onnx savedmodel tflite"],
      ["integer_hashes", "onnx savedmodel"],
      ["numeric_columns", "onnx savedmodel tflite"],
      ["hashed_columns", "onnx savedmodel"],
      ["sparse_inputs", "onnx savedmodel"],
      ["keras2_layers", "onnx savedmodel"],
      ["keras3_layers", "onnx"],
      ["string_hashes", "savedmodel"],
    ].flatMap(([name, targets]) => targets.split(" ").map((to) => [name, to])),
  )("%s in %s", async (name, to) => {
    await matches(name, to as TargetName);
  });

  test.each([
    ["integer_hashes", 11],
    ["integer_hashes", 17],
    ["hashed_columns", 13],
    ["keras2_layers", 13],
    ["hashed_columns", 21],
  ])("%s at opset %i", async (name, opset) => {
    await matches(name, "onnx", { opset });
  });
});

test("feature columns leave no op whose size depends on the data", async () => {
  const { ops } = await matches("ranking", "onnx", {}, 4);
  expect(Object.keys(ops).filter((op) => ["NonZero", "Unique", "TopK", "GatherND"].includes(op))).toEqual([]);
});

test.each(["ranking", "weighted_and_sharded"])("%s: three times the features take hardly more nodes", async (name) => {
  const total = ({ ops }) => Object.values<number>(ops).reduce((sum, count) => sum + count);
  const [few, many] = [await matches(name, "onnx", {}, 4), await matches(name, "onnx", {}, 12)];
  expect(total(many)).toBeLessThan(1.1 * total(few));
  await matches(name, "savedmodel", {}, 4);
});

test("hashes of different shapes share one copy of the arithmetic", async () => {
  const [one, two] = [await matches("session_tables", "onnx"), await matches("hashed_widths", "onnx")];
  expect(two.ops.BitwiseXor).toBe(one.ops.BitwiseXor);
});

test("parsed features become the inputs, and the summary says so", async () => {
  const { inputs, summary } = await matches("examples", "onnx");
  expect(inputs.toSorted()).toEqual(["id", "weight", "word", "x"]);
  expect(summary.notes.join(" ")).toMatch(/tf\.Example.*padded/);
});

describe("hashes of strings", () => {
  test.each(["string_hashes", "string_cross"])("%s needs --contrib-ops, and is right with it", async (name) => {
    await expect(converted(name, "onnx")).rejects.toThrow(/(StringToHashBucketFast|SparseCross).*--contrib-ops/);
    await matches(name, "onnx", { contribOps: true });
  });

  test("are refused by name for TFLite", async () => {
    await expect(converted("string_hashes", "tflite")).rejects.toThrow(/StringToHashBucketFast/);
  });
});

test("a signature that changes a table is refused", async () => {
  await expect(converted("inserting", "onnx")).rejects.toThrow(/LookupTableInsertV2.*changes a table/);
});

describe("custom ops", () => {
  const customOps = ["StringUpper:my.ops", "StringToHashBucketFast", "Bucketize", "Absent"];

  test("pass with their attributes where there is no standard form", async () => {
    const { output, summary } = await converted("custom_ops", "onnx", { customOps });
    expect(await python("feature_models.custom_nodes", output)).toEqual({
      StringUpper: { domain: "my.ops", encoding: "b''" },
      StringToHashBucketFast: { domain: "ai.onnx.converters.tensorflow", num_buckets: "9" },
    });
    expect(summary.notes).toContain("These custom ops were not needed: Bucketize, Absent.");
  });

  test("pass always when forced", async () => {
    const { output } = await converted("custom_ops", "onnx", { customOps, forceCustomOps: true });
    expect((await python("feature_models.custom_nodes", output)).Bucketize).toMatchObject({ boundaries: "[0.5, 2.0]" });
  });
});
