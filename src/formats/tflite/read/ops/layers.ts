/** Products, convolutions, pools and the other layers of networks. Images are NHWC. */
import type { Dim } from "../../../../graph/dim.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { chooseBoxes } from "../../../../ops/recipes/boxes.js";
import { moveBlocks, resize, transposedConv } from "../../../../ops/recipes/images.js";
import { eachSize, ensureLeastRank, ensureRank, fixedNumbers } from "../../../../ops/recipes/operands.js";
import type { Window } from "../../../../ops/windows.js";
import { activate } from "./elementwise.js";
import type { Operator, Translator, Translators } from "./table.js";

const layout = "channels_last";

/** x·wᵀ */
export const project = (b: Builder, x: Value, w: Value): Value =>
  b.op("matmul", [x, w], { transposeA: false, transposeB: true });

interface WindowOptions {
  readonly padding: string;
  readonly strideD?: number;
  readonly strideH: number;
  readonly strideW: number;
  readonly dilationDFactor?: number;
  readonly dilationHFactor?: number;
  readonly dilationWFactor?: number;
}

function windowOf(options: WindowOptions): Window {
  const { padding, strideD, strideH, strideW, dilationDFactor = 1, dilationHFactor = 1, dilationWFactor = 1 } = options;
  const strides = strideD === undefined ? [strideH, strideW] : [strideD, strideH, strideW];
  ensure(padding !== "UNKNOWN" && strides.every((stride) => stride > 0), "the padding or a stride is invalid");
  const dilations = [dilationDFactor, dilationHFactor, dilationWFactor].slice(-strides.length);
  return { layout, strides, dilations, pads: padding === "SAME" ? "same" : repeated(0, 2 * strides.length) };
}

/** The bias, if there is one, as a list. Float16 weights may stand beside float32 images. */
function operands(node: Operator, x: Value, w: Value, biasIndex: number): Value[] {
  const bias = node.optional(biasIndex);
  return [x, w, ...(bias ? [node.b.reshape(bias, [-1])] : [])].map((operand) => node.b.cast(operand, x.dtype));
}

/** Where the image's channels are dynamic, they are taken to be the filter's, unless each has a filter of its own. */
function groupsOf(channels: Dim, each: Dim): number {
  if (each !== 1 && typeof channels !== "number") return 1;
  return fixedSize(channels, "the number of channels") / fixedSize(each, "the number of channels");
}

function convolve(
  node: Operator<"CONV_2D"> | Operator<"DEPTHWISE_CONV_2D"> | Operator<"CONV_3D">,
  x: Value,
  w: Value,
): Value {
  ensureLeastRank(w, 4);
  ensureRank(x, w.rank);
  const [channels, each] = [x, w].map(({ shape }) => shape[shape.length - 1]);
  const groups = groupsOf(channels, each);
  const y = node.b.op("conv", operands(node, x, w, 2), { ...windowOf(node.options), groups });
  return activate(node.b, y, node.options.fusedActivationFunction);
}

function convolveBack(
  node: Operator<"TRANSPOSE_CONV"> | Operator<"CONV_3D_TRANSPOSE">,
  shape: Value,
  w: Value,
  x: Value,
): Value {
  const { b, options } = node;
  const sizes = eachSize(b, shape, x.rank).slice(1, -1);
  const y = transposedConv(b, operands(node, x, w, 3), sizes, { ...windowOf(options), groups: 1 });
  return activate(b, y, options.fusedActivationFunction);
}

type Pooling = Operator<"MAX_POOL_2D">;

const poolOf = ({ options }: Pooling) => ({
  ...windowOf(options),
  kernel: [options.filterHeight, options.filterWidth],
  ceil: false,
});

const average = (node: Pooling, x: Value) => node.b.op("average_pool", [x], { ...poolOf(node), includePad: false });

const pool =
  (apply: (node: Pooling, x: Value) => Value): Translator<"MAX_POOL_2D"> =>
  (node, x) =>
    activate(node.b, apply(node, x), node.options.fusedActivationFunction);

export const layerOps: Translators = {
  FULLY_CONNECTED(node, x, w) {
    const { b, options } = node;
    if (options.weightsFormat !== "DEFAULT") refuse("shuffled weights are not supported");
    ensureRank(w, 2);
    const rows = options.keepNumDims && x.rank > 1 ? x : b.reshape(x, [-1, w.shape[1]]);
    const [, weights, bias] = operands(node, x, w, 2);
    const product = project(b, rows, weights);
    const y = activate(b, bias ? b.add(product, bias) : product, options.fusedActivationFunction);
    return options.keepNumDims && x.rank === 1 ? b.squeeze(y, [0]) : y;
  },
  BATCH_MATMUL(node, x, y) {
    const { b, options } = node;
    // Products of int8 may be summed in int32.
    const factors = [x, y].map((factor) => (node.dtype() === "int32" ? b.cast(factor, "int32") : factor));
    return b.op("matmul", factors, { transposeA: options.adjX, transposeB: options.adjY });
  },

  CONV_2D: convolve,
  DEPTHWISE_CONV_2D: (node, x, w) => convolve(node, x, node.b.transpose(w, [3, 1, 2, 0])),
  CONV_3D: (node, x, w) => convolve(node, x, node.b.transpose(w, [4, 0, 1, 2, 3])),
  TRANSPOSE_CONV: (node, shape, w, x) => convolveBack(node, shape, node.b.transpose(w, [3, 1, 2, 0]), x),
  CONV_3D_TRANSPOSE: (node, shape, w, x) => convolveBack(node, shape, node.b.transpose(w, [4, 0, 1, 2, 3]), x),

  MAX_POOL_2D: pool((node, x) => node.b.op("max_pool", [x], poolOf(node))),
  AVERAGE_POOL_2D: pool(average),
  L2_POOL_2D: pool((node, x) => node.b.sqrt(average(node, node.b.mul(x, x)))),

  RESIZE_BILINEAR: ({ b, options }, x, size) => resize(b, x, size, "linear", options),
  RESIZE_NEAREST_NEIGHBOR: ({ b, options }, x, size) => resize(b, x, size, "nearest", options),
  DEPTH_TO_SPACE: ({ b, options }, x) => b.op("depth_to_space", [x], { layout, block: options.blockSize }),
  SPACE_TO_DEPTH: ({ b, options }, x) => b.op("space_to_depth", [x], { layout, block: options.blockSize }),
  SPACE_TO_BATCH_ND: ({ b }, x, blocks, paddings) =>
    moveBlocks(b, "space_to_batch", x, fixedNumbers(blocks, "the block's shape"), paddings),
  BATCH_TO_SPACE_ND: ({ b }, x, blocks, crops) =>
    moveBlocks(b, "batch_to_space", x, fixedNumbers(blocks, "the block's shape"), crops),

  SOFTMAX({ b, options: { beta } }, x) {
    // Scaling rounds, so large logits are shifted first.
    const logits = beta === 1 ? x : b.mul(b.sub(x, b.reduce("max", x, [-1], true)), beta);
    return b.op("softmax", [logits], { axis: x.rank - 1 });
  },
  LOG_SOFTMAX: ({ b }, x) => b.op("log_softmax", [x], { axis: x.rank - 1 }),
  L2_NORMALIZATION: ({ b, options }, x) =>
    activate(b, b.div(x, b.max(b.sqrt(b.sum(b.mul(x, x), [-1], true)), 1e-6)), options.fusedActivationFunction),
  LOCAL_RESPONSE_NORMALIZATION: ({ b, options: { radius, alpha, beta, bias } }, x) =>
    b.op("lrn", [x], { layout, size: 2 * radius + 1, alpha, beta, bias }),
  INSTANCE_NORM({ b, options: { epsilon, fusedActivationFunction } }, x, scale, bias) {
    ensureRank(x, 4);
    const vectors = [scale, bias].map((vector) => b.broadcast(b.reshape(vector, [-1]), x.shape.slice(-1)));
    return activate(b, b.op("instance_norm", [x, ...vectors], { layout, epsilon }), fusedActivationFunction);
  },
  RMS_NORM({ b, options: { epsilon } }, x, scale) {
    ensureLeastRank(x, 1);
    return b.op("rms_norm", [x, b.broadcast(b.reshape(scale, [-1]), x.shape.slice(-1))], {
      axes: [x.rank - 1],
      epsilon,
    });
  },

  NON_MAX_SUPPRESSION_V4({ b }, boxes, scores, most, overlap, threshold) {
    const { positions, count } = chooseBoxes(b, boxes, scores, { most, overlap, threshold, asTflite: true }, true);
    return [positions, count];
  },
  NON_MAX_SUPPRESSION_V5({ b }, boxes, scores, most, overlap, threshold, sigma) {
    const chosen = chooseBoxes(b, boxes, scores, { most, overlap, threshold, sigma, asTflite: true }, true);
    return [chosen.positions, chosen.scores, chosen.count];
  },
};
