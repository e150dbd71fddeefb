import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { builtinOf, decodeModel } from "../../../src/formats/tflite/schema/decode.js";
import { encodeModel, operatorCodeEntry, optionsEntry } from "../../../src/formats/tflite/schema/encode.js";
import { InvalidModelError } from "../../../src/graph/errors.js";

const weights = [Uint8Array.of(1, 2, 3), new Uint8Array(40).fill(7)];

function encoded(limit?: number): Uint8Array {
  const graph = {
    tensors: [
      { name: "größe", shape: [1, 4], shapeSignature: [-1, 4] },
      { name: "w", shape: [3], type: "INT8" as const, buffer: 1, quantization: { scale: [0.5], zeroPoint: [-3] } },
      { name: "y", shape: [] },
    ],
    inputs: [0],
    outputs: [2],
    operators: [{ inputs: [0, 1, -1], outputs: [2], ...optionsEntry("CONV_3D", { padding: "VALID", strideH: 2 }) }],
  };
  const model = { version: 3, operatorCodes: [operatorCodeEntry("CONV_3D")], subgraphs: [graph] };
  const bulks = weights.map((chunk) => ({ size: chunk.length, chunk }));
  const chunks = encodeModel("TFL3", model, bulks, limit);
  return new Uint8Array(Buffer.concat(chunks.map((chunk) => (chunk instanceof Uint8Array ? chunk : chunk.bytes()))));
}

const decoded = (bytes: Uint8Array) =>
  decodeModel({
    name: "m.tflite",
    size: bytes.length,
    read: (offset, length) => bytes.subarray(offset, offset + length),
  });

function readAll(bytes: Uint8Array): void {
  const file = decoded(bytes);
  for (const { tensors, operators } of file.subgraphs) {
    for (const { buffer } of tensors) file.buffer(buffer);
    for (const operator of operators) file.options(operator, "CONV_3D");
  }
  file.buffer(2);
}

describe.each([
  ["inside the FlatBuffer", undefined],
  ["behind the FlatBuffer", 0],
])("a file with its weights %s", (_, limit) => {
  it("reads back as it was written, with defaults for what was left out", () => {
    const file = decoded(encoded(limit));
    const [{ tensors, operators }] = file.subgraphs;
    expect(file.identifier).toBe("TFL3");
    expect(builtinOf(file.operatorCodes[0])).toBe("CONV_3D");
    expect(tensors[0]).toMatchObject({
      name: "größe",
      type: "FLOAT32",
      shapeSignature: [-1, 4],
      quantization: undefined,
    });
    expect(tensors[1].quantization).toMatchObject({ scale: [0.5], zeroPoint: [-3] });
    expect(file.options(operators[0], "CONV_3D")).toMatchObject({ padding: "VALID", strideH: 2, dilationDFactor: 1 });
  });

  it("aligns each weight to 16 bytes", () => {
    const file = decoded(encoded(limit));
    for (const [i, bytes] of weights.entries()) {
      expect(file.buffer(i + 1)).toEqual(bytes);
      expect(file.buffer(i + 1).byteOffset % 16).toBe(0);
    }
  });

  it("is reported as damaged wherever it is cut off", () => {
    const bytes = encoded(limit);
    for (let length = 0; length < bytes.length; length++) {
      expect(() => readAll(bytes.subarray(0, length))).toThrow(InvalidModelError);
    }
  });

  it("is read or reported as damaged, whichever bytes are changed", () => {
    const bytes = encoded(limit);
    const changes = fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.property(changes, (edits) => {
      const damaged = bytes.slice();
      for (const [at, value] of edits) damaged[at] = value;
      try {
        readAll(damaged);
      } catch (error) {
        expect(error).toBeInstanceOf(InvalidModelError);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

it("refuses a small file whose offsets all point at one long vector", () => {
  const count = 20_000;
  const tensors = [...new Array(count - 1).fill({}), { shape: new Array(count).fill(1) }];
  const [chunk] = encodeModel("TFL3", { subgraphs: [{ tensors }] }, []);
  const bytes = Buffer.from(chunk as Uint8Array);
  const first = bytes.indexOf(new Uint8Array(Uint32Array.of(count).buffer)) + 4;
  const last = first + 4 * (count - 1);
  const longTensor = last + bytes.readUint32LE(last);
  for (let at = first; at < last; at += 4) bytes.writeUint32LE(longTensor - at, at);
  expect(() => decoded(bytes)).toThrow("describes far more data than it holds");
});
