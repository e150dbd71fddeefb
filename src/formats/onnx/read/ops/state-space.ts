/** The layers of state-space and linear-attention models. Each takes its state from the last call, and gives the next. */
import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { OnnxNode, Translators } from "../node.js";

/** Far above any real model. */
const MOST_HEADS = 4096;

/** A depthwise convolution of x [batch, channels, time], behind the steps that the last call has left. */
function causalConv(b: Builder, node: OnnxNode): Value[] {
  const x = node.ranked(0, 3);
  const w = node.ranked(1, 3);
  const bias = node.optional(2);
  const dilation = node.count("dilation", 1);
  const kept = (fixedSize(w.shape[2], "a kernel's size") - 1) * dilation;
  const past = node.optional(3) ?? b.zeros([x.shape[0], x.shape[1], kept], x.dtype);
  const whole = b.concat([past, x], 2);
  const groups = fixedSize(w.shape[0], "the number of channels");
  const window = { layout: "channels_first", strides: [1], dilations: [dilation], pads: [0, 0], groups } as const;
  const y = b.op("conv", bias ? [whole, w, bias] : [whole, w], window);
  const isPlain = node.choice("activation", "none", "silu", "swish") === "none";
  return [isPlain ? y : b.mul(y, b.sigmoid(y)), b.reshape(b.slice(whole, 2, x.shape[2]), past.shape)];
}

/**
 * For each step and head, with a state S [dk, dv]:
 *   S ← exp(decay)·S;   u = beta·(v - Sᵀk), or v;   S ← S + k⊗u;   o = scale·Sᵀq
 */
function linearAttention(b: Builder, node: OnnxNode): (Value | undefined)[] {
  node.ignore("chunk_size");
  const rule = node.choice("update_rule", "gated_delta", "linear", "gated", "delta");
  const queryHeads = node.count("q_num_heads");
  const keyHeads = node.count("kv_num_heads");
  const stateHeads = node.int("v_num_heads", 0) || keyHeads;
  const outputHeads = Math.max(queryHeads, stateHeads);
  ensure(outputHeads % keyHeads === 0 && outputHeads <= MOST_HEADS, "the numbers of heads do not suit each other");
  const [batch, time] = node.ranked(0, 3).shape;

  /** [batch, time, given·width] as [time, batch, wanted, width], where neighbouring heads share one. */
  const byHead = (slot: number, given: number, wanted: number) => {
    const x = b.cast(node.ranked(slot, 3), "float32");
    const width = fixedSize(x.shape[2], "the width of the heads") / given;
    ensure(Number.isInteger(width), () => `input ${slot} does not split into ${given} heads`);
    const heads = b.transpose(b.reshape(x, [batch, time, given, width]), [1, 0, 2, 3]);
    return b.gather(heads, b.vector(indices(wanted).map((head) => Math.floor((head * given) / wanted))), 2);
  };
  const queries = byHead(0, queryHeads, outputHeads);
  const keys = byHead(1, keyHeads, stateHeads);
  const values = byHead(2, stateHeads, stateHeads);
  const decays = rule.startsWith("gated") ? [b.exp(byHead(4, stateHeads, stateHeads))] : [];
  const rates = rule.endsWith("delta")
    ? [byHead(5, node.ranked(5, 3).shape[2] === 1 ? 1 : stateHeads, stateHeads)]
    : [];
  const keyWidth = fixedSize(keys.shape[3], "the width of the heads");
  const stateShape = [batch, stateHeads, keyWidth, values.shape[3]];
  const past = node.optional(3);
  const first = past ? b.reshape(b.cast(past, "float32"), stateShape) : b.zeros(stateShape, "float32");

  const loop = { count: b.dim(time), carried: [first], sliced: [queries, keys, values, ...decays, ...rates] };
  const { carried, stacked } = b.scan(loop, ({ carried: [state], slices: [q, k, v, ...gates] }) => {
    const decayed = decays.length > 0 ? b.mul(state, b.unsqueeze(gates[0], [3])) : state;
    const recalled = () => b.squeeze(b.matmul(b.unsqueeze(k, [2]), decayed), [2]);
    const u = rates.length > 0 ? b.mul(gates[gates.length - 1], b.sub(v, recalled())) : v;
    const next = b.add(decayed, b.mul(b.unsqueeze(k, [3]), b.unsqueeze(u, [2])));
    const o = b.matmul(b.reshape(q, [batch, stateHeads, outputHeads / stateHeads, keyWidth]), next);
    return { carried: [next], stacked: node.wants(2) ? [o, next] : [o] };
  });
  const [outputs, states] = stacked.map((steps) => b.transpose(steps, [1, 0, 2, 3, 4]));
  const scaled = b.mul(outputs, node.float("scale", 0) || 1 / Math.sqrt(keyWidth));
  const { dtype } = past ?? node.x;
  const y = b.reshape(scaled, [batch, time, D.mul(outputHeads, values.shape[3])]);
  return [b.cast(y, node.x.dtype), b.cast(carried[0], dtype), states && b.cast(states, dtype)];
}

export const stateSpaceOps: Translators = { CausalConvWithState: causalConv, LinearAttention: linearAttention };
