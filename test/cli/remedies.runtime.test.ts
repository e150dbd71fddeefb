/** What an error advises has to work when it is followed. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { convert } from "../../src/index.js";
import { writeText } from "../formats/onnx/read/text.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";
import { example, tensorferry } from "./command.js";

const saved = (name) => python("odd_files.saved_function", name, scratch());
const onnx = (inputs, nodes, rest = {}) => writeText({ inputs, nodes, ...rest });
const failure = (path, output, options = {}) =>
  convert(path, { output: join(scratch(), output), ...options }).catch((error) => error);

const DETECTOR = [
  "float[N, 6, 4] boxes, float[N, 1, 6] logits",
  "scores = Sigmoid(logits)\ny = NonMaxSuppression(boxes, scores, most)",
  { constants: "int64 most = {3}" },
] as const;

/** The model, the arguments that fail, and what of the message to put on the command line. */
const CASES = {
  "sizes for Circle": [() => example, "m.circle", /--dim \S+/g],
  "sizes for a device": [() => example, "m.tflite --device micro", /--dim \S+/g],
  "a length to write out": [() => example, "m.tflite --unroll", /--dim \S+/g],
  "a size whose name the shell would take apart": [
    () => python("odd_files.with_odd_dimension", example, join(scratch(), "m.onnx")),
    "m.tflite --device gpu",
    /--dim ('.*?'|\S+)/g,
  ],
  "a rank": [() => saved("any_rank"), "m.onnx", /--shape x=SIZE\S+/g],
  "a scalar": [() => saved("any_rank"), "m.onnx", /--shape x=(?= )/g],
  "a custom op": [() => saved("unknown_op"), "m.onnx", /--custom-ops \S+/g],
  "the extensions' ops": [() => saved("unknown_and_text"), "m.onnx --custom-ops BesselI0", /--contrib-ops/g],
  "an opset for comparing text": [() => onnx("string[2] x, string[2] z", "y = Equal(x, z)"), "m.onnx", /--opset \d+/g],
  "an opset for joining text": [
    () => onnx("string[2] x", "y = StringConcat(x, x)"),
    "m.onnx --opset 13",
    /--opset \d+/g,
  ],
  "an opset for random numbers": [
    () => onnx("float[2] x", "y = RandomNormalLike(x)"),
    "m.onnx --opset 22",
    /--opset \d+/g,
  ],
  "the end of a detector": [() => onnx(...DETECTOR), "m.tflite --device gpu --dim N=1", /--outputs \S+/g],
  "a target": [() => example, "m.bin", /--to(?= with one of )|(?<=one of )onnx/g],
};

test.each(Object.entries(CASES))("%s", async (_, [model, flags, advice]) => {
  const command = ["convert", await model(), "-o", ...flags.split(" ")];
  const refused = tensorferry(command, { cwd: scratch() });
  expect(refused.status).not.toBe(0);
  const words = refused.stderr.match(advice).flatMap((text) => /^(--\S+) '?(.*?)'?$/.exec(text)?.slice(1) ?? text);
  const followed = tensorferry([...command, ...words.map((word) => word.replace(/\b(N|SIZE)(?=,|$)/g, "2"))], {
    cwd: scratch(),
  });
  expect(followed.stderr).toBe("");
  expect(followed.status).toBe(0);
});

test("a JAX export is named, and converts by way of TensorFlow's converter", async () => {
  const folder = scratch();
  const [{ inputs, outputs }] = await python("odd_files.stablehlo", folder);
  const { message } = await failure(folder, "m.onnx");
  expect(message).toMatch(/StableHLO, as JAX exports.*TFLiteConverter\.from_saved_model/);
  expect(message).not.toContain("--custom-ops");
  const path = join(scratch(), "m.tflite");
  await python("odd_files.through_tflite", folder, path);
  await expectSameAnswers(path, "onnx", [inputs], { expected: [outputs] });
});

test("a call of Python is not sent to --custom-ops", async () => {
  const { message } = await failure(await saved("python"), "m.onnx");
  expect(message).toContain("calls Python code");
  expect(message).not.toContain("--custom-ops");
});

describe("one error", () => {
  test("lists what the reader and the target lack", async () => {
    const { blockers } = await failure(await saved("unknown_and_text"), "m.tflite");
    expect(blockers.map(({ op }) => op)).toEqual(["BesselI0", "hash_bucket"]);
    const path = await onnx("string[2] x, float[2] z", "y0 = StringConcat(x, x)\ny1 = local.Mystery(z)");
    expect((await failure(path, "m.tflite")).blockers.map(({ op }) => op)).toEqual(["local.Mystery", "string_concat"]);
  });

  test("asks for no sizes while something else is in the way", async () => {
    const { message } = await failure(await onnx(...DETECTOR), "m.tflite", { device: "gpu" });
    expect(message).toContain("--outputs");
    expect(message).not.toContain("--dim");
  });

  test("names the dimensions, where only they are", async () => {
    const { blockers } = await failure(example, "m.circle");
    expect(blockers.flatMap(({ dims }) => dims).sort()).toEqual(["batch", "time"]);
  });
});
