/**
 * For targets that have 8- and 16-bit integers only as inputs and outputs. Lowering has each op compute in a wider
 * dtype and cast back, so all that is left of such an integer is a cast to it and one from it. These two become the
 * arithmetic that wraps:
 *
 *   float32(uint8(x))   →   float32(int32(x) mod 256)
 */
import { BYTES, type DType, extremes, isFloat, isInteger } from "../../graph/dtype.js";
import { type Call, producedBy, type Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { definitionOf } from "../../ops/index.js";
import type { Lowering } from "../capabilities.js";
import { liesWithin } from "./bounds.js";

export const isSmallInteger = (dtype: DType): boolean => isInteger(dtype) && BYTES[dtype] <= 2;

/** The dtype of 32 bits that holds a narrower one, or else the dtype itself. */
export function computableDType(dtype: DType): DType {
  if (dtype === "string" || BYTES[dtype] > 2) return dtype;
  return isFloat(dtype) ? "float32" : "int32";
}

/** Whether a cast reads a small integer that the graph computes. */
export const isChainedCast = ({ inputs: [x] }: Call<"cast">): boolean =>
  isSmallInteger(x.dtype) && x.producer !== undefined;

/** What a cast to `dtype` gives, as an int32. A float that does not fit has no defined result. */
function wrapped(b: Builder, x: Value, dtype: DType): Value {
  const whole = b.cast(x, "int32");
  const [lowest, highest] = extremes(dtype).map(Number);
  if (isFloat(x.dtype) || liesWithin(x, lowest, highest)) return whole;
  return b.add(b.mod(b.sub(whole, lowest), 2 ** (8 * BYTES[dtype])), lowest);
}

export const holdInInt32: Lowering = (b, call) => {
  if (call.op !== "cast" || !isChainedCast(call)) return undefined;
  const [small] = call.inputs;
  const { to } = call.attrs;
  const rounding = producedBy(small, "quantize");
  if (rounding) {
    const [spelled] = [definitionOf(rounding).decompose?.(b, rounding.inputs, rounding.attrs) ?? []].flat();
    return b.cast(spelled, to);
  }
  const source = producedBy(small, "cast")?.inputs[0];
  // Without one, the operand's own op has yet to be widened.
  return source && b.cast(wrapped(b, source, small.dtype), to);
};
