/** What a file says of a tensor: its type, its stored elements and how it is quantised. */
import { BYTES, type DType, isInteger } from "../../../graph/dtype.js";
import { ensure, refuse } from "../../../graph/errors.js";
import { countOf, Tensor } from "../../../graph/tensor.js";
import { textOf } from "../../text.js";
import type { FileTensor, ModelFile } from "../schema/decode.js";
import { densify, storedCount } from "./sparse.js";

type StoredType = FileTensor["type"];

const DTYPES: Partial<Record<StoredType, DType>> = {
  FLOAT16: "float16",
  BFLOAT16: "bfloat16",
  FLOAT32: "float32",
  FLOAT64: "float64",
  COMPLEX64: "float32",
  COMPLEX128: "float64",
  INT4: "int8",
  INT8: "int8",
  INT16: "int16",
  INT32: "int32",
  INT64: "int64",
  UINT8: "uint8",
  UINT16: "uint16",
  UINT32: "uint32",
  UINT64: "uint64",
  BOOL: "bool",
  STRING: "string",
};

export const dtypeOf = (type: StoredType): DType => DTYPES[type] ?? refuse(`the type ${type} is not supported`);

export const isComplex = ({ type }: FileTensor): boolean => type === "COMPLEX64" || type === "COMPLEX128";

/** With -1 for a dynamic size. */
export function declaredShape({ name, shape, shapeSignature }: FileTensor): readonly number[] {
  const sizes = shapeSignature.length === shape.length ? shapeSignature : shape;
  ensure(
    sizes.every((size) => size >= -1),
    () => `the tensor "${name}" has the shape [${sizes}]`,
  );
  return sizes;
}

/** The tensor's elements, if the file holds them. */
export function storedTensor(file: ModelFile, tensor: FileTensor): Tensor | undefined {
  if (tensor.externalBuffer) refuse(`the data of "${tensor.name}" is compressed or in another file`);
  const bytes = file.buffer(tensor.buffer);
  const { sparsity } = tensor;
  const shape = isComplex(tensor) ? [...tensor.shape, 2] : tensor.shape;
  if (bytes.length === 0 && countOf(shape) !== 0 && !sparsity) return undefined;
  ensure(
    shape.every((size) => size >= 0),
    () => `the tensor "${tensor.name}" has the shape [${shape}]`,
  );
  return sparsity
    ? densify(sparsity, shape, decode(tensor, [storedCount(sparsity)], bytes))
    : decode(tensor, shape, bytes);
}

function decode({ name, type }: FileTensor, shape: readonly number[], bytes: Uint8Array): Tensor {
  const dtype = dtypeOf(type);
  const count = countOf(shape);
  if (dtype === "string") return Tensor.of(dtype, shape, count === 0 ? [] : decodeStrings(bytes, count));
  const needed = type === "INT4" ? Math.ceil(count / 2) : count * BYTES[dtype];
  ensure(bytes.length >= needed, () => `the tensor "${name}" needs ${needed} bytes, and has ${bytes.length}`);
  if (type !== "INT4") return Tensor.fromBytes(dtype, shape, bytes.subarray(0, needed));
  // Two signed values to a byte, the low half first.
  return Tensor.deferred(dtype, shape, () =>
    Tensor.generate(dtype, shape, (i) => (bytes[i >> 1] << (i & 1 ? 24 : 28)) >> 28),
  );
}

/** A count, the offset of each string and of the end, and then the text. */
function decodeStrings(bytes: Uint8Array, count: number): string[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  ensure(
    bytes.length >= 4 * (count + 2) && view.getInt32(0, true) === count,
    "a tensor of strings has the wrong length",
  );
  return Array.from({ length: count }, (_, i) => {
    const start = view.getUint32(4 * i + 4, true);
    const end = view.getUint32(4 * i + 8, true);
    ensure(start <= end && end <= bytes.length, "a string lies outside its tensor");
    return textOf(bytes.subarray(start, end));
  });
}

/** real = scale · (stored - zero). Both are scalars, or vectors along `axis`. */
export interface Scaling {
  readonly scale: Tensor;
  readonly zero: Tensor;
  readonly axis: number;
}

export function scalingOf({ name, type, shape, quantization }: FileTensor): Scaling | undefined {
  if (quantization?.detailsType) refuse(`"${name}" is quantised by blocks or in a custom way`);
  const dtype = DTYPES[type];
  if (!quantization || !dtype || !isInteger(dtype) || quantization.scale.every((scale) => scale === 0))
    return undefined;
  const { scale, zeroPoint } = quantization;
  // The converter gives a bias the axis of its weights.
  const axis = shape.length === 1 || scale.length === 1 ? 0 : quantization.quantizedDimension;
  const fits =
    (scale.length === 1 || shape[axis] === scale.length) &&
    (zeroPoint.length <= 1 || zeroPoint.length === scale.length);
  ensure(fits, () => `the scales of "${name}" do not suit its shape`);
  const sizes = scale.length === 1 ? [] : [scale.length];
  const zero = Tensor.generate(dtype, sizes, (i) => zeroPoint[i] ?? zeroPoint[0] ?? 0);
  return { scale: Tensor.of("float32", sizes, scale), zero, axis };
}

/** The floats that quantised weights stand for. They are computed when they are written. */
export function realWeights(stored: Tensor, { scale, zero, axis }: Scaling): Tensor {
  return Tensor.deferred("float32", stored.shape, () => {
    const levels = stored.transient().numeric;
    const scales = scale.numeric;
    const zeros = zero.numeric;
    const inner = countOf(stored.shape.slice(axis + 1));
    return Tensor.generate("float32", stored.shape, (i) => {
      const channel = Math.floor(i / inner) % scales.length;
      return scales[channel] * (levels[i] - zeros[channel]);
    });
  });
}
