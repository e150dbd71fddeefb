/** What ONNX Runtime's quantisers write. */
import { refuse } from "../../../../../graph/errors.js";
import type { Value } from "../../../../../graph/graph.js";
import { indices, movingAxis, resolveAxis } from "../../../../../graph/shape.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { OnnxNode, Translator, Translators } from "../../node.js";
import { averagePool } from "../convolution.js";
import { scaledProduct } from "../matrices.js";
import { biasOf, dequantized, dynamicLevels, integerProduct, quantizationOps, requantized } from "../quantization.js";
import { dynamicLstm } from "../recurrent.js";
import { alongAxis } from "../reductions.js";

export function scaledIntegerProduct(
  b: Builder,
  operands: readonly Value[],
  scales: readonly Value[],
  zeros: readonly (Value | undefined)[],
): Value {
  return b.mul(b.cast(integerProduct(b, operands, zeros), scales[0].dtype), b.mul(scales[0], scales[1]));
}

const unary =
  (apply: (b: Builder, node: OnnxNode, x: Value) => Value): Translator =>
  (b, node) =>
    requantized(b, node, apply(b, node, dequantized(b, node, 0)), 3);

const binary =
  (op: "add" | "mul"): Translator =>
  (b, node) =>
    requantized(b, node, b.op(op, [dequantized(b, node, 0), dequantized(b, node, 3)]), 6);

const pooling = (pool: (b: Builder, node: OnnxNode, x: Value) => Value) =>
  unary((b, node, x) => {
    const channels = node.flag("channels_last") ? x.rank - 1 : 1;
    return b.transpose(pool(b, node, b.transpose(x, movingAxis(x.rank, channels, 1))), movingAxis(x.rank, 1, channels));
  });

/** The fields of `bits` bits in each byte of the last axis, lowest first. */
function unpacked(b: Builder, bytes: Value, bits: number): Value {
  if (bits === 8) return bytes;
  if (bits !== 2 && bits !== 4) refuse(`weights of ${bits} bits are not supported`);
  const field = (i: number) =>
    b.op("bit_and", [b.op("shift_right", [bytes, b.scalar(i * bits, "uint8")]), b.scalar((1 << bits) - 1, "uint8")]);
  return b.reshape(b.stack(indices(8 / bits).map(field), -1), [...bytes.shape.slice(0, -1), -1]);
}

/** Each of the N rows of the weights has its K values in blocks, with a scale and a zero point for each block. */
function matMulNBits(b: Builder, node: OnnxNode): Value {
  // It allows the runtime to round the input, and does not ask it to.
  node.ignore("accuracy_level");
  const k = node.count("K");
  const n = node.count("N");
  const block = node.count("block_size");
  const bits = node.count("bits", 4);
  const [x, packed, scales] = node.inputs(3);
  const given = node.optional(3);
  const bias = node.optional(5);
  const blocks = Math.ceil(k / block);
  const perBlock = (entries: Value) => b.unsqueeze(b.cast(b.slice(entries, 1, 0, blocks), x.dtype), [2]);
  const rows = given && b.reshape(given, [n, -1]);
  const zero = rows ? perBlock(rows.dtype === "uint8" ? unpacked(b, rows, bits) : rows) : 2 ** (bits - 1);
  const levels = b.cast(unpacked(b, b.reshape(packed, [n, blocks, -1]), bits), x.dtype);
  const weights = b.reshape(b.mul(b.sub(levels, zero), perBlock(b.reshape(scales, [n, blocks]))), [n, -1]);
  return b.add(b.matmul(x, b.transpose(b.slice(weights, 1, 0, k), [1, 0])), bias ?? 0);
}

function qGemm(b: Builder, node: OnnxNode): Value {
  const product = scaledProduct(b, node, dequantized(b, node, 0), dequantized(b, node, 3, node.flag("transB") ? 0 : 1));
  const bias = biasOf(b, node.optional(6), [b.mul(node.input(1), node.float("alpha", 1)), node.input(4)]);
  const y = b.add(product, bias ?? 0);
  return node.optional(7) ? requantized(b, node, y, 7) : y;
}

export const fusedQuantizedOps: Translators = {
  DequantizeLinear: quantizationOps.DequantizeLinear,
  QuantizeLinear: quantizationOps.QuantizeLinear,

  DynamicQuantizeLSTM: dynamicLstm,
  DynamicQuantizeMatMul(b, node) {
    const [levels, scale, zero] = dynamicLevels(b, node.x);
    return b.add(
      scaledIntegerProduct(b, [levels, node.input(1)], [scale, node.input(2)], [zero, node.optional(3)]),
      node.optional(4) ?? 0,
    );
  },
  MatMulIntegerToFloat(b, node) {
    const [x, y, ...scales] = node.inputs(4);
    return b.add(scaledIntegerProduct(b, [x, y], scales, [node.optional(4), node.optional(5)]), node.optional(6) ?? 0);
  },
  MatMulNBits: matMulNBits,
  QGemm: qGemm,

  QLinearAdd: binary("add"),
  QLinearAveragePool: pooling(averagePool),
  QLinearConcat(b, node) {
    const parts = indices(Math.floor(node.inputCount / 3)).map((i) => dequantized(b, node, 2 + 3 * i));
    return requantized(b, node, b.concat(parts, node.int("axis")), 0, node.input(2));
  },
  QLinearGlobalAveragePool: pooling((b, _, x) => b.mean(x, indices(x.rank).slice(2), true)),
  QLinearLeakyRelu: unary((b, node, x) => b.op("leaky_relu", [x], { alpha: node.float("alpha", 0.01) })),
  QLinearMul: binary("mul"),
  QLinearSigmoid: unary((b, _, x) => b.sigmoid(x)),
  QLinearSoftmax: unary((b, node, x) =>
    alongAxis(b, x, resolveAxis(node.int("axis", -1), x.rank), node.int("opset"), "softmax"),
  ),
  QLinearWhere: (b, node) =>
    requantized(b, node, b.select(node.x, dequantized(b, node, 1), dequantized(b, node, 4)), 7, node.input(1)),
};
