/**
 * Gives a result back the infinities and NaN that its kernel loses.
 *
 * Some kernels clamp each result to the finite floats. The same op on smaller operands tells a clamped result from one that
 * truly is the largest float, as masks often are:
 *
 *     y = a / b   →   select(|y| = largest and |a·k / b| ≠ largest·k, ±∞, y)
 *
 * Others take a number in place of NaN. The operands show where it belongs:
 *
 *     y = max(a, b)   →   select(is_nan(a) or is_nan(b), NaN, y)
 */
import { type DType, isFloat } from "../../graph/dtype.js";
import type { Call, OpName, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { largestFinite } from "../../ops/recipes/special.js";
import { isFiniteThroughout } from "../rounding.js";

/** A power of two, so that it scales exactly. An infinity is missed only where the model multiplies it by this very number. */
const shrinkingFor = (dtype: DType) => (dtype === "float16" ? 2 ** -11 : 2 ** -37);

/**
 * Which of an op's operands have to shrink for its result to shrink as much. Other ops get no second look, as a power
 * or a weighted sum is not the largest float by design.
 */
export const SHRUNK_OPERANDS: { readonly [K in OpName]?: readonly number[] } = {
  add: [0, 1],
  sub: [0, 1],
  mul: [0],
  div: [0],
  max_pool: [0],
  reduce_max: [0],
  reduce_min: [0],
  scatter_nd: [0, 2],
};

function isClamped(b: Builder, call: Call, y: Value): Value {
  const largest = largestFinite(y.dtype);
  const isLargest = b.equal(b.abs(y), largest);
  const slots = SHRUNK_OPERANDS[call.op];
  if (!slots) return isLargest;
  const factor = shrinkingFor(y.dtype);
  const shrunk = call.inputs.map((x, i) => (slots.includes(i) ? b.mul(x, factor) : x));
  const [smaller] = b.emit({ ...call, inputs: shrunk });
  return b.and(isLargest, b.notEqual(b.abs(smaller), largest * factor));
}

/** `y` is the call's result. */
export function withInfinities(b: Builder, call: Call, y: Value): Value {
  const infinity = b.select(b.less(y, 0), b.scalar(-Infinity, y.dtype), Infinity);
  return b.select(isClamped(b, call, y), infinity, y);
}

const isOpen = ({ dtype, constant }: Value) => isFloat(dtype) && !(constant && isFiniteThroughout(constant));

const nanIn = (b: Builder, x: Value) => b.op("is_nan", [x]);

/** The windows that hold a NaN. Their weights, if any, all count. */
function windowsWithNaN(b: Builder, call: Call): Value {
  const [x, weights] = call.inputs;
  const marks = b.cast(nanIn(b, x), x.dtype);
  const inputs = weights ? [marks, b.full(weights.shape, 1, x.dtype)] : [marks];
  return b.greater(b.emit({ ...call, inputs })[0], 0);
}

function elementsWithNaN(b: Builder, { inputs }: Call): Value {
  const marks = inputs.filter(isOpen).map((x) => nanIn(b, x));
  return marks.reduce((found, more) => b.or(found, more));
}

function reachedByNaN(b: Builder, call: Call, y: Value): Value {
  switch (call.op) {
    case "reduce_max":
    case "reduce_min":
      return b.op("reduce_any", [nanIn(b, call.inputs[0])], call.attrs);
    case "softmax":
      // The kernel leaves a NaN at its own position, and makes one of +∞.
      return b.reduce("any", nanIn(b, y), [call.attrs.axis], true);
    case "conv":
    case "max_pool":
    case "average_pool":
      return windowsWithNaN(b, call);
    default:
      return elementsWithNaN(b, call);
  }
}

/** `y` is the call's result. */
export function withNaN(b: Builder, call: Call, y: Value): Value {
  // An op on constants is left where its result is too large to fold.
  if (!call.inputs.some(isOpen)) return y;
  return b.select(reachedByNaN(b, call, y), Number.NaN, y);
}
