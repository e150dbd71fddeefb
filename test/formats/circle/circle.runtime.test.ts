/** Converts ONNX models to Circle, runs them in `onert` against ONNX Runtime, and parses them with `circle-schema`. */
import { describe, expect, it } from "vitest";
import { UnsupportedError } from "../../../src/graph/errors.js";
import { convert } from "../../../src/index.js";
import { scratch } from "../../harness/files.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers } from "../../harness/runtimes.js";
import { feedsFor, type TextCase, writeText } from "../onnx/read/text.js";

/** The builtins that luci's `GraphBuilderRegistry` imports and `onert` runs, of those that these models need. */
const IN_BOTH = `ADD SUB MUL DIV LESS LESS_EQUAL LOGICAL_AND CAST LOGISTIC TANH SOFTMAX FULLY_CONNECTED CONV_2D
  DEPTHWISE_CONV_2D MAX_POOL_2D MEAN PAD RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE SLICE SPLIT CONCATENATION GATHER WHILE`;
/** The operands that luci's shape inference reads. */
const CONSTANT = { RESHAPE: [1], EXPAND_DIMS: [1], TRANSPOSE: [1], SLICE: [1, 2], SPLIT: [0], PAD: [1], MEAN: [1] };

async function expectImportable(path: string, names: string[]): Promise<void> {
  const { graphs, ...header } = await python("flatbuffer_schemas.describe_circle", path);
  expect(header).toEqual({ identifier: "CIR0", version: 0, signature: ["serving_default", ...names] });
  for (const { tensors, operators } of graphs) {
    expect(new Set([...tensors, ""]).size).toBe(tensors.length + 1);
    for (const { name, constant } of operators) {
      expect(IN_BOTH.split(/\s+/)).toContain(name);
      for (const operand of CONSTANT[name] ?? []) expect(constant[operand], name).toBe(true);
    }
  }
}

function layer(op: string, gates: number, direction: string, attributes = ""): TextCase {
  const [count, rows] = [direction === "bidirectional" ? 2 : 1, 6 * gates];
  return {
    inputs: `float[T, N, 4] x, float[${count}, ${rows}, 4] w, float[${count}, ${rows}, 6] wr, float[${count}, ${2 * rows}] wb`,
    nodes: `y, y_h = ${op} <hidden_size = 6, direction = "${direction}"${attributes}> (x, w, wr, wb)`,
  };
}

const LAYERS = {
  LSTM: layer("LSTM", 4, "forward"),
  "bidirectional LSTM": layer("LSTM", 4, "bidirectional"),
  GRU: layer("GRU", 3, "forward", ", linear_before_reset = 1"),
  "reversed RNN": layer("RNN", 1, "reverse"),
};

describe.each(Object.entries(LAYERS))("a %s", (_, model) => {
  it.each([
    ["looped", { T: 7, N: 2 }, false],
    ["looped in blocks", { T: 300, N: 1 }, false],
    ["unrolled", { T: 7, N: 2 }, true],
  ])("%s", async (_, dims, unroll) => {
    const feeds = feedsFor({ ...model, sizes: [dims, dims] });
    const { ops, path } = await expectSameAnswers(await writeText(model), "circle", feeds, {
      options: { dims, unroll },
    });
    expect(ops.WHILE === undefined).toBe(unroll);
    await expectImportable(path, ["x", "y", "y_h"]);
  });
});

it("names each dimension that has to be fixed, with its --dim", async () => {
  const conversion = convert(await writeText(LAYERS.LSTM), { output: `${scratch()}/model.circle` });
  await expect(conversion).rejects.toThrow(UnsupportedError);
  await expect(conversion).rejects.toThrow(/fixed size for the dimensions (T, N|N, T)\. Add --dim \w=N --dim \w=N$/);
});

it.each([1, 3])("leaves dynamic the batch of a convolutional model, which then runs at %d", async (N) => {
  const model = {
    inputs: "float[N, 3, 8, 8] x, float[4, 3, 3, 3] w, float[4, 1, 3, 3] wd, float[4, 5] wm",
    nodes: `c = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, w)
      r = Relu (c)
      d = Conv <group = 4, pads = [1, 1, 1, 1]> (r, wd)
      p = MaxPool <kernel_shape = [2, 2]> (d)
      g = GlobalAveragePool (p)
      f = Flatten (g)
      m = MatMul (f, wm)
      y = Softmax (m)`,
  };
  const { path } = await expectSameAnswers(await writeText(model), "circle", feedsFor({ ...model, sizes: [{ N }] }));
  await expectImportable(path, ["x", "y"]);
});

describe("an axis that a slice empties", () => {
  it.each([
    ["is broadcast along", "u = Mul (t, w)"],
    ["is joined, and then broadcast along", "j = Concat <axis = 1> (t, t)\n u = Max (j, w)"],
    ["is selected from", "c = Less (t, w)\n u = Where (c, t, w)"],
    ["is summed", "u = ReduceSum (t, one)"],
    ["is averaged", "m = ReduceMean (t, one)\n u = Sub (t, m)"],
    ["has a softmax", "u = Softmax <axis = 1> (t)"],
    ["meets one that is as long", "s = Slice (x, one, last, one)\n d = Sub (t, s)\n u = Mul (d, w)"],
  ])("%s", async (_, nodes) => {
    const model = {
      inputs: "float[2, N, 3] x, float[3] w",
      nodes: `one = Constant <value_ints = [1]> ()
        two = Constant <value_ints = [2]> ()
        last = Constant <value_ints = [-1]> ()
        end = Constant <value_ints = [9223372036854775807]> ()
        t = Slice (x, two, end, one)
        ${nodes}
        y = Concat <axis = 1> (x, u)`,
    };
    const sizes = [4, 2, 1, 3].map((N) => ({ N }));
    await expectSameAnswers(await writeText(model), "circle", feedsFor({ ...model, sizes }));
  });
});
