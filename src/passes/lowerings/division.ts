/** Exact integer division for targets that have only some of its forms. */
import type { Value } from "../../graph/graph.js";
import { sameShape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { END } from "../../ops/slicing.js";
import type { Capabilities, Lowering } from "../capabilities.js";

/** Whether the builder knows each element, and knows it to be the same as an int32. */
function fitsInt32(b: Builder, x: Value): boolean {
  if (x.constant) return x.constant.numbers().every((element) => Math.abs(element) <= END);
  const narrowed = x.symbolic && b.cast(x, "int32").symbolic;
  return !!x.symbolic && !!narrowed && sameShape(x.symbolic, narrowed);
}

/** The remainder with the dividend's sign, from the one with the divisor's. */
function remainder(b: Builder, x: Value, y: Value): Value {
  const modulus = b.op("mod", [x, y]);
  const apart = b.and(b.notEqual(modulus, 0), b.op("xor", [b.less(x, 0), b.less(y, 0)]));
  return b.select(apart, b.sub(modulus, y), modulus);
}

/**
 * The quotient of a multiple of `y`, by long division with float32 digits. Each digit is right to 22 bits, so the
 * error goes from 2^63 to 2^42 and 2^20, and the last digit rounds to the exact rest.
 */
export function exactQuotient(b: Builder, multiple: Value, y: Value): Value {
  const digit = (rest: Value, scale = 1) => {
    const estimate = b.mul(b.div(b.cast(rest, "float32"), b.cast(y, "float32")), scale);
    return b.cast(b.op("round", [estimate]), "int64");
  };
  // The first digit errs towards zero, so that it cannot round up to 2^63.
  let quotient = digit(multiple, 1 - 2 ** -22);
  for (let i = 0; i < 2; i++) quotient = b.add(quotient, digit(b.sub(multiple, b.mul(quotient, y))));
  return quotient;
}

const has = ({ ops }: Capabilities, op: "div" | "floor_div" | "mod", dtype: "int32" | "int64") =>
  ops[op] !== undefined && (ops[op].dtypes?.includes(dtype) ?? true);

/** For a target that has `mod` of int64, and `div` or `floor_div` of int32. */
export const lowerDivision: Lowering = (b, { op, inputs: [x, y] }, _, capabilities) => {
  if (op !== "div" && op !== "floor_div" && op !== "rem" && op !== "mod") return undefined;
  if (x.dtype !== "int32" && x.dtype !== "int64") return undefined;
  if (op !== "rem" && has(capabilities, op, x.dtype)) return undefined;
  const inDType = (dtype: "int32" | "int64") => b.cast(b.op(op, [b.cast(x, dtype), b.cast(y, dtype)]), x.dtype);
  if (x.dtype === "int32") {
    if (op === "div") return b.op("floor_div", [b.sub(x, b.op("rem", [x, y])), y]);
    return op === "mod" ? b.sub(x, b.mul(b.op("floor_div", [x, y]), y)) : remainder(b, x, y);
  }
  if (fitsInt32(b, x) && fitsInt32(b, y)) return inDType("int32");
  if (op === "rem") return remainder(b, x, y);
  return op === "div" ? exactQuotient(b, b.sub(x, b.op("rem", [x, y])), y) : undefined;
};
