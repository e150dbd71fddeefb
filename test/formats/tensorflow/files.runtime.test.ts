import { cpSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { convert, InvalidModelError, UnsupportedError, UsageError } from "../../../src/index.js";
import { scratch } from "../../harness/files.js";
import { type Built, expectSamples, lazily } from "./samples.js";

const sharded = lazily("tf_programs.sharded");
const choices = lazily("tf_programs.choices");

async function failure(path: string, options: object = {}) {
  return convert(path, { output: join(scratch(), "model.onnx"), ...options }).then(
    () => expect.unreachable("the model was converted"),
    (error) => error,
  );
}

describe("weights", () => {
  test("TF2 variables that are cut up over several shards", async () => {
    const model = await sharded();
    expect(readdirSync(join(model.path, "variables")).length).toBeGreaterThan(3);
    await expectSamples(model, "onnx");
  });

  test("Keras 3 variables that the restore op leaves out", async () => {
    await expectSamples(await lazily("tf_recurrent.held_by_module")(), "onnx");
  });

  test("TF1 partitioned variables", async () => {
    const model = await lazily("tf_programs.partitioned")();
    await expectSamples(model, "onnx");
    await expectSamples(model, "onnx", "model.meta", { outputs: ["y"] });
  });

  test("constants of every dtype, packed and listed", async () => {
    await expectSamples(await lazily("tf_programs.constants")(), "onnx");
  });
});

describe("choosing what to convert", () => {
  /** The model, with samples that have only these inputs and outputs. Each is given as [new name, old name]. */
  function narrowed({ path, samples: [{ inputs, outputs }] }: Built, input: string[], output: string[]): Built {
    const all = { ...inputs, ...outputs };
    return {
      path,
      samples: [{ inputs: { [input[0]]: all[input.at(-1)] }, outputs: { [output[0]]: all[output.at(-1)] } }],
    };
  }

  test("--tag and --signature", async () => {
    await expectSamples(narrowed(await choices(), ["x"], ["negated"]), "onnx", "", {
      tag: "gpu,serve",
      signature: "negated",
    });
  });

  test("only what --outputs needs has to be supported", async () => {
    await expectSamples(narrowed(await choices(), ["x"], ["y"]), "onnx", "", { tag: "train", outputs: ["y"] });
  });

  test("--inputs cuts the graph at any tensor", async () => {
    const options = { tag: "train", inputs: ["hidden:0"], outputs: ["y:0"], shapes: { "hidden:0": [-1, 3] } };
    await expectSamples(narrowed(await choices(), ["hidden:0", "hidden"], ["y:0", "y"]), "onnx", "", options);
  });

  test.each([
    [{}, /several meta graphs.*"train", "gpu,serve"/],
    [{ tag: "serve" }, /No meta graph has the tags "serve".*"train", "gpu,serve"/],
    [{ tag: "serve,gpu" }, /several signatures.*"negated", "y"/],
    [{ tag: "train", signature: "other" }, /no signature "other".*"only"/],
    [{ tag: "train", outputs: ["z"] }, /--outputs z: .*"negated", "noise", "roots", "y"/],
  ])("%j lists the choices", async (options, message) => {
    const error = await failure((await choices()).path, options);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });

  test("one error lists every blocker", async () => {
    const error = await failure((await choices()).path, { tag: "train" });
    expect(error).toBeInstanceOf(UnsupportedError);
    expect(error.blockers.map(({ op, node }) => `${op} ${node}`).sort()).toEqual([
      "MatrixSquareRoot roots",
      "Timestamp clock",
    ]);
  });
});

describe("damaged folders", () => {
  const flip = (position: number) => (file: string) => {
    const bytes = readFileSync(file);
    bytes[position] ^= 1;
    writeFileSync(file, bytes);
  };
  const cut = (file: string) => truncateSync(file, 50);

  test.each([
    ["saved_model.pb", /saved_model\.pb/, rmSync],
    ["saved_model.pb", /saved_model\.pb is cut off/, cut],
    ["variables.index", /variables\.index is missing/, rmSync],
    ["variables.index", /variables\.index is damaged: a block fails its checksum/, flip(20)],
    ["variables.index", /variables\.index is damaged/, cut],
    ["data-00001", /variables\.data-00001-of-\d+", which is missing/, rmSync],
    ["data-00001", /variables\.data-00001-of-\d+ is damaged: "weights.*" fails its checksum/, flip(7)],
    ["data-00001", /variables\.data-00001-of-\d+" is cut off/, cut],
  ])("%s: %s", async (name, message, damage) => {
    const copy = join(scratch(), "saved_model");
    cpSync((await sharded()).path, copy, { recursive: true });
    damage(
      join(
        copy,
        readdirSync(copy, { recursive: true })
          .map(String)
          .find((file) => file.includes(name)),
      ),
    );
    const error = await failure(copy);
    expect(error).toBeInstanceOf(InvalidModelError);
    expect(error.message).toMatch(message);
  });
});
