import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { OnnxNode, Translators } from "../node.js";

/** [batch, length, heads·size] as [batch, heads, length, size]. */
export function splitHeads(b: Builder, x: Value, heads: number): Value {
  ensure(x.rank === 3, () => `an input has rank ${x.rank}, not 3`);
  return b.transpose(b.reshape(x, [x.shape[0], x.shape[1], heads, D.floorDiv(x.shape[2], heads)]), [0, 2, 1, 3]);
}

export function mergeHeads(b: Builder, x: Value): Value {
  const [batch, heads, length, size] = x.shape;
  return b.reshape(b.transpose(x, [0, 2, 1, 3]), [batch, length, D.mul(heads, size)]);
}

/** A product in which several heads of `x` may share one of `y`. They become more rows, so `y` is never repeated. */
export function headProduct(b: Builder, x: Value, y: Value, transposeB: boolean): Value {
  const [batch, heads, length, size] = x.shape;
  const shared = y.shape[1];
  if (D.same(heads, shared)) return b.op("matmul", [x, y], { transposeA: false, transposeB });
  const group = D.floorDiv(fixedSize(heads, "the number of heads"), fixedSize(shared, "the number of heads"));
  const product = headProduct(b, b.reshape(x, [batch, shared, D.mul(group, length), size]), y, transposeB);
  return b.reshape(product, [batch, heads, length, product.shape[3]]);
}

/** q·kᵀ, times the node's scale, or by default over the root of the heads' size. */
export function attentionScores(b: Builder, node: OnnxNode, q: Value, k: Value): Value {
  const scale = node.float("scale", 0) || 1 / Math.sqrt(fixedSize(q.shape[3], "the size of a head"));
  return headProduct(b, b.mul(q, scale), k, true);
}

export function softCap(b: Builder, node: OnnxNode, scores: Value): Value {
  const cap = node.float("softcap", 0);
  return cap > 0 ? b.mul(b.tanh(b.div(scores, cap)), cap) : scores;
}

export const withPast = (b: Builder, past: Value | undefined, x: Value): Value => (past ? b.concat([past, x], 2) : x);

/** [queries, keys]: whether the key is no later than the query, which stands behind `past` earlier keys. */
export function causalMask(b: Builder, scores: Value, past: Value | number): Value {
  return b.lessEqual(b.range(b.size(scores, 3)), b.add(b.unsqueeze(b.range(b.size(scores, 2)), [1]), past));
}

/** [batch, 1, 1, keys]: whether the key lies before its batch entry's end. */
export function lengthMask(b: Builder, scores: Value, ends: Value): Value {
  return b.less(b.range(b.size(scores, 3)), b.unsqueeze(b.cast(ends, "int64"), [1, 2, 3]));
}

function attention(b: Builder, node: OnnxNode): Value[] {
  const packed = node.x.rank === 3;
  node.ignore("q_num_heads", "kv_num_heads");
  const [q, newKeys, newValues] = ["q_num_heads", "kv_num_heads", "kv_num_heads"].map((heads, i) =>
    packed ? splitHeads(b, node.input(i), node.count(heads)) : node.ranked(i, 4),
  );
  const mask = node.optional(3);
  const pastKeys = node.optional(4);
  const lengths = node.optional(6);
  const k = withPast(b, pastKeys, newKeys);
  const v = withPast(b, node.optional(5), newValues);
  const scores = attentionScores(b, node, q, k);

  const asBias = (m: Value) => (m.dtype === "bool" ? b.select(m, b.scalar(0, q.dtype), -Infinity) : m);
  const biases: Value[] = [];
  if (mask) {
    ensure(mask.rank > 0, "the mask is a scalar");
    // From opset 24 a mask may be shorter than the keys, and hides the rest.
    const short = node.opset < 24 ? 0 : b.sub(b.size(scores, 3), b.size(mask, mask.rank - 1));
    biases.push(b.pad(asBias(mask), repeated(0, mask.rank), [...repeated(0, mask.rank - 1), short], -Infinity));
  }
  if (node.flag("is_causal")) biases.push(asBias(causalMask(b, scores, pastKeys ? b.size(pastKeys, 2) : 0)));
  if (lengths) biases.push(asBias(lengthMask(b, scores, lengths)));
  const biased = b.add(
    scores,
    biases.reduce((sum, bias) => b.add(sum, bias), b.scalar(0, q.dtype)),
  );
  const capped = softCap(b, node, biased);
  const weights = b.cast(
    b.op("softmax", [b.cast(capped, node.dtype("softmax_precision", q.dtype))], { axis: 3 }),
    q.dtype,
  );
  const y = headProduct(b, weights, v, false);
  return [packed ? mergeHeads(b, y) : y, k, v, [scores, biased, capped, weights][node.int("qk_matmul_output_mode", 0)]];
}

/** Turns pairs of features of x [batch, heads, length, size] by angles [batch, length, pairs]. Later features stay. */
export function rotate(b: Builder, x: Value, angles: readonly Value[], interleaved: boolean): Value {
  const [cos, sin] = angles.map((part) => b.unsqueeze(part, [-3]));
  const pairs = fixedSize(cos.shape[cos.rank - 1], "the number of rotated pairs");
  const part = (start: number, end: number, step: number) =>
    b.op("slice", [x, b.vector([start]), b.vector([end])], { axes: [3], steps: [step] });
  const [u, v] = interleaved
    ? [part(0, 2 * pairs, 2), part(1, 2 * pairs, 2)]
    : [part(0, pairs, 1), part(pairs, 2 * pairs, 1)];
  const turned = [b.sub(b.mul(u, cos), b.mul(v, sin)), b.add(b.mul(u, sin), b.mul(v, cos))];
  const joined = interleaved
    ? [
        b.reshape(
          b.concat(
            turned.map((half) => b.unsqueeze(half, [4])),
            4,
          ),
          x.shape.with(3, 2 * pairs),
        ),
      ]
    : turned;
  return b.concat([...joined, b.slice(x, 3, 2 * pairs)], 3);
}

/** The node's first input, of rank 3 or 4, rotated. */
export function rotaryEmbedding(b: Builder, node: OnnxNode, angles: readonly Value[], heads: () => number): Value {
  node.ignore("num_heads");
  const packed = node.x.rank === 3;
  const x = packed ? splitHeads(b, node.x, heads()) : node.ranked(0, 4);
  const turned = node.int("rotary_embedding_dim", 0) === 0 ? x.shape[3] : node.count("rotary_embedding_dim");
  const pairs = D.floorDiv(turned, 2);
  const y = rotate(
    b,
    x,
    angles.map((part) => b.slice(part, part.rank - 1, 0, pairs)),
    node.flag("interleaved"),
  );
  return packed ? mergeHeads(b, y) : y;
}

export const attentionOps: Translators = {
  Attention: attention,
  RotaryEmbedding(b, node) {
    const positions = node.optional(3);
    const angles = [node.input(1), node.input(2)].map((table) => (positions ? b.gather(table, positions) : table));
    return rotaryEmbedding(b, node, angles, () => node.count("num_heads"));
  },
};
