/** Files that are damaged or past a limit. */

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { memoryFolder } from "../../../src/formats/folder.js";
import { table, uint8 } from "../../../src/formats/tflite/flatbuffer/fields.js";
import { readTflite } from "../../../src/formats/tflite/read/index.js";
import type { Builtin } from "../../../src/formats/tflite/schema/builtins.js";
import { encodeModel, operatorCodeEntry, optionsEntry } from "../../../src/formats/tflite/schema/encode.js";
import { InvalidModelError, TensorferryError } from "../../../src/graph/errors.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { interpretModel } from "../../harness/models.js";

const CODES: Builtin[] = [
  "ADD",
  "WHILE",
  "IF",
  "FULLY_CONNECTED",
  "UNPACK",
  "CONV_2D",
  "RESHAPE",
  "LESS",
  "STRIDED_SLICE",
];

const op = (name: Builtin, inputs: number[], outputs: number[], options = {}) => ({
  opcodeIndex: CODES.indexOf(name),
  inputs,
  outputs,
  ...optionsEntry(name, options),
});

function encoded(subgraphs, weights: Tensor[] = []): Uint8Array {
  const model = { version: 3, operatorCodes: CODES.map((name) => operatorCodeEntry(name)), subgraphs };
  const chunks = encodeModel(
    "TFL3",
    model,
    weights.map((chunk) => ({ size: chunk.byteLength, chunk })),
  );
  return new Uint8Array(Buffer.concat(chunks.map((chunk) => (chunk instanceof Tensor ? chunk.bytes() : chunk))));
}

const read = (bytes: Uint8Array, options = {}) =>
  readTflite({ folder: memoryFolder([["m.tflite", bytes]]), file: "m.tflite" }, options);

const vector = (name: string, more = {}) => ({ name, shape: [2], ...more });

/** From x to y, with the constant w. */
const graph = (operators, w = {}) => ({
  tensors: [vector("x"), vector("y"), vector("w", { buffer: 1, ...w }), vector("h")],
  inputs: [0],
  outputs: [1],
  operators,
});

const pair = Tensor.of("float32", [2], [1, 2]);

describe("a damaged file gets one clear message", () => {
  const loop = (body: number) => op("WHILE", [0], [1], { condSubgraphIndex: body, bodySubgraphIndex: body });
  test.each([
    ["a missing operand", graph([op("ADD", [0], [1])]), /ADD operator "y" cannot be read: input 1 is missing/],
    ["a tensor that nothing computes", graph([op("ADD", [0, 3], [1])]), /"h" has no data/],
    ["an output that nothing computes", graph([]), /"y" has no data/],
    [
      "a buffer too short for its shape",
      graph([op("ADD", [0, 2], [1])], { shape: [2 ** 30] }),
      /needs 4294967296 bytes, and has 8/,
    ],
    ["a negative size", graph([op("ADD", [0, 2], [1])], { shape: [-2, -1] }), /has the shape \[-2,-1\]/],
    ["operands that do not fit", graph([op("ADD", [0, 2], [1])], { type: "INT32" }), /both float32 and int32/],
    [
      "scales that do not fit",
      graph([op("ADD", [0, 2], [1])], { type: "INT8", quantization: { scale: [1, 2, 3] } }),
      /scales of "w"/,
    ],
    ["strings that lie outside", graph([op("ADD", [0, 2], [1])], { type: "STRING" }), /strings has the wrong length/],
    ["too many outputs", graph([op("ADD", [0, 2], [1, 3])]), /has 2 outputs, not 1/],
    ["a subgraph that is not there", graph([loop(7)]), /no subgraph 7/],
    ["a subgraph that calls itself", graph([loop(0)]), /subgraph 0 calls itself/],
  ])("for %s", async (_, main, message) => {
    const attempt = read(encoded([main], [pair]));
    await expect(attempt).rejects.toThrow(InvalidModelError);
    await expect(attempt).rejects.toThrow(/^m.tflite is damaged/);
    await expect(attempt).rejects.toThrow(message);
  });

  test("whichever bytes are changed", async () => {
    const tensors = [
      { name: "x", shape: [1, 2, 2, 1], shapeSignature: [-1, 2, 2, 1] },
      { name: "kernel", shape: [2, 1, 1, 1], buffer: 1 },
      { name: "image", shape: [1, 2, 2, 2] },
      { name: "matrix", shape: [1, 8], type: "INT8", buffer: 1, quantization: { scale: [0.5], zeroPoint: [0] } },
      { name: "score", shape: [1, 1] },
      { name: "row", shape: [1] },
      { name: "y", shape: [1] },
    ];
    const operators = [
      op("CONV_2D", [0, 1, -1], [2], { strideH: 1, strideW: 1, fusedActivationFunction: "RELU" }),
      op("FULLY_CONNECTED", [2, 3], [4]),
      op("UNPACK", [4], [5], { num: 1, axis: 1 }),
      op("WHILE", [5], [6], { condSubgraphIndex: 1, bodySubgraphIndex: 2 }),
    ];
    const regions = [graph([op("LESS", [0, 2], [1])], { shape: [] }), graph([op("ADD", [0, 0], [1])])];
    const sound = encoded([{ tensors, inputs: [0], outputs: [6], operators }, ...regions], [pair]);
    expect((await read(sound)).outputs).toEqual(["y"]);
    const change = fc.tuple(fc.nat(sound.length - 1), fc.oneof(fc.nat(8), fc.nat(255)));
    const survives = fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), async (changes) => {
      const bytes = sound.slice();
      for (const [at, byte] of changes) bytes[at] = byte;
      try {
        await read(bytes);
      } catch (error) {
        if (!(error instanceof TensorferryError)) throw error;
      }
    });
    await fc.assert(survives, { numRuns: 1000, seed: 1 });
  });
});

test("a part is cut out by the names of its tensors", async () => {
  const bytes = encoded([graph([op("ADD", [0, 2], [3]), op("ADD", [3, 3], [1])])], [pair]);
  expect(interpretModel(await read(bytes, { outputs: ["h"] }), { x: pair }).h.numbers()).toEqual([2, 4]);
  expect(interpretModel(await read(bytes, { inputs: ["h"] }), { h: pair }).y.numbers()).toEqual([2, 4]);
  await expect(read(bytes, { inputs: ["w"] })).rejects.toThrow(/need the input "x"/);
  await expect(read(bytes, { outputs: ["z"] })).rejects.toThrow(/no tensor "z". Its inputs and outputs are: x, y/);
});

test("tensors without names, or with one name, get distinct ones", async () => {
  const tensors = [vector(""), vector("a"), vector("a"), vector("")];
  const model = await read(
    encoded([{ tensors, inputs: [0, 1, 2], outputs: [3], operators: [op("ADD", [1, 2], [3])] }]),
  );
  expect([model.inputs, model.outputs]).toEqual([["input_0", "a", "a_2"], ["output_0"]]);
});

describe("an option that nobody reads is refused", () => {
  /** An ADD whose options are a table of this type, with these slots. */
  const adding = (builtinOptionsType: number, slots: Record<string, number>) => {
    const fields = table(Object.fromEntries(Object.keys(slots).map((name) => [name, uint8])));
    const builtinOptions = (encoder, at) => fields.write(encoder, at, slots);
    return encoded([graph([{ ...op("ADD", [0, 0], [1]), builtinOptionsType, builtinOptions }])], [pair]);
  };

  test("a field behind those of our schema", async () => {
    expect((await read(adding(11, { activation: 1, powerOfTwo: 1, newer: 0 }))).outputs).toEqual(["y"]);
    await expect(read(adding(11, { activation: 1, powerOfTwo: 1, newer: 1 }))).rejects.toThrow(
      /ADD .*field 2 of its options/,
    );
  });

  test("a table of a type that we do not know, but not that of another op", async () => {
    await expect(read(adding(200, { first: 1 }))).rejects.toThrow(/field 0 of its options/);
    expect((await read(adding(21, { activation: 1 }))).outputs).toEqual(["y"]);
  });
});
