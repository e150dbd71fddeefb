import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs, type Feed } from "../harness/tensors.js";
import { tensorferry } from "./command.js";
import { smallModel } from "./small-models.js";

const wave = (...shape: number[]) => Tensor.generate("float32", shape, (i) => Math.sin(i * i));
const toNchw = (x: Tensor): Promise<Tensor> => python("numpy.transpose", x, [0, 3, 1, 2]);
const answers = async (model: string, feed: Feed) =>
  (await runFile(await smallModel(model), [feed], { source: true })).results[0];

/** Runs a command line among the small models, where OUT is a scratch folder. */
async function command(line: string, out = scratch()) {
  const result = tensorferry(
    line.split(" ").map((word) => word.replace("OUT", out)),
    { cwd: await smallModel() },
  );
  return { ...result, path: (name: string) => join(out, name) };
}

async function converted(line: string, name: string, feed: Feed) {
  const { stdout, stderr, path } = await command(line);
  expect(stderr).toBe("");
  return { stdout, ...(await runFile(path(name), [feed])) };
}

describe("tf2onnx", () => {
  test("a recommender needs none of the custom ops that its command line names", async () => {
    const feed = {
      item: Tensor.of("int64", [3, 1], [7n, 2n ** 40n, 5n]),
      price: Tensor.of("float32", [3, 1], [25.5, 25.4, 1000]),
      user: Tensor.of("int64", [3, 1], [1n, -(2n ** 62n), 123456789n]),
    };
    const { results, ops } = await converted(
      "tf2onnx --saved-model ranker --output OUT/m.onnx --signature_def serving_default --tag serve --custom-ops Bucketize,AsString,StringToHashBucketFast --opset 12",
      "m.onnx",
      feed,
    );
    expect(Object.keys(ops).filter((op) => /Bucket|String/.test(op))).toEqual([]);
    expectOutputs(results, [await answers("ranker", feed)], "tf2onnx");
  });

  test.each(["--saved-model image", "--keras image.h5"])(
    "%s with its names, order and layout changed",
    async (source) => {
      const image = wave(2, 6, 5, 3);
      const { features, total } = await answers("image", { image });
      const flags =
        "--inputs image:0[2,6,5,3] --outputs Identity_1:0,Identity:0 --inputs-as-nchw image:0 --outputs-as-nchw Identity:0";
      const line = `tf2onnx ${source} ${flags} --rename-outputs sum --opset 11 --output OUT/m.onnx`;
      const { results, outputs } = await converted(line, "m.onnx", { "image:0": await toNchw(image) });
      expect(outputs).toEqual(["sum", "Identity:0"]);
      expectOutputs(results, [{ sum: total, "Identity:0": await toNchw(features) }], source);
    },
  );

  test.each([
    ["--graphdef frozen.pb --inputs x:0[1,-1,4,3],scale:0 --use_default scale", {}, 2],
    [
      "--checkpoint session.ckpt.meta --inputs x:0,scale:0 --ignore_default scale",
      { "scale:0": Tensor.scalar("float32", 3) },
      3,
    ],
  ])("%s", async (flags, more, scale) => {
    const x = wave(1, 5, 4, 3);
    const { results } = await converted(`tf2onnx ${flags} --outputs y:0 --output OUT/m.onnx`, "m.onnx", {
      "x:0": x,
      ...more,
    });
    expectOutputs(results, [{ "y:0": await python("small_models.session_answer", x, scale) }], flags);
  });

  test("--dequantize gives a float model", async () => {
    const image = Tensor.generate("float32", [1, 6, 5, 3], (i) => Math.sin(i * i) / 2);
    const { results, ops } = await converted(
      "tf2onnx --tflite image-int8.tflite --dequantize --output OUT/m.onnx",
      "m.onnx",
      { image },
    );
    expect(Object.keys(ops).filter((op) => /quantize/i.test(op))).toEqual([]);
    expectOutputs(results, [await answers("image", { image })], "dequantized", 0.05);
  });

  test("--large_model writes a zip, and a flag that cannot matter gets a note", async () => {
    const { stdout, path } = await command(
      "tf2onnx --tflite image.tflite --large_model --debug -vv --output OUT/m.zip",
    );
    expect(stdout).toMatch(/--verbose has no effect.*\n.*--debug has no effect/);
    writeFileSync(path("m.onnx"), unzipSync(readFileSync(path("m.zip")))["__MODEL_PROTO.onnx"]);
    const feed = { image: wave(1, 6, 5, 3) };
    expectOutputs((await runFile(path("m.onnx"), [feed])).results, [await answers("image", feed)], "unzipped");
  });

  test.each([
    ["--saved-model image --target nhwc", "--target is not supported"],
    ["--graphdef frozen.pb", "need --inputs and --outputs"],
    ["--saved-model image --outputs-as-nchw total", "needs rank 4"],
  ])("refuses %s", async (flags, message) => {
    expect(await command(`tf2onnx ${flags} --output OUT/m.onnx`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

test("onnx-tf finds external data in another folder", async () => {
  const out = scratch();
  copyFileSync(await smallModel("tagger.onnx"), join(out, "m.onnx"));
  const { stdout, path } = await command("onnx-tf convert -i OUT/m.onnx -e . -o OUT/saved_model --device CPU", out);
  expect(stdout).toContain("--device has no effect");
  const feed = { ids: Tensor.of("int64", [3, 2], [1, 299, 4, 0, 7, 7]), lengths: Tensor.of("int32", [2], [3, 2]) };
  expectOutputs((await runFile(path("saved_model"), [feed])).results, [await answers("tagger.onnx", feed)], "onnx-tf");
});

test("one-import-onnx takes its configuration file, and the command line wins", async () => {
  const out = scratch();
  await command("convert lstm.onnx -o OUT/m.onnx --dim batch=3", out);
  const keys = [
    `input_path=${out}/m.onnx`,
    "output_path=/unused",
    "dynamic_batch_to_single_batch=True",
    "unroll_lstm = True",
    "keep_io_order=False",
  ];
  writeFileSync(
    join(out, "m.cfg"),
    ["\ufeff[onecc]", "one-import-onnx=True", "[one-import-onnx]", ...keys].join("\r\n"),
  );
  const { stdout, stderr, path } = await command("one-import-onnx -C OUT/m.cfg -o OUT/m.circle", out);
  expect(stdout + stderr).toMatch(/^Converted(?!.*keep_io_order)/s);
  const feed = { features: wave(1, 3, 8) };
  const { results, ops } = await runFile(path("m.circle"), [feed]);
  expect(ops.WHILE).toBeUndefined();
  expectOutputs(results, [await answers("lstm.onnx", feed)], "one-import-onnx");
});
