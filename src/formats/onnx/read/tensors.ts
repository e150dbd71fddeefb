import {
  TensorProto_DataLocation as Location,
  type SparseTensorProto,
  TensorProto_DataType as T,
  type TensorProto,
} from "onnx-buf";
import { BYTES, type DType } from "../../../graph/dtype.js";
import { InvalidModelError, refuse } from "../../../graph/errors.js";
import { stridesOf } from "../../../graph/shape.js";
import { allocate, countOf, Tensor } from "../../../graph/tensor.js";
import { MissingFileError } from "../../folder.js";
import type { Folder } from "../../format.js";

const DTYPES = new Map<number, DType>([
  [T.FLOAT, "float32"],
  [T.UINT8, "uint8"],
  [T.INT8, "int8"],
  [T.UINT16, "uint16"],
  [T.INT16, "int16"],
  [T.INT32, "int32"],
  [T.INT64, "int64"],
  [T.STRING, "string"],
  [T.BOOL, "bool"],
  [T.FLOAT16, "float16"],
  [T.DOUBLE, "float64"],
  [T.UINT32, "uint32"],
  [T.UINT64, "uint64"],
  [T.BFLOAT16, "bfloat16"],
]);

/** An element type that the graph lacks. Constants are widened to a dtype that holds each value exactly. */
interface NarrowType {
  readonly bits: number;
  readonly dtype: DType;
  decode(code: number): number;
}

const integer = (bits: number, signed: boolean): NarrowType => ({
  bits,
  dtype: signed ? "int8" : "uint8",
  decode: (code) => (signed && code >> (bits - 1) ? code - (1 << bits) : code),
});

function minifloat(
  bits: number,
  fraction: number,
  bias: number,
  special: (code: number) => number | false,
): NarrowType {
  const signBit = 1 << (bits - 1);
  return {
    bits,
    dtype: "float16",
    decode(code) {
      const exponent = (code % signBit) >> fraction;
      const digits = (code % (1 << fraction)) / (1 << fraction);
      const size = exponent ? (1 + digits) * 2 ** (exponent - bias) : digits * 2 ** (1 - bias);
      const other = special(code);
      return (code & signBit ? -1 : 1) * (other === false ? size : other);
    },
  };
}

export const NARROW_TYPES: ReadonlyMap<number, NarrowType> = new Map([
  [T.INT4, integer(4, true)],
  [T.UINT4, integer(4, false)],
  [T.INT2, integer(2, true)],
  [T.UINT2, integer(2, false)],
  [T.FLOAT8E4M3FN, minifloat(8, 3, 7, (code) => code % 128 === 127 && NaN)],
  [T.FLOAT8E4M3FNUZ, minifloat(8, 3, 8, (code) => code === 128 && NaN)],
  [T.FLOAT8E5M2, minifloat(8, 2, 15, (code) => code % 128 >= 124 && (code % 128 === 124 ? Infinity : NaN))],
  [T.FLOAT8E5M2FNUZ, minifloat(8, 2, 16, (code) => code === 128 && NaN)],
  [T.FLOAT4E2M1, minifloat(4, 1, 1, () => false)],
]);

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
export const textOf = (bytes: Uint8Array): string => utf8.decode(bytes);

export function dtypeOf(elementType: number): DType {
  const name = T[elementType];
  if (!name || elementType === T.UNDEFINED) throw new InvalidModelError(`${elementType} is not an ONNX element type`);
  return DTYPES.get(elementType) ?? refuse(`the element type ${name.toLowerCase()} is not supported`);
}

/** The bytes of a tensor that lies in another file. They are checked now, and read when they are needed. */
function externalBytes({ name, externalData }: TensorProto, needed: number, folder: Folder): () => Uint8Array {
  const entries = new Map(externalData.map(({ key, value }) => [key, value]));
  const path = entries.get("location");
  if (!path) throw new InvalidModelError(`The tensor "${name}" is stored outside the model, which does not say where`);
  if (!folder.has(path)) {
    throw new MissingFileError(path, `The weights file "${path}" is missing. It has to lie in the model's folder`);
  }
  const offset = Number(entries.get("offset") ?? 0);
  const length = Number(entries.get("length")) || needed;
  if (!Number.isSafeInteger(offset) || offset < 0 || length !== needed) {
    throw new InvalidModelError(`The tensor "${name}" needs ${needed} bytes, but is given ${length} from ${offset}`);
  }
  if (offset + length > folder.size(path)) {
    throw new InvalidModelError(
      `The weights file "${path}" is cut off: it has ${folder.size(path)} bytes, ` +
        `and the tensor "${name}" ends at ${offset + length}`,
    );
  }
  return () => folder.read(path, offset, length);
}

function widen({ bits, dtype, decode }: NarrowType, shape: readonly number[], codes: ArrayLike<number>): Tensor {
  const perByte = 8 / bits;
  const values = Array.from({ length: 1 << bits }, (_, code) => decode(code));
  return Tensor.generate(
    dtype,
    shape,
    (i) => values[(codes[Math.floor(i / perByte)] >> ((i % perByte) * bits)) & (values.length - 1)],
  );
}

function readNarrow(proto: TensorProto, type: NarrowType, shape: readonly number[], folder: Folder): Tensor {
  const length = Math.ceil((countOf(shape) * type.bits) / 8);
  if (proto.dataLocation === Location.EXTERNAL) {
    const read = externalBytes(proto, length, folder);
    return Tensor.deferred(type.dtype, shape, () => widen(type, shape, read()));
  }
  const codes = proto.rawData.length ? proto.rawData : proto.int32Data;
  if (codes.length !== length) {
    throw new InvalidModelError(`The tensor "${proto.name}" needs ${length} bytes, but has ${codes.length}`);
  }
  return Tensor.deferred(type.dtype, shape, () => widen(type, shape, codes));
}

function typedField(proto: TensorProto, dtype: DType): readonly (number | bigint)[] {
  if (dtype === "float32") return proto.floatData;
  if (dtype === "float64") return proto.doubleData;
  if (dtype === "int64") return proto.int64Data;
  return dtype === "uint32" || dtype === "uint64" ? proto.uint64Data : proto.int32Data;
}

export function readTensor(proto: TensorProto, folder: Folder): Tensor {
  const shape = proto.dims.map(Number);
  const narrow = NARROW_TYPES.get(proto.dataType);
  if (narrow) return readNarrow(proto, narrow, shape, folder);
  const dtype = dtypeOf(proto.dataType);
  if (dtype === "string") return Tensor.of(dtype, shape, proto.stringData.map(textOf));
  if (proto.dataLocation === Location.EXTERNAL) {
    const read = externalBytes(proto, countOf(shape) * BYTES[dtype], folder);
    return Tensor.deferred(dtype, shape, () => Tensor.fromBytes(dtype, shape, read()), 0);
  }
  if (proto.rawData.length > 0) return Tensor.fromBytes(dtype, shape, proto.rawData);
  if (dtype !== "float16" && dtype !== "bfloat16") return Tensor.of(dtype, shape, typedField(proto, dtype));
  // 16-bit floats are stored as their bit patterns.
  return Tensor.fromBytes(dtype, shape, new Uint8Array(Uint16Array.from(proto.int32Data).buffer));
}

/** A few bytes can declare a sparse tensor of any size. */
const MAX_SPARSE_ELEMENTS = 2 ** 28;

export function readSparseTensor(proto: SparseTensorProto, folder: Folder): Tensor {
  if (!proto.values || !proto.indices) throw new InvalidModelError("A sparse tensor lacks its values or its indices");
  const values = readTensor(proto.values, folder);
  const positions = readTensor(proto.indices, folder);
  const shape = proto.dims.map(Number);
  const subject = `The sparse tensor "${proto.values.name}"`;
  if (countOf(shape) > MAX_SPARSE_ELEMENTS) {
    throw new InvalidModelError(`${subject} has more than the limit of ${MAX_SPARSE_ELEMENTS} elements`);
  }
  // The indices are row-major offsets [count], or positions [count, rank].
  const sizes = positions.shape.length === 1 ? [countOf(shape)] : shape;
  const strides = stridesOf(sizes);
  const given = positions.numbers();
  if (given.length !== values.size * sizes.length || !given.every((p, i) => p >= 0 && p < sizes[i % sizes.length])) {
    throw new InvalidModelError(`${subject} has indices that do not suit its shape`);
  }
  return Tensor.deferred(values.dtype, shape, () => {
    const dense = allocate(values.dtype, countOf(shape));
    for (let i = 0; i < values.size; i++) {
      dense[strides.reduce((sum, stride, axis) => sum + stride * given[i * sizes.length + axis], 0)] = values.data[i];
    }
    return Tensor.wrap(values.dtype, shape, dense);
  });
}
