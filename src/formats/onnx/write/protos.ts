/** Types, tensors and attributes in ONNX's messages. */
import type { MessageInitShape } from "@bufbuild/protobuf";
import {
  type AttributeProtoSchema,
  AttributeProto_AttributeType as AttributeType,
  TensorProto_DataLocation as DataLocation,
  TensorProtoSchema,
  type ValueInfoProtoSchema,
} from "onnx-buf";
import * as D from "../../../graph/dim.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Type } from "../../../graph/type.js";
import type { BasicAttribute } from "../../attribute.js";
import { encode } from "../../encode.js";
import type { Chunk } from "../../format.js";
import { dataTypes } from "../dtypes.js";
import { embed } from "./chunks.js";

const utf8 = new TextEncoder();
const bytesOf = (text: string | Uint8Array) => (typeof text === "string" ? utf8.encode(text) : new Uint8Array(text));

/** A size that only the running model knows stays nameless: ONNX Runtime shares buffers by these names. */
function dimension(dim: D.Dim) {
  if (typeof dim === "number") return { value: { case: "dimValue", value: BigInt(dim) } } as const;
  const named = D.isKnown(dim) && D.symbolsOf(dim).every(({ name }) => name !== undefined);
  if (!named) return {};
  const sourceName = D.same(dim, D.asDeclared(dim)) ? D.nameOf(dim) : undefined;
  return { value: { case: "dimParam", value: sourceName ?? String(dim) } } as const;
}

/** The type with the source's names for its sizes, one of which may stand for several sizes that differ. */
export const asDeclared = ({ dtype, shape, list }: Type): Type => ({ dtype, shape: shape.map(D.asDeclared), list });

export function valueInfo(name: string, { dtype, shape, list }: Type): MessageInitShape<typeof ValueInfoProtoSchema> {
  // A list's elements may differ in shape, and an empty one has none to declare.
  const sizes = list ? undefined : { dim: shape.map(dimension) };
  const tensor = { value: { case: "tensorType", value: { elemType: dataTypes[dtype], shape: sizes } } } as const;
  return { name, type: list ? { value: { case: "sequenceType", value: { elemType: tensor } } } : tensor };
}

function header(tensor: Tensor, name?: string) {
  const stringData = tensor.dtype === "string" ? Array.from(tensor.data, (text) => utf8.encode(String(text))) : [];
  return { name, dataType: dataTypes[tensor.dtype], dims: tensor.shape.map(BigInt), stringData };
}

export function inlineTensor(name: string, tensor: Tensor): Chunk[] {
  const data = tensor.dtype === "string" ? [] : embed(TensorProtoSchema.field.rawData, [tensor]);
  return [encode(TensorProtoSchema, header(tensor, name)), ...data];
}

export function externalTensor(name: string, tensor: Tensor, location: string, offset: number): Chunk[] {
  const place = { location, offset, length: tensor.byteLength };
  const externalData = Object.entries(place).map(([key, value]) => ({ key, value: String(value) }));
  return [encode(TensorProtoSchema, { ...header(tensor, name), externalData, dataLocation: DataLocation.EXTERNAL })];
}

/** A boolean is written as an integer. */
export type PlainAttribute = BasicAttribute | { readonly strings: readonly (string | Uint8Array)[] };

export function attribute(name: string, value: PlainAttribute): MessageInitShape<typeof AttributeProtoSchema> {
  if (typeof value === "string") return { name, type: AttributeType.STRING, s: utf8.encode(value) };
  if (typeof value !== "object") return { name, type: AttributeType.INT, i: BigInt(value) };
  if (value instanceof Tensor) {
    const rawData = value.dtype === "string" ? undefined : new Uint8Array(value.bytes());
    return { name, type: AttributeType.TENSOR, t: { ...header(value), rawData } };
  }
  if ("float" in value) return { name, type: AttributeType.FLOAT, f: value.float };
  if ("floats" in value) return { name, type: AttributeType.FLOATS, floats: [...value.floats] };
  if ("strings" in value) return { name, type: AttributeType.STRINGS, strings: value.strings.map(bytesOf) };
  return { name, type: AttributeType.INTS, ints: value.map(BigInt) };
}
