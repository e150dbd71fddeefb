/** Quantised ops, as float ops between `dequantize` and `quantize`. */
import { TensorProto_DataType as T } from "onnx-buf";
import { extremes, isFloat } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, resolveAxis } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { OnnxNode, Translators } from "../node.js";
import { dtypeOf, NARROW_TYPES } from "../tensors.js";
import { conv, convAttributes } from "./convolution.js";

/** A scale and a zero point as the core ops take them: both scalars, or both vectors. */
function scaling(b: Builder, scale: Value, zero: Value): Value[] {
  const [s, z] = [scale, zero].map((v) => (v.shape.every((size) => size === 1) ? b.reshape(v, []) : v));
  return [b.broadcast(s, z.shape), b.broadcast(z, s.shape)];
}

export function dequantize(b: Builder, q: Value, scale: Value, zero: Value | undefined, axis: number): Value {
  const [s, z] = scaling(b, scale, zero ?? b.scalar(0, q.dtype));
  return b.op("dequantize", [q, s, z], { axis: s.rank ? resolveAxis(axis, q.rank) : 0 });
}

export function quantize(b: Builder, x: Value, scale: Value, zero: Value, axis = 1): Value {
  const [s, z] = scaling(b, scale, zero);
  return b.op("quantize", [b.cast(x, s.dtype), s, z], { axis: s.rank ? resolveAxis(axis, x.rank) : 0 });
}

/** Input `first`, with its scale and its zero point in the two inputs behind it. */
export const dequantized = (b: Builder, node: OnnxNode, first: number, axis = 0): Value =>
  dequantize(b, node.input(first), node.input(first + 1), node.optional(first + 2), axis);

/** Repeats each entry along `axis` for the `block` elements of `x` that share it. */
export function perBlock(b: Builder, entries: Value, x: Value, axis: number, block: number): Value {
  return b.gather(entries, b.div(b.range(b.size(x, axis)), block), axis);
}

/** A scale or a zero point, shaped to broadcast against the node's first input. */
function spread(b: Builder, node: OnnxNode, parameter: Value): Value {
  const { x } = node;
  const block = node.int("block_size", 0);
  if (parameter.shape.every((size) => size === 1)) return b.reshape(parameter, []);
  if (block > 0) return perBlock(b, parameter, x, node.axis(1), block);
  return b.unsqueeze(parameter, indices(x.rank - node.axis(1)).slice(1));
}

function dequantizeLinear(b: Builder, node: OnnxNode): Value {
  const [q, given] = node.inputs(2);
  const zero = node.optional(2);
  const axis = node.int("axis", 1);
  const scale = b.cast(given, node.dtype("output_dtype", given.dtype));
  if (node.int("block_size", 0) === 0 && !isFloat(q.dtype)) return dequantize(b, q, scale, zero, axis);
  // A 16-bit float does not hold every integer of 16 bits.
  const float = (value: Value) => b.cast(value, "float32");
  const shifted = b.sub(float(q), zero ? spread(b, node, float(zero)) : 0);
  return b.cast(b.mul(shifted, spread(b, node, float(scale))), scale.dtype);
}

function quantizeLinear(b: Builder, node: OnnxNode): Value {
  // Only 8-bit floats can fail to saturate.
  node.ignore("saturate");
  const [x, given] = node.inputs(2);
  const zero = node.optional(2);
  const axis = node.int("axis", 1);
  const scale = b.cast(given, node.dtype("precision", isFloat(given.dtype) ? given.dtype : "float32"));
  const type = node.int("output_dtype", 0) || node.storedType(2);
  const narrow = NARROW_TYPES.get(type ?? T.UNDEFINED);
  const dtype = zero?.dtype ?? narrow?.dtype ?? dtypeOf(type ?? T.UINT8);
  if (isFloat(dtype)) refuse("quantising to floats of 8 bits or fewer is not supported");
  if (node.int("block_size", 0) === 0 && !narrow) return quantize(b, x, scale, zero ?? b.scalar(0, dtype), axis);
  const levels = narrow ? indices(1 << narrow.bits).map(narrow.decode) : extremes(dtype).map(Number);
  const steps = b.op("round", [b.div(b.cast(x, "float32"), spread(b, node, b.cast(scale, "float32")))]);
  const shifted = b.add(steps, zero ? spread(b, node, b.cast(zero, "float32")) : 0);
  return b.cast(b.clip(shifted, Math.min(...levels), Math.max(...levels)), dtype);
}

/** The uint8 levels of `x` over its own range, its scale and its zero point, all still as floats. */
export function dynamicLevels(b: Builder, x: Value): Value[] {
  const axes = indices(x.rank);
  const low = b.min(b.reduce("min", x, axes), 0);
  const high = b.max(b.reduce("max", x, axes), 0);
  const scale = b.select(b.equal(low, high), 1, b.div(b.sub(high, low), 255));
  const zero = b.op("round", [b.clip(b.div(b.neg(low), scale), 0, 255)]);
  return [b.clip(b.add(b.op("round", [b.div(x, scale)]), zero), 0, 255), scale, zero];
}

/** float32 sums of this many products of two differences of 8-bit integers are exact. */
const EXACT_TERMS = Math.floor(2 ** 24 / 255 ** 2);

/** An int32 sum over `depth` places, of which float32 sums `step` at a time. Few runtimes multiply integer matrices. */
function exactSum(b: Builder, depth: number, step: number, part: (start: number, end: number) => Value): Value {
  ensure(depth < 2 ** 24, () => `a sum over ${depth} products is past every integer's range`);
  return indices(Math.max(Math.ceil(depth / step), 1))
    .map((i) => b.cast(part(i * step, (i + 1) * step), "int32"))
    .reduce((sum, term) => b.add(sum, term));
}

/** q - zero, in float32. Weights stay 8 bits wide in the file. A vector of zero points runs along `axis`. */
function centred(b: Builder, q: Value, zero: Value | undefined, axis: number): Value {
  if (q.constant && (!zero || (zero.constant && zero.rank < 2)))
    return dequantize(b, q, b.scalar(1, "float32"), zero, axis);
  const aligned =
    zero?.rank === 1 && q.rank > 1 ? b.unsqueeze(zero, indices(q.rank - resolveAxis(axis, q.rank)).slice(1)) : zero;
  return b.sub(b.cast(q, "float32"), aligned ? b.cast(aligned, "float32") : 0);
}

export function integerProduct(
  b: Builder,
  [x, y]: readonly Value[],
  [xZero, yZero]: readonly (Value | undefined)[],
): Value {
  const inner = Math.max(y.rank - 2, 0);
  const depth = typeof y.shape[inner] === "number" ? y.shape[inner] : fixedSize(x.shape[x.rank - 1], "the inner size");
  const rows = centred(b, x, xZero, -2);
  return exactSum(b, depth, EXACT_TERMS, (start, end) =>
    b.matmul(b.slice(rows, -1, start, end), centred(b, b.slice(y, inner, start, end), yZero, -1)),
  );
}

function convInteger(b: Builder, node: OnnxNode): Value {
  const [image, w] = node.inputs(2);
  const x = centred(b, image, node.optional(2), 1);
  const attrs = convAttributes(node, image, w);
  const [depth, ...kernel] = w.shape.slice(1).map((size) => fixedSize(size, "the weights' size"));
  const step = Math.floor(EXACT_TERMS / countOf(kernel));
  if (step === 0) refuse(`kernels of more than ${EXACT_TERMS} places are not supported`);
  const grouped = b.reshape(x, [x.shape[0], attrs.groups, depth, ...x.shape.slice(2)]);
  return exactSum(b, depth, step, (start, end) => {
    const channels = b.reshape(
      b.slice(grouped, 2, start, end),
      x.shape.with(1, attrs.groups * (Math.min(end, depth) - start)),
    );
    return b.op("conv", [channels, centred(b, b.slice(w, 1, start, end), node.optional(3), 0)], attrs);
  });
}

/** An int32 bias has the product of its operands' scales. */
export function biasOf(b: Builder, bias: Value | undefined, scales: readonly Value[]): Value | undefined {
  return bias && dequantize(b, bias, b.mul(scales[0], scales[1]), undefined, -1);
}

/** The result of a QLinear op, whose scale and zero point are the inputs `first` and the one behind it. */
export const requantized = (b: Builder, node: OnnxNode, y: Value, first: number, like = node.x): Value =>
  quantize(b, y, node.input(first), node.optional(first + 1) ?? b.scalar(0, like.dtype));

export const quantizationOps: Translators = {
  ConvInteger: convInteger,
  DequantizeLinear: dequantizeLinear,
  DynamicQuantizeLinear(b, { x }) {
    const [levels, scale, zero] = dynamicLevels(b, x);
    return [b.cast(levels, "uint8"), scale, b.cast(zero, "uint8")];
  },
  MatMulInteger: (b, node) => integerProduct(b, node.inputs(2), [node.optional(2), node.optional(3)]),
  QLinearConv(b, node) {
    const bias = biasOf(b, node.optional(8), [node.input(1), node.input(4)]);
    return requantized(b, node, conv(b, node, dequantized(b, node, 0), dequantized(b, node, 3), bias), 6);
  },
  QLinearMatMul: (b, node) =>
    requantized(b, node, b.matmul(dequantized(b, node, 0, -2), dequantized(b, node, 3, -1)), 6),
  QuantizeLinear: quantizeLinear,
};
