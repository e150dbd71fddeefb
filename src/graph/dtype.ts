export const FLOATS = ["float16", "bfloat16", "float32", "float64"] as const;
export const SIGNED = ["int8", "int16", "int32", "int64"] as const;
export const UNSIGNED = ["uint8", "uint16", "uint32", "uint64"] as const;
export const INTEGERS = [...SIGNED, ...UNSIGNED] as const;
export const NUMBERS = [...FLOATS, ...INTEGERS] as const;
export const DTYPES = [...NUMBERS, "bool", "string"] as const;

export type DType = (typeof DTYPES)[number];

const among = (dtypes: readonly DType[]) => (dtype: DType) => dtypes.includes(dtype);

export const isFloat = among(FLOATS);
export const isInteger = among(INTEGERS);
export const isUnsigned = among(UNSIGNED);
/** Whether elements are `bigint`s. */
export const isWide = among(["int64", "uint64"]);

/** Bytes per element. Strings have no fixed size. */
export const BYTES: Readonly<Record<DType, number>> = {
  float16: 2,
  bfloat16: 2,
  float32: 4,
  float64: 8,
  int8: 1,
  int16: 2,
  int32: 4,
  int64: 8,
  uint8: 1,
  uint16: 2,
  uint32: 4,
  uint64: 8,
  bool: 1,
  string: 0,
};

/** The lowest and highest value of a dtype; the infinities for floats. */
export function extremes(dtype: DType): [number, number] | [bigint, bigint] {
  if (isFloat(dtype)) return [-Infinity, Infinity];
  if (dtype === "bool") return [0, 1];
  const count = 1n << BigInt(8 * BYTES[dtype]);
  return isUnsigned(dtype) ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n];
}
