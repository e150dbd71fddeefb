/** Names that mean something to JavaScript or Python, and sizes past what a format holds, on every target. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { convert, UnsupportedError, UsageError } from "../../src/index.js";
import { FILE_NAMES, scratch, writeModel } from "../harness/files.js";
import { buildModel, interpretModel, randomFeed } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";
import { example, tensorferry } from "./command.js";

const inputs = [
  ["__proto__", "float32[constructor]"],
  ["lambda", "float32[__proto__]"],
  ["a=b c", "float32[class]"],
];
const outputs = ["constructor", "toString", "self"];
const model = buildModel(Object.fromEntries(inputs), (b, given) =>
  Object.fromEntries(inputs.map(([name], i) => [outputs[i], b.mul(given[name], i + 2)])),
);
const feed = randomFeed(model, Object.fromEntries(["constructor", "__proto__", "class"].map((name) => [name, 2])));

let source: string;
beforeAll(async () => {
  source = await writeModel(model, onnxTarget, "odd.onnx");
});

describe.each(Object.entries(FILE_NAMES))("to %s", (_, name) => {
  test("odd names of inputs, outputs and dimensions are kept", async () => {
    const path = join(scratch(), name);
    const sizes = ["--dim", "__proto__=2", "--shape", "__proto__=2", "--shape", "a=b c=2"];
    const { stdout, stderr } = tensorferry(["convert", source, "-o", path, ...sizes, "--verify", "--json"]);
    expect(stderr).toBe("");
    expect(JSON.parse(stdout).inputs).toEqual(inputs.map(([input]) => ({ name: input, dtype: "float32", shape: [2] })));
    expectOutputs((await runFile(path, [feed])).results, [interpretModel(model, feed)]);
  });

  test("an input of more elements than can be counted is refused", async () => {
    const output = join(scratch(), name);
    const dims = { time: 99_999_999_999, batch: 99_999_999_999 };
    await expect(convert(example, { output, dims })).rejects.toThrow(UsageError);
    expect(existsSync(output)).toBe(false);
  });

  test("a slice of an axis past 32 bits is refused", async () => {
    const sliced = buildModel({ x: "float32[n]" }, (b, { x }) => ({ y: b.slice(x, 0, 1) }));
    const path = await writeModel(sliced, onnxTarget, "sliced.onnx");
    const output = join(scratch(), name);
    for (const sizes of [{ dims: { n: 99_999_999_999 } }, { shapes: { x: [2 ** 32 + 5] } }]) {
      const failure = await convert(path, { output, ...sizes }).catch((error) => error);
      expect(failure).toBeInstanceOf(UnsupportedError);
      expect(failure.message).toContain("2147483647");
    }
    expect(existsSync(output)).toBe(false);
  });
});

test("a loop of more steps than TensorFlow counts is refused", async () => {
  const options = { output: join(scratch(), "saved_model"), dims: { time: 2 ** 32 + 3 } };
  await expect(convert(example, options)).rejects.toThrow("the size 4294967299 is past");
});
