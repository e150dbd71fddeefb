import { InvalidModelError } from "../../graph/errors.js";
import { countOf, type Element, Tensor } from "../../graph/tensor.js";
import { textOf } from "../text.js";
import { storageOf } from "./dtypes.js";
import { DataType, type TensorProto, type TensorShapeProto } from "./schema/generated/tensorflow_pb.js";

const MAX_RANK = 64;
/** A constant that lists fewer elements than its shape holds repeats the last, so a few bytes can ask for any size. */
const MAX_REPEATED_ELEMENTS = 2 ** 27;

/** Sizes, with -1 for those that are unknown; undefined where the rank is. */
export function shapeOf(shape: TensorShapeProto | undefined): number[] | undefined {
  if (!shape || shape.unknownRank) return undefined;
  if (shape.dim.length > MAX_RANK) throw new InvalidModelError(`A shape has more than ${MAX_RANK} axes`);
  return shape.dim.map(({ size }) => Math.max(Number(size), -1));
}

function listedElements(proto: TensorProto): ArrayLike<Element | boolean> {
  switch (proto.dtype) {
    case DataType.DT_FLOAT:
      return proto.floatVal;
    case DataType.DT_DOUBLE:
      return proto.doubleVal;
    case DataType.DT_COMPLEX64:
      return proto.scomplexVal;
    case DataType.DT_COMPLEX128:
      return proto.dcomplexVal;
    case DataType.DT_INT64:
      return proto.int64Val;
    case DataType.DT_UINT32:
      return proto.uint32Val;
    case DataType.DT_UINT64:
      return proto.uint64Val;
    case DataType.DT_BOOL:
      return proto.boolVal;
    case DataType.DT_STRING:
      return proto.stringVal.map(textOf);
    case DataType.DT_HALF:
    case DataType.DT_BFLOAT16: {
      const bits = new Uint8Array(Uint16Array.from(proto.halfVal).buffer);
      return Tensor.fromBytes(storageOf(proto.dtype).dtype, [proto.halfVal.length], bits).data;
    }
    default:
      return proto.intVal;
  }
}

export function tensorOf(proto: TensorProto): Tensor {
  const { dtype, parts } = storageOf(proto.dtype);
  const shape = [...(shapeOf(proto.tensorShape) ?? []), ...parts];
  if (proto.tensorContent.length > 0) return Tensor.fromBytes(dtype, shape, proto.tensorContent);
  const listed = listedElements(proto);
  if (listed.length >= countOf(shape)) return Tensor.of(dtype, shape, listed);
  if (countOf(shape) > MAX_REPEATED_ELEMENTS) {
    throw new InvalidModelError(
      `A constant of shape [${shape}] repeats a value more than ${MAX_REPEATED_ELEMENTS} times`,
    );
  }
  const width = countOf(parts);
  const zero = dtype === "string" ? "" : 0;
  const at = (index: number) => listed[Math.min(index, listed.length - width + (index % width))] ?? zero;
  return Tensor.deferred(dtype, shape, () => Tensor.generate(dtype, shape, at));
}
