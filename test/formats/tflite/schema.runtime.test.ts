/** Holds our schema against those of the `ai-edge-litert` and `circle-schema` packages. */
import { describe, expect, it } from "vitest";
import type { Fields } from "../../../src/formats/tflite/flatbuffer/fields.js";
import { builtins } from "../../../src/formats/tflite/schema/builtins.js";
import * as tables from "../../../src/formats/tflite/schema/model.js";
import { tensorType } from "../../../src/formats/tflite/schema/options.js";
import { python } from "../../harness/python.js";
import { PROFILES } from "./profiles.js";

const SIZES = { Bool: 1, Int8: 1, Uint8: 1, Int32: 4, Uint32: 4, Float32: 4, UOffsetTRelative: 4, Int64: 8, Uint64: 8 };

const CIRCLE_NAMES = { adjX: "adjointLhs", adjY: "adjointRhs" };

/** The byte that an enumeration writes for a name. */
function codeIn(field, name: string): number {
  const view = new DataView(new ArrayBuffer(1));
  field.write({ view }, 0, name);
  return view.getInt8(0);
}

function expectFields(ours: Fields, theirs, table: string): void {
  for (const [slot, [name, field]] of Object.entries(ours).entries()) {
    // The last slot of a tensor is only tested for 0, and has another name and width in each format.
    if (field.size === 0 || name === "externalBuffer") continue;
    const { kind, ...rest } = theirs[name] ?? theirs[CIRCLE_NAMES[name]];
    const isEnumeration = typeof field.absent === "string" && field.size === 1;
    const absent = kind === "UOffsetTRelative" ? 0 : isEnumeration ? codeIn(field, field.absent) : Number(field.absent);
    expect({ size: SIZES[kind], ...rest }, `${table}.${name}`).toEqual({ size: field.size, slot, default: absent });
  }
}

describe.each(PROFILES)("the %s schema", (profile) => {
  const enumeration = (name: string) => python("flatbuffer_schemas.enumeration", profile, name);
  const ops = Object.entries(builtins).filter(([, [code]]) => code >= 0 || profile === "circle");

  it("has our op codes and tensor types", async () => {
    const { PLACEHOLDER_FOR_GREATER_OP_CODES, ...codes } = await enumeration("BuiltinOperator");
    expect(Object.fromEntries(ops.map(([name, [code]]) => [name, code]))).toEqual(codes);
    for (const [name, code] of Object.entries(await enumeration("TensorType"))) {
      if (code >= 0) expect(codeIn(tensorType, name), name).toBe(code);
    }
  });

  it("has our tables", async () => {
    const ours = {
      Model: tables.model,
      SubGraph: tables.subGraph,
      Tensor: tables.tensor,
      Operator: tables.operator,
      OperatorCode: tables.operatorCode,
      Buffer: tables.buffer,
      SignatureDef: tables.signatureDef,
      TensorMap: tables.tensorMap,
      QuantizationParameters: tables.quantization,
      SparsityParameters: tables.sparsity,
      DimensionMetadata: tables.dimensionMetadata,
    };
    const theirs = await python("flatbuffer_schemas.tables", profile, Object.keys(ours));
    for (const [name, { fields }] of Object.entries(ours)) expectFields(fields, theirs[name], name);
  });

  it("has our option tables", async () => {
    const unions = [await enumeration("BuiltinOptions"), await enumeration("BuiltinOptions2")];
    const named = ops
      .map(([, [, options]]) => options)
      .filter(({ type }) => type !== 0)
      .map(({ type, union, fields }) => [
        Object.keys(unions[union - 1]).find((name) => unions[union - 1][name] === type),
        fields,
      ]);
    const theirs = await python("flatbuffer_schemas.tables", profile, [...new Set(named.map(([name]) => name))]);
    for (const [name, fields] of named) expectFields(fields, theirs[name], name);
  });
});
