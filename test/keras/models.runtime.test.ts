import { readFileSync } from "node:fs";
import { unzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { memoryFolder } from "../../src/formats/folder.js";
import { readKeras } from "../../src/formats/keras/read/index.js";
import { InvalidModelError, UnsupportedError } from "../../src/graph/errors.js";
import { Tensor } from "../../src/graph/tensor.js";
import { printGraph } from "../../src/ops/printer.js";
import { scratch } from "../harness/files.js";
import { interpretModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";
import { expectOutputs } from "../harness/tensors.js";
import { expectAnswers, readBytes, readFile } from "./reading.js";

const save = (name, version, extensions = ["keras", "h5"]) =>
  python("keras_cases.saving.save_model", name, version, extensions, scratch());
const saveOnly = (name, version, file) => python("keras_cases.saving.save_only", name, version, file, scratch());
const failure = (path, options?) => readFile(path, options).catch((error) => error);

describe.each([2, 3])("Keras %i", (version) => {
  test.each(["sequential", "trained"])("reads a %s model", async (name) => {
    await expectAnswers(await save(name, version));
  });

  test("orders dicts by their keys, and names inputs and outputs after their layers", async () => {
    const model = await expectAnswers(await save("dicts", version));
    expect([model.inputs, model.outputs]).toEqual([
      ["first", "second"],
      ["right", "left"],
    ]);
    expect(model.notes.join()).toContain('"x" is right');
  });

  test("gives each state an input and an output, which carry it from call to call", async () => {
    const { paths, feeds, expected } = await save("stateful", version);
    for (const path of paths) {
      const model = await readFile(path);
      expect(model.states).toEqual(["memory_h", "memory_c", "both_forward_h", "both_backward_h", "y_h"]);
      const zeros = (i) => Tensor.generate("float32", model.graph.inputs[i + 1].shape, () => 0);
      let state = Object.fromEntries(model.states.map((name, i) => [name, zeros(i)]));
      for (const [call, feed] of feeds.entries()) {
        const outputs = interpretModel(model, { ...feed, ...state });
        expectOutputs([{ y: outputs.y }], [expected[call]]);
        state = Object.fromEntries(model.states.map((name) => [name, outputs[`${name}_next`]]));
      }
    }
  });

  // Keras rounds each layer's result to 16 bits, of which bfloat16 keeps 8. We compute in float32.
  test.each(["mixed_precision", "other_precisions"])("keeps the interface of a model in %s", async (name) => {
    const saved = await save(name, version, ["keras"]);
    await expectAnswers(saved, 2 ** -7);
    await expectSameAnswers(saved.paths[0], "onnx", saved.feeds, { expected: saved.expected, tolerance: 2 ** -7 });
  });

  test.each(["model.h5", "model.keras"])("names every layer of %s that is code, and the way out", async (file) => {
    const path = await saveOnly("with_code", version, file);
    const error = await failure(path);
    expect(error).toBeInstanceOf(UnsupportedError);
    expect(error.blockers.map(({ op, node }) => `${op} ${node}`)).toEqual(["Lambda plus_one", "Twice inner/twice"]);
    expect(error.message).toContain(version === 3 ? 'model.export("saved_model")' : "tf.saved_model.save(model");
    expect((await readFile(path, { outputs: ["hidden"] })).outputs).toEqual(["hidden"]);
  });

  test("refuses a subclassed model", async () => {
    expect((await failure(await saveOnly("subclassed", version, "model.keras"))).message).toMatch(
      /Network.*subclassed/,
    );
  });

  test("tells weights from a model", async () => {
    const error = await failure(await saveOnly("dicts", version, "model.weights.h5"));
    expect(error).toBeInstanceOf(InvalidModelError);
    expect(error.message).toContain("holds only weights");
  });
});

test("CuDNNLSTM and CuDNNGRU match their CPU twins", async () => {
  await expectAnswers(await python("keras_cases.saving.save_cudnn", scratch()));
});

test("reads the operation layers of TensorFlow 2.3 and earlier", async () => {
  await expectAnswers(await save("graph_nodes", 2, ["h5"]));
});

test("reads the older layout of standalone Keras", async () => {
  const saved = await save("sequential", 2, ["h5"]);
  await python("keras_cases.containers.as_standalone_keras", saved.paths[0]);
  await expectAnswers(saved);
});

test("refuses dropout that stays on outside training", async () => {
  expect((await failure(await saveOnly("random_outputs", 2, "model.h5"))).message).toMatch(/sampling.*training=True/);
});

test.each([
  ['"units": 2', '"units": 2, "new_option": 1', /left.*new_option is not supported/],
  ['"units": 2', '"units": 5', /left.*"kernel" is \[5, 2\], not \[5, 5\]/],
  ['"use_bias": true', '"use_bias": false', /should have 1 weights, but the file holds 2/],
  ['"activation": "linear"', '"activation": "mine"', /activation \(mine\) is custom code/],
  ['[["first", 0, 0, {}]', '[["left", 0, 0, {}]', /depends on itself/],
])("does not pass over %s becoming %s", async (old, edited, message) => {
  const path = await saveOnly("dicts", 2, "model.h5");
  await python("keras_cases.containers.edit_config", path, old, edited);
  expect((await failure(path)).message).toMatch(message);
});

test("fixes dimensions, and reads an archive that was compressed or unpacked", async () => {
  const path = await saveOnly("small", 3, "model.keras");
  const options = { dims: { batch: 1, ids_1: 7 } };
  const model = await readFile(path, options);
  expect(model.graph.inputs[0].shape).toEqual([1, 7]);
  const files = unzipSync(readFileSync(path));
  const unpacked = await readKeras({ folder: memoryFolder(Object.entries(files)), file: "config.json" }, options);
  for (const other of [unpacked, await readBytes(zipSync(files), options)]) {
    expect(printGraph(other.graph)).toBe(printGraph(model.graph));
  }
});
