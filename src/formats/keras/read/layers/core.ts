import { isInteger } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { asIndices } from "../../../../ops/recipes/arrays.js";
import { einsum } from "../../../../ops/recipes/einsum.js";
import { type Call, promotedType } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { KerasTensor, type Settings } from "../settings.js";
import { activate } from "./activations.js";
import { forEach } from "./families.js";

export const withBias = (config: Settings, ...kernels: string[]) => [
  ...kernels,
  config.flag("use_bias", true) && "bias",
];

function biased(call: Call, x: Value, shape?: readonly number[]): Value {
  const bias = call.optionalWeight("bias", shape);
  return activate(call, bias ? call.b.add(x, bias) : x);
}

function embed(call: Call): KerasTensor {
  const { b, x } = call;
  const table = call.weight("embeddings", [call.int("input_dim"), call.int("output_dim")]);
  return new KerasTensor(b.gather(table, asIndices(b, x)), call.flag("mask_zero") ? b.notEqual(x, 0) : undefined);
}

/** A layer that does nothing outside training, whatever its settings. Those that augment images also cast them. */
export const trainingOnly = (isImage: boolean): Definition => ({
  keepsMask: !isImage,
  translate(call) {
    if (call.training) refuse("it is called with training=True, so that its output is random");
    call.ignore(...call.entries.keys());
    return isImage ? call.real : call.x;
  },
});

export const coreLayers: Definitions = {
  Dense: {
    keepsMask: true,
    weights: (config) => withBias(config, "kernel"),
    translate(call) {
      const x = call.real;
      const units = call.int("units");
      return biased(call, call.b.matmul(x, call.weight("kernel", [x.shape.at(-1), units])), [units]);
    },
  },
  EinsumDense: {
    weights: (config) => ["kernel", config.has("bias_axes") && "bias"],
    translate(call) {
      call.ignore("output_shape");
      return biased(call, einsum(call.b, call.text("equation"), [call.real, call.weight("kernel")]));
    },
  },
  Embedding: { weights: () => ["embeddings"], translate: embed },
  ReversibleEmbedding: {
    parameters: ["inputs", "reverse"],
    weights: (config) => ["embeddings", !config.flag("tie_weights", true) && "reverse_embeddings"],
    translate(call) {
      const { b } = call;
      const cap = call.number("logit_soft_cap", 0);
      call.ignore("reverse_dtype");
      if (!call.flag("reverse")) return embed(call);
      call.ignore("output_dim", "mask_zero");
      const kernel = call.optionalWeight("reverse_embeddings") ?? b.transpose(call.weight("embeddings"), [1, 0]);
      const logits = b.matmul(call.real, kernel);
      return cap === 0 ? logits : b.mul(b.tanh(b.div(logits, cap)), cap);
    },
  },
  Masking: {
    translate(call) {
      const { b, x } = call;
      const dtype = isInteger(x.dtype) ? promotedType([call.tensor(), call.get("mask_value") ?? null]) : x.dtype;
      const mask = b.reduce("any", b.notEqual(b.cast(x, dtype), call.operand("mask_value", dtype)), [-1]);
      const isZero = call.numbers("mask_value").every((value) => value === 0);
      return new KerasTensor(isZero ? x : b.select(b.unsqueeze(mask, [-1]), x, 0), mask);
    },
  },
  Identity: {
    translate: (call) =>
      call.tensors().map(({ value, mask }) => new KerasTensor(value, call.version.atLeast(3) ? mask : undefined)),
  },
  ActivityRegularization: {
    keepsMask: true,
    translate(call) {
      call.ignore("l1", "l2");
      return call.x;
    },
  },
  ...forEach(
    "Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise",
    trainingOnly(false),
  ),
};
