/** ONNX Runtime's attention ops. Heads are [batch, heads, length, size] throughout. */

import * as D from "../../../../../graph/dim.js";
import { ensure, refuse } from "../../../../../graph/errors.js";
import type { Value } from "../../../../../graph/graph.js";
import { fixedSize } from "../../../../../graph/shape.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import { largestFinite } from "../../../../../ops/recipes/special.js";
import type { OnnxNode, Translators } from "../../node.js";
import {
  attentionScores,
  causalMask,
  headProduct,
  lengthMask,
  mergeHeads,
  rotaryEmbedding,
  rotate,
  softCap,
  splitHeads,
  withPast,
} from "../attention.js";
import { plus } from "./fusions.js";
import { scaledIntegerProduct } from "./quantization.js";

/** The score of a key that is not seen. It is finite, so that a row of nothing else gives no NaN. */
const hidden = ({ dtype }: Value) => -largestFinite(dtype);

function refuseFlags(node: OnnxNode, ...names: string[]): void {
  for (const name of names) if (node.flag(name)) refuse(`${name} is not supported`);
}

/** Which keys count. A vector holds each row's end, and then perhaps each row's start; otherwise 0 marks padding. */
function keyMask(b: Builder, scores: Value, mask: Value): Value {
  if (mask.rank > 3) refuse("masks of rank 4 are not supported");
  if (mask.rank > 1) return b.unsqueeze(b.greater(mask, 0), mask.rank === 2 ? [1, 2] : [1]);
  const batch = scores.shape[0];
  if (D.same(mask.shape[0], batch)) return lengthMask(b, scores, mask);
  const starts = b.slice(b.pad(mask, [0], [batch]), 0, batch, D.mul(batch, 2));
  return b.and(lengthMask(b, scores, b.slice(mask, 0, 0, batch)), b.not(lengthMask(b, scores, starts)));
}

function attend(
  b: Builder,
  node: OnnxNode,
  [q, k, v]: readonly Value[],
  past: Value | number,
  mask?: Value,
  bias?: Value,
): Value {
  const scores = attentionScores(b, node, q, k);
  const filter = node.float("mask_filter_value", -10000);
  const padding = mask && b.select(keyMask(b, scores, mask), b.scalar(0, q.dtype), filter);
  const biased = plus(b, plus(b, scores, bias), padding);
  const visible = node.flag("unidirectional") ? b.select(causalMask(b, scores, past), biased, hidden(scores)) : biased;
  return mergeHeads(b, headProduct(b, b.op("softmax", [visible], { axis: 3 }), v, false));
}

/** Self-attention on the projected input [batch, length, q + k + v], with the cache as [2, batch, heads, past, size]. */
function selfAttention(
  b: Builder,
  node: OnnxNode,
  projected: Value,
  past?: Value,
  mask?: Value,
  bias?: Value,
): Value[] {
  refuseFlags(node, "do_rotary", "past_present_share_buffer");
  node.ignore("rotary_embedding_dim");
  const heads = node.count("num_heads");
  const [q, ...fresh] = b
    .split(projected, 2, node.ints("qkv_hidden_sizes") ?? 3)
    .map((part) => splitHeads(b, part, heads));
  const cache = fresh.map((x, i) => withPast(b, past && b.gather(past, i), x));
  const y = attend(b, node, [q, ...cache], past ? b.size(past, 3) : 0, mask, bias);
  return node.wants(1) ? [y, b.stack(cache, 0)] : [y];
}

function multiHeadAttention(b: Builder, node: OnnxNode): Value[] {
  const heads = node.count("num_heads");
  const bias = node.optional(3);
  const pastKeys = node.optional(6);
  if (node.x.rank !== 3 || node.input(1).rank === 5) refuse("packed queries, keys and values are not supported");
  const width = fixedSize(node.x.shape[2], "the hidden size");
  // Keys and values that come as heads are those of an earlier call, and have had their bias.
  const [q, ...fresh] = node
    .inputs(3)
    .map((x, i) =>
      x.rank === 4
        ? x
        : splitHeads(b, plus(b, x, bias && b.slice(bias, 0, i * width, i < 2 ? (i + 1) * width : undefined)), heads),
    );
  const cache = fresh.map((x, i) => withPast(b, node.optional(6 + i), x));
  return [
    attend(b, node, [q, ...cache], pastKeys ? b.size(pastKeys, 2) : 0, node.optional(4), node.optional(5)),
    ...cache,
  ];
}

/** The cache has `total` places or more. Each batch entry's new rows go behind its own past, and zeros follow them. */
function updatedCache(b: Builder, past: Value | undefined, fresh: Value, starts: Value, total: Value): Value {
  const held = past ? b.size(past, 2) : b.scalar(0);
  const added = b.size(fresh, 2);
  const place = b.range(b.max(total, held));
  const offset = b.sub(place, starts);
  const source = b.select(b.less(offset, 0), place, b.add(b.min(offset, added), held));
  const rows = b.transpose(b.pad(withPast(b, past, fresh), [0, 0, 0, 0], [0, 0, 1, 0]), [0, 2, 1, 3]);
  return b.transpose(
    b.op("gather_nd", [rows, b.unsqueeze(source, [2])], { batchDims: 1, negative: false }),
    [0, 2, 1, 3],
  );
}

function groupQueryAttention(b: Builder, node: OnnxNode): Value[] {
  refuseFlags(node, "qk_output", "kv_cache_bit_width");
  for (const name of ["k_quant_type", "v_quant_type"]) node.choice(name, "NONE");
  if (node.int("smooth_softmax", -1) === 1) refuse("smooth_softmax is not supported");
  const heads = node.count("num_heads");
  const shared = node.count("kv_num_heads");
  const parts = node.optional(1)
    ? node.inputs(3).map((x, i) => splitHeads(b, x, i ? shared : heads))
    : b.split(splitHeads(b, node.x, heads + 2 * shared), 1, [heads, shared, shared]);
  const length = b.size(parts[0], 2);
  const total = b.dim(node.input(6));
  const ends = b.add(b.cast(b.reshape(node.input(5), [node.x.shape[0], 1]), "int64"), 1);
  // A first prompt is padded at its end, and starts at 0 whatever its length.
  const starts = b.select(b.equal(length, total), 0, b.sub(ends, length));
  const positions = b.add(starts, b.range(length));

  const tables = [node.optional(7), node.optional(8)];
  const given = node.optional(9);
  const interleaved = node.flag("rotary_interleaved");
  const angles = node.flag("do_rotary")
    ? tables.flatMap((table) => (table ? [b.gather(table, given ?? positions)] : []))
    : undefined;
  ensure(!angles || angles.length === 2, "do_rotary needs both tables");
  const [q, ...fresh] = parts.map((x, i) => (angles && i < 2 ? rotate(b, x, angles, interleaved) : x));
  const [k, v] = fresh.map((x, i) => updatedCache(b, node.optional(3 + i), x, starts, total));

  const scores = softCap(b, node, attentionScores(b, node, q, k));
  const bias = node.optional(10);
  const window = node.int("local_window_size", -1);
  const padded = bias && b.pad(bias, [0, 0, 0, 0], [0, 0, 0, b.sub(b.size(k, 2), b.size(bias, 3))]);
  const age = b.sub(b.unsqueeze(positions, [1, 3]), b.range(b.size(k, 2)));
  const written = b.and(b.lessEqual(0, age), lengthMask(b, scores, b.squeeze(ends, [1])));
  const visible = window < 0 ? written : b.and(written, b.less(age, window));
  const weights = b.op("softmax", [b.select(visible, plus(b, scores, padded), hidden(scores))], { axis: 3 });
  return [mergeHeads(b, headProduct(b, weights, v, false)), k, v];
}

/** A single position is that of the first token. */
function fusedRotaryEmbedding(b: Builder, node: OnnxNode): Value {
  refuseFlags(node, "is_packed_batching");
  if (node.float("scale", 1) !== 1) refuse("scale is not supported");
  const [x, given, ...tables] = node.inputs(4);
  const positions = given.rank < 2 ? b.unsqueeze(b.add(given, b.range(b.size(x, x.rank - 2))), [0]) : given;
  const heads = () =>
    node.int("num_heads", 0) || fixedSize(D.floorDiv(x.shape[2], D.mul(tables[0].shape[1], 2)), "the number of heads");
  return rotaryEmbedding(
    b,
    node,
    tables.map((table) => b.gather(table, positions)),
    heads,
  );
}

export const fusedAttentionOps: Translators = {
  Attention(b, node) {
    const projected = plus(b, b.matmul(node.ranked(0, 3), node.ranked(1, 2)), node.optional(2));
    return selfAttention(b, node, projected, node.optional(4), node.optional(3), node.optional(5));
  },
  GroupQueryAttention: groupQueryAttention,
  MultiHeadAttention: multiHeadAttention,
  QAttention(b, node) {
    const [x, w, bias, ...scales] = node.inputs(5);
    const projected = b.add(scaledIntegerProduct(b, [x, w], scales, [node.optional(6), node.optional(7)]), bias);
    return selfAttention(b, node, projected, node.optional(8), node.optional(5));
  },
  RotaryEmbedding: fusedRotaryEmbedding,
};
