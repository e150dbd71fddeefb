import { DTYPES, type DType } from "../../graph/dtype.js";
import { refuse } from "../../graph/errors.js";
import { DataType } from "./schema/generated/tensorflow_pb.js";

export const dataTypes: Readonly<Record<DType, DataType>> = {
  float16: DataType.DT_HALF,
  bfloat16: DataType.DT_BFLOAT16,
  float32: DataType.DT_FLOAT,
  float64: DataType.DT_DOUBLE,
  int8: DataType.DT_INT8,
  int16: DataType.DT_INT16,
  int32: DataType.DT_INT32,
  int64: DataType.DT_INT64,
  uint8: DataType.DT_UINT8,
  uint16: DataType.DT_UINT16,
  uint32: DataType.DT_UINT32,
  uint64: DataType.DT_UINT64,
  bool: DataType.DT_BOOL,
  string: DataType.DT_STRING,
};

const REFERENCE_OFFSET = 100;

export function dtypeOf(type: DataType): DType {
  const element = type % REFERENCE_OFFSET;
  const dtype = DTYPES.find((candidate) => dataTypes[candidate] === element);
  return dtype ?? refuse(`the dtype ${DataType[element] ?? type} is not supported`);
}

/** A complex tensor is held as floats, with a last axis of two: the real part and the imaginary part. */
export function storageOf(type: DataType): { dtype: DType; parts: number[] } {
  if (type === DataType.DT_COMPLEX64) return { dtype: "float32", parts: [2] };
  if (type === DataType.DT_COMPLEX128) return { dtype: "float64", parts: [2] };
  return { dtype: dtypeOf(type), parts: [] };
}
