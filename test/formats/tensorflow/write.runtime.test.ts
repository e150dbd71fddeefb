import { statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { savedModelTarget } from "../../../src/formats/tensorflow/write/index.js";
import { scratch, writeModel } from "../../harness/files.js";
import { buildModel, interpretModel, randomFeed } from "../../harness/models.js";
import { python } from "../../harness/python.js";
import { expectClose, expectOutputs } from "../../harness/tensors.js";
import { weights } from "../../ops/case.js";
import { expectInterpreterAnswers, lstm } from "../written.js";

const write = (model) => writeModel(model, savedModelTarget, "saved_model");

describe("a recurrent model with names that are no identifiers", () => {
  const model = buildModel(
    { "x:0": "float32[time, batch, 8]", "1st gain": "float32[32]", Bias: "float32[32]" },
    (b, inputs) => {
      const [[forward, last], [backward]] = [false, true].map((reverse) => lstm(b, inputs["x:0"], { reverse }));
      // A sum of three has a fence in it.
      const y = b.add(b.add(b.mul(forward, inputs["1st gain"]), backward), inputs.Bias);
      return { "y/größe": y, "Last.state": last, again: y, Bias: inputs.Bias };
    },
  );
  const feeds = [randomFeed(model), randomFeed(model, { time: 5, batch: 1 }, 2)];
  const expected = feeds.map((feed) => interpretModel(model, feed));
  let path: string;
  beforeAll(async () => {
    path = await write(model);
  });

  test("runs through its signature, even once the loaded object is gone", async () => {
    expectOutputs([await python("written_files.call_signature_alone", path, feeds[0])], [expected[0]]);
  });

  test("runs as a callable, in the source's order", async () => {
    const results = await python(
      "written_files.call",
      path,
      model.inputs.map((name) => feeds[0][name]),
    );
    for (const [i, name] of model.outputs.entries()) expectClose(results[i], expected[0][name], name);
  });

  test("runs in a session", async () => {
    expectOutputs([await python("written_files.run_in_session", path, feeds[0])], [expected[0]]);
  });

  test("shows in saved_model_cli", async () => {
    const text = await python("written_files.show", path);
    expect(text).toMatch(/inputs\['x:0'\] tensor_info:\s+dtype: DT_FLOAT\s+shape: \(-1, -1, 8\)/);
    expect(text).toMatch(/outputs\['Last.state'\][\s\S]+Function Name: '__call__'/);
  });

  test("can be saved again", async () => {
    const again = join(scratch(), "saved_model");
    await python("written_files.save_again", path, again);
    await expectInterpreterAnswers(again, model, feeds);
  });

  test("passes TensorFlow's TFLite converter with builtin ops, at any length and batch size", async () => {
    expectOutputs(await python("written_files.run_through_tflite", path, feeds), expected);
  });
});

test("a model with one output and no weights is a callable that gives a tensor", async () => {
  const model = buildModel({ lambda: "float32[2]" }, (b, { lambda }) => ({ y: b.exp(lambda) }));
  const [path, feed] = [await write(model), randomFeed(model)];
  const { y } = interpretModel(model, feed);
  expectClose(await python("written_files.call", path, [feed.lambda]), y);
  expectOutputs([await python("written_files.call_signature_alone", path, feed)], [{ y }]);
  expectOutputs([await python("written_files.run_in_session", path, feed)], [{ y }]);
});

test("keeps weights out of the graph, and stores those that several regions read once", async () => {
  const model = buildModel({ x: "float32[batch, 256]", c: "bool[]" }, (b, { x, c }) => {
    const w = weights(b, [256, 256]);
    return {
      y: b.if(
        c,
        () => [b.matmul(b.tanh(b.matmul(x, w)), w)],
        () => [b.matmul(b.neg(x), w)],
      )[0],
    };
  });
  const path = await write(model);
  await expectInterpreterAnswers(
    path,
    model,
    [1, 2, 3, 4].map((seed) => randomFeed(model, {}, seed)),
  );
  expect(statSync(join(path, "saved_model.pb")).size).toBeLessThan(10_000);
  expect(statSync(join(path, "variables/variables.data-00000-of-00001")).size).toBeLessThan(4 * 256 * 256 + 1000);
});

describe("inputs whose names Python cannot take as they are", () => {
  const names = [
    "self",
    "x.1",
    "x_1",
    "lambda",
    "lambda_",
    "x²",
    "__proto__",
    "constructor",
    "_",
    "模型",
    "a b",
    "a\nb",
  ];
  const model = buildModel(Object.fromEntries(names.map((name) => [name, "float32[n]"])), (b, inputs) =>
    Object.fromEntries(names.map((name, i) => [name, b.mul(inputs[name], i + 2)])),
  );
  const feed = randomFeed(model);
  const expected = interpretModel(model, feed);
  const keywords = new Map([
    ["self", "self_"],
    ["x.1", "x_1__2"],
    ["a\nb", "a_b__2"],
  ]);
  let path: string;
  beforeAll(async () => {
    path = await write(model);
  });

  test("keep their names in the signature", async () => {
    expectOutputs([await python("written_files.run_in_session", path, feed)], [expected]);
  });

  test("are passed by those names, or by the keywords that the notes give", async () => {
    const { notes } = await savedModelTarget.write(model, "saved_model", {});
    expect(notes).toEqual(
      Array.from(keywords, ([name, keyword]) => expect.stringContaining(`"${name}" as ${keyword}.`)),
    );
    const byKeyword = Object.fromEntries(names.map((name) => [keywords.get(name) ?? name, feed[name]]));
    expectOutputs([await python("written_files.call_signature_alone", path, byKeyword)], [expected]);
  });

  test("are passed in order", async () => {
    const results = await python("written_files.call", path, Object.values(feed));
    for (const [i, name] of names.entries()) expectClose(results[i], expected[name], name);
  });
});
