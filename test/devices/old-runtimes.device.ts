/** Files made with no flag, in runtimes of 2023. Such a runtime runs a file rightly, or turns it down as it loads. */
import { expect, test } from "vitest";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { tfliteTarget as target } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { REFUSED } from "../formats/tflite/profiles.js";
import { writeModel } from "../harness/files.js";
import { buildModel, interpretModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";
import { failures, modelOf } from "../ops/replay.js";
import { FAMILIES } from "../ops/suite.js";

const setting = { format: "tflite", target, dynamic: false, runner: "old_runtimes.run" } as const;

/** Its Python binding cannot hand out a tensor without elements, and its kernels saturate. */
const LEFT_OUT =
  /nothing|no steps|of 0 rows|^(shape|range of a size|split|slice|reduce_any|reduce_all)$|functions of infinity/;

test.each(Object.entries(FAMILIES))("%s in tflite-runtime 2.14", async (_, cases) => {
  const runnable = [];
  for (const item of cases.filter(({ name }) => !REFUSED.tflite.test(name) && !LEFT_OUT.test(name))) {
    const { model, feeds } = modelOf([item], setting);
    const path = await writeModel(model, target, "model.tflite");
    const [major, minor] = await python("old_runtimes.stated_release", path);
    if (major < 2 || minor <= 14) runnable.push(item);
    else
      await expect(python("old_runtimes.run", path, feeds), item.name).rejects.toThrow(
        /newer TFLite|Registration failed|not supported by/,
      );
  }
  const problems = await failures(runnable, setting);
  expect(problems.length, `\n${problems.join("\n")}\n`).toBe(0);
});

test.each([13, 18])("hashed features in ONNX Runtime 1.16, at opset %i", async (opset) => {
  const model = buildModel({ id: "int64[n]" }, (b, { id }) => ({
    bucket: b.op("hash_bucket", [b.scalar(1000), id]),
    salted: b.op("keyed_hash_bucket", [b.scalar(1000), id], { key: [1n, 2n] }),
    crossed: b.op("hash_cross", [b.scalar(1000), id, b.neg(id)], { seed: 7n }),
  }));
  const ids = [0n, 9n, 10n, -10n, 123456789012n, 2n ** 63n - 1n, -(2n ** 63n)];
  const feed = { id: Tensor.of("int64", [ids.length], ids) };
  const { results } = await runFile(await writeModel(model, onnxTarget, "model.onnx", { opset }), [feed], setting);
  expectOutputs(results, [interpretModel(model, feed)]);
});
