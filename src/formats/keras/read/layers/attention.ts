import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, invert, resolveAxes, withoutAxes } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { transposeMatrices } from "../../../../ops/products.js";
import { ensureLeastRank } from "../../../../ops/recipes/operands.js";
import type { Call, Result } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { flatten, KerasTensor, type Settings } from "../settings.js";
import { MASKED_SCORE, maskedSoftmax } from "./activations.js";
import { withBias } from "./core.js";
import { repeatAlong } from "./reshaping.js";

/** [queries, keys]: how far each query lies after each key. */
function distances(b: Builder, query: Value, key: Value, axis: number): Value {
  const positions = (x: Value) => b.cast(b.range(b.size(x, axis)), "int32");
  return b.sub(b.unsqueeze(positions(query), [1]), positions(key));
}

function allOf(b: Builder, masks: readonly (Value | undefined | false)[]): Value | undefined {
  const given = masks.filter((mask) => mask !== undefined && mask !== false);
  return given[0] && given.reduce((x, y) => b.and(x, y));
}

const withScores = (call: Call, output: KerasTensor, scores: Value): Result =>
  call.flag("return_attention_scores") ? [output, scores] : output;

/** Attention on [query, value, key], without projections. */
function plainAttention(
  score: (call: Call, query: Value, key: Value) => Value,
  weights: Definition["weights"],
): Definition {
  return {
    weights,
    translate(call) {
      const { b } = call;
      const inputs = call.tensors();
      ensure(
        inputs.length > 1,
        "it takes [query, value]. If it is a custom layer, export a SavedModel and convert that",
      );
      const [query, value, key = value] = inputs.map((input) => call.autocast(input.value));
      const given = flatten(call.get("mask") ?? []).map((mask) =>
        mask instanceof KerasTensor ? mask.value : undefined,
      );
      const [queryMask, valueMask] = given.some(Boolean) ? given : inputs.map(({ mask }) => mask);
      const isCausal = call.flag(call.flag("causal") ? "causal" : "use_causal_mask");
      const causal = isCausal && b.greaterEqual(distances(b, query, key, -2), 0);
      const allowed = allOf(b, [valueMask && b.unsqueeze(valueMask, [-2]), causal]);
      const raw = score(call, query, key);
      const logits = allowed ? b.add(raw, b.mul(b.cast(b.not(allowed), raw.dtype), MASKED_SCORE)) : raw;
      const scores = maskedSoftmax(call, logits, undefined, [-1]);
      const output = b.matmul(scores, value);
      const kept = queryMask ? b.select(b.unsqueeze(queryMask, [-1]), output, 0) : output;
      return withScores(call, new KerasTensor(kept, queryMask), scores);
    },
  };
}

function scaled(call: Call, x: Value): Value {
  const scale = call.optionalWeight("scale");
  return scale ? call.b.mul(x, scale) : x;
}

const pairSums = (b: Builder, query: Value, key: Value) => b.add(b.unsqueeze(query, [-2]), b.unsqueeze(key, [-3]));

const isConcat = (config: Settings) => config.choice("score_mode", { dot: false, concat: true }, "dot");

function luongScore(call: Call, query: Value, key: Value): Value {
  const { b } = call;
  if (!isConcat(call)) return scaled(call, b.matmul(query, transposeMatrices(b, key)));
  return b.mul(b.sum(b.tanh(scaled(call, pairSums(b, query, key))), [-1]), call.weight("concat_score_weight"));
}

const additiveScore = (call: Call, query: Value, key: Value) =>
  call.b.sum(scaled(call, call.b.tanh(pairSums(call.b, query, key))), [-1]);

/** Contracts the last `depth` axes of `x` with a projection's kernel, as one matrix product. */
function project(call: Call, x: Value, name: string, depth = 1, scale = 1): Value {
  const { b } = call;
  const kernel = call.weight(`${name}_dense/kernel`);
  const bias = call.optionalWeight(`${name}_dense/bias`);
  const leading = x.shape.slice(0, -depth);
  const inner = b.count(kernel.shape.slice(0, depth));
  const outer = kernel.shape.slice(depth);
  const product = b.matmul(b.reshape(x, [...leading, inner]), b.mul(b.reshape(kernel, [inner, b.count(outer)]), scale));
  return b.reshape(bias ? b.add(product, b.mul(b.reshape(bias, [-1]), scale)) : product, [...leading, ...outer]);
}

/** Which keys each query may see: [batch, queries, keys], or whatever shape an explicit mask has. */
function allowedKeys(call: Call, inputs: readonly KerasTensor[], queryMask: Value | undefined): Value | undefined {
  const { b } = call;
  const passed = (key: string) => (call.has(key) ? call.operand(key, "bool") : undefined);
  const [query, value, key] = inputs;
  const keyMasks = [passed("value_mask") ?? value.mask, passed("key_mask") ?? (call.has("key") ? key.mask : undefined)];
  const distance = () => b.unsqueeze(distances(b, query.value, value.value, 1), [0]);
  return allOf(b, [
    queryMask && b.unsqueeze(queryMask, [-1]),
    ...keyMasks.map((mask) => mask && b.unsqueeze(mask, [-2])),
    call.flag("use_causal_mask") && b.greaterEqual(distance(), 0),
    call.has("sliding_window") && b.less(b.abs(distance()), call.int("sliding_window")),
    passed("attention_mask"),
  ]);
}

function multiHead(call: Call, keySize: number, repeats: number, clearsMasks: boolean): Result {
  const { b, version } = call;
  const heedsMasks = call.since("attentionHeedsInputMasks");
  const inputs = ["query", "value", call.has("key") ? "key" : "value"]
    .map((key) => call.tensor(key))
    .map((input) => (heedsMasks ? input : new KerasTensor(input.value)));
  const [query, value, key] = inputs.map((input) => call.autocast(input.value));
  ensureLeastRank(query, 3);
  const passedMask = call.has("query_mask") && !clearsMasks ? call.operand("query_mask", "bool") : undefined;
  const ownMask = inputs[0].mask;
  let allowed = allowedKeys(call, inputs, passedMask ?? ownMask);
  if (clearsMasks) for (const input of inputs) input.mask = undefined;

  // […, heads, size] is ordered as [other axes…, heads, attended axes…, size], and the attended axes become one.
  const axes = resolveAxes(call.ints("attention_axes", indices(query.rank - 1).slice(1)), query.rank);
  const batch = withoutAxes(indices(query.rank), axes);
  const perm = [...batch, ...axes, query.rank];
  const grouped = (x: Value) => repeatAlong(b, x, x.rank - 2, repeats);
  const heads = [
    project(call, query, "query", 1, keySize ** -0.5),
    grouped(project(call, key, "key")),
    grouped(project(call, value, "value")),
  ].map((x) => b.transpose(x, perm));
  const leading = heads[0].shape.slice(0, batch.length);
  const [queries, keys] = heads.map((x) => x.shape.slice(batch.length, -1));
  const [q, k, v] = heads.map((x) =>
    b.reshape(x, [...x.shape.slice(0, batch.length), b.count(x.shape.slice(batch.length, -1)), x.shape[x.rank - 1]]),
  );
  const logits = b.matmul(q, transposeMatrices(b, k));
  const spread = [...leading, ...queries, ...keys];
  while (allowed && allowed.rank < spread.length) allowed = b.unsqueeze(allowed, [-2 * axes.length - 1]);
  if (allowed && axes.length > 1) allowed = b.reshape(b.broadcast(allowed, spread), logits.shape);

  // Since Keras 3.7 the plain case has a path of its own, where a row with nothing left has equal weights.
  const isPlain = query.rank === 3 && call.number("dropout", 0) === 0 && !call.flag("return_attention_scores");
  const scores =
    allowed && isPlain && version.atLeast(3, 7)
      ? maskedSoftmax(call, b.select(allowed, logits, MASKED_SCORE), undefined, [-1])
      : maskedSoftmax(call, logits, allowed, [-1]);
  const mixed = b.transpose(
    b.reshape(b.matmul(scores, v), [...leading, ...queries, v.shape[v.rank - 1]]),
    invert(perm),
  );
  const gated = call.flag("use_gate") ? b.mul(mixed, b.sigmoid(project(call, query, "gate"))) : mixed;
  return withScores(call, new KerasTensor(project(call, gated, "output", 2), ownMask), b.reshape(scores, spread));
}

const projecting = (translate: Definition["translate"]): Definition => ({
  parameters: ["query", "value", "key"],
  weights: (config) =>
    ["query", "key", ...(config.flag("use_gate") ? ["gate"] : []), "value", "output"].flatMap((name) =>
      withBias(config, "kernel").map((weight) => weight && `${name}_dense/${weight}`),
    ),
  translate,
});

export const attentionLayers: Definitions = {
  Attention: plainAttention(luongScore, (config) => [
    config.flag("use_scale") && "scale",
    isConcat(config) && "concat_score_weight",
  ]),
  AdditiveAttention: plainAttention(additiveScore, (config) => [config.flag("use_scale", true) && "scale"]),
  MultiHeadAttention: projecting((call) => {
    call.ignore("num_heads", "value_dim", "output_shape", "query_shape", "key_shape", "value_shape");
    // Since Keras 3.8 it takes the masks off its inputs, so that later layers do not see them either.
    return multiHead(call, call.int("key_dim"), 1, call.version.atLeast(3, 8));
  }),
  GroupedQueryAttention: projecting((call) => {
    const [queries] = call.sizes("num_query_heads", 1);
    const [keys] = call.sizes("num_key_value_heads", 1);
    ensure(queries % keys === 0, "its heads do not form groups");
    return multiHead(call, call.int("head_dim"), queries / keys, false);
  }),
};
