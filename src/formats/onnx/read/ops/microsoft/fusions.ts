/** What ONNX Runtime's optimisers fuse, apart from attention. */
import type { Value } from "../../../../../graph/graph.js";
import { movingAxis } from "../../../../../graph/shape.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import { activate } from "../../../../../ops/recurrent.js";
import type { OnnxNode, Translators } from "../../node.js";
import { conv } from "../convolution.js";
import { swish } from "../elementwise.js";
import { gemm, scaledProduct } from "../matrices.js";
import { groupNorm, layerNorm, rmsNorm } from "../normalization.js";
import { activationNamed } from "../recurrent.js";

export const plus = (b: Builder, x: Value, addend: Value | undefined): Value => (addend ? b.add(x, addend) : x);
const gelu = (b: Builder, x: Value, approximate: boolean) => b.op("gelu", [x], { approximate });
const epsilonOf = (node: OnnxNode) => node.float("epsilon", 1e-12);

function activated(b: Builder, node: OnnxNode, x: Value, [alpha, beta]: readonly number[]): Value {
  const name = node.string("activation", "");
  if (name === "") return x;
  return name === "Clip" ? b.clip(x, alpha, beta) : activate(b, x, { kind: activationNamed(name).kind, alpha, beta });
}

function fusedMatMul(b: Builder, node: OnnxNode): Value {
  // transBatch takes the first axis, which holds the rows, to its place behind the batch axes.
  const [x, y] = ["transBatchA", "transBatchB"].map((name, i) => {
    const operand = node.input(i);
    return node.flag(name) ? b.transpose(operand, movingAxis(operand.rank, 0, operand.rank - 2)) : operand;
  });
  return scaledProduct(b, node, x, y);
}

/** The normalised embeddings, the number of words in each row, and the embeddings before the normalisation. */
function embedLayerNormalization(b: Builder, node: OnnxNode): Value[] {
  node.ignore("mask_index_type");
  const ids = node.ranked(0, 2);
  const segments = node.optional(1);
  const segmentTable = node.optional(4);
  const mask = node.optional(7);
  const positions = node.optional(8) ?? b.range(b.size(ids, 1));
  const words = b.add(b.gather(node.ranked(2, 2), ids), b.gather(node.ranked(3, 2), positions));
  const sum = plus(b, words, segments && segmentTable && b.gather(segmentTable, segments));
  const lengths = mask ? b.sum(b.cast(b.equal(mask, 1), "int32"), [1]) : b.zeros([ids.shape[0]], "int32");
  return [layerNorm(b, sum, node.input(5), node.optional(6), 2, epsilonOf(node)), lengths, sum];
}

function fusedGroupNorm(b: Builder, node: OnnxNode): Value {
  const channels = node.flag("channels_last", true) ? 3 : 1;
  const x = b.transpose(node.ranked(0, 4), movingAxis(4, channels, 1));
  const y = groupNorm(b, x, [node.input(1), node.input(2)], node.count("groups"), node.float("epsilon", 1e-5));
  return b.transpose(node.flag("activation") ? swish(b, y, 1) : y, movingAxis(4, 1, channels));
}

export const fusionOps: Translators = {
  BiasAdd: (b, node) => b.add(b.add(node.x, node.input(1)), node.input(2)),
  BiasGelu: (b, node) => gelu(b, b.add(node.x, node.input(1)), false),
  BiasSplitGelu(b, node) {
    const [value, gate] = b.split(b.add(node.x, node.input(1)), -1, 2);
    return b.mul(value, gelu(b, gate, false));
  },
  FastGelu: (b, node) => gelu(b, plus(b, node.x, node.optional(1)), true),
  Gelu: (b, { x }) => gelu(b, x, false),
  GemmFastGelu: (b, node) => gelu(b, plus(b, b.matmul(node.x, node.input(1)), node.optional(2)), true),
  QuickGelu: (b, node) => swish(b, node.x, node.float("alpha", 1.702)),

  FusedConv(b, node) {
    const y = plus(b, conv(b, node, node.x, node.input(1), node.optional(2)), node.optional(3));
    return activated(b, node, y, node.floats("activation_params") ?? []);
  },
  FusedGemm: (b, node) =>
    activated(b, node, gemm(b, node), [node.float("activation_alpha", 0), node.float("activation_beta", 0)]),
  FusedMatMul: fusedMatMul,

  EmbedLayerNormalization: embedLayerNormalization,
  GroupNorm: fusedGroupNorm,
  SkipLayerNormalization(b, node) {
    const sum = b.add(plus(b, node.x, node.optional(4)), node.input(1));
    return [
      layerNorm(b, sum, node.input(2), node.optional(3), sum.rank - 1, epsilonOf(node)),
      undefined,
      undefined,
      sum,
    ];
  },
  SkipSimplifiedLayerNormalization(b, node) {
    const sum = b.add(plus(b, node.x, node.optional(3)), node.input(1));
    return [rmsNorm(b, node, sum, node.input(2), sum.rank - 1, epsilonOf(node))[0], undefined, undefined, sum];
  },
};
