/** Shapes, tensors and attributes in TensorFlow's messages. */
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Shape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { BasicAttribute } from "../../attribute.js";
import { encode } from "../../encode.js";
import { dataTypes } from "../dtypes.js";
import { AttrValueSchema, type DataType } from "../schema/generated/tensorflow_pb.js";

export type Attribute =
  | BasicAttribute
  | { readonly type: DataType }
  | { readonly types: readonly DataType[] }
  | { readonly shape: Shape }
  | { readonly shapes: readonly Shape[] }
  | { readonly func: string };

export type Attributes = Readonly<Record<string, Attribute | undefined>>;

const utf8 = new TextEncoder();

/** -1 stands for any size that is not fixed. */
const fixedSizes = (shape: Shape): number[] => shape.map((size) => (typeof size === "number" ? size : -1));

export const shapeProto = (shape: Shape) => ({ dim: fixedSizes(shape).map((size) => ({ size: BigInt(size) })) });

function tensorProto(tensor: Tensor) {
  const header = { dtype: dataTypes[tensor.dtype], tensorShape: shapeProto(tensor.shape) };
  if (tensor.dtype !== "string") return { ...header, tensorContent: tensor.bytes() };
  return { ...header, stringVal: Array.from(tensor.data, (text) => utf8.encode(String(text))) };
}

function attrValue(value: Attribute): MessageInitShape<typeof AttrValueSchema>["value"] {
  if (typeof value === "number" || typeof value === "bigint") return { case: "i", value: BigInt(value) };
  if (typeof value === "boolean") return { case: "b", value };
  if (typeof value === "string") return { case: "s", value: utf8.encode(value) };
  if (value instanceof Tensor) return { case: "tensor", value: tensorProto(value) };
  if ("float" in value) return { case: "f", value: value.float };
  if ("floats" in value) return { case: "list", value: { f: [...value.floats] } };
  if ("type" in value) return { case: "type", value: value.type };
  if ("types" in value) return { case: "list", value: { type: [...value.types] } };
  if ("shape" in value) return { case: "shape", value: shapeProto(value.shape) };
  if ("shapes" in value) return { case: "list", value: { shape: value.shapes.map(shapeProto) } };
  if ("func" in value) return { case: "func", value: { name: value.func } };
  return { case: "list", value: { i: value.map(BigInt) } };
}

export function attrEntries(attributes: Attributes): { key: string; value: Uint8Array }[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined ? [] : [{ key, value: encode(AttrValueSchema, { value: attrValue(value) }) }],
  );
}
