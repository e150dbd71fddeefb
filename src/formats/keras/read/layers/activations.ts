import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { resolveAxes, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { logSumExp } from "../../../../ops/recipes/statistics.js";
import type { Call } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { isDict } from "../settings.js";
import type { Version } from "../version.js";

/** Parameters come from the call, so that a formula serves as an activation, a layer and an operation. */
export type Formula = (b: Builder, x: Value, call: Call) => Value;

export const hardSigmoid = (version: Version) => ({ alpha: version.atLeast(3) ? 1 / 6 : 0.2, beta: 0.5 });

function softmax(b: Builder, x: Value, given: readonly number[]): Value {
  const axes = resolveAxes(given, x.rank);
  return axes.length === 1 ? b.op("softmax", [x], { axis: axes[0] }) : b.exp(b.sub(x, logSumExp(b, x, axes)));
}

export const MASKED_SCORE = -1e9;

/** Since Keras 3.10, a row with nothing left gives zeros, and not equal weights. */
export function maskedSoftmax({ b, version }: Call, x: Value, mask: Value | undefined, axes: readonly number[]): Value {
  if (!mask) return softmax(b, x, axes);
  const kept = b.cast(mask, x.dtype);
  const weights = softmax(b, b.add(x, b.mul(b.sub(1, kept), MASKED_SCORE)), axes);
  return version.atLeast(3, 10) ? b.mul(weights, kept) : weights;
}

const relu: Formula = (b, x, call) => {
  const slope = call.number("negative_slope", 0);
  const threshold = call.number("threshold", 0);
  const max = call.number("max_value", Infinity);
  if (threshold === 0 && slope !== 0 && max === Infinity) return b.op("leaky_relu", [x], { alpha: slope });
  const passed = threshold === 0 ? b.relu(x) : b.select(b.greater(x, threshold), x, 0);
  const clipped = max === Infinity ? passed : b.clip(passed, 0, max);
  return slope === 0 ? clipped : b.sub(clipped, b.mul(b.relu(b.sub(threshold, x)), slope));
};

const leakyRelu =
  (slope: number): Formula =>
  (b, x, call) =>
    b.op("leaky_relu", [x], { alpha: call.number(call.spelling("negative_slope", "alpha"), slope) });

const silu: Formula = (b, x, call) => b.mul(x, b.sigmoid(b.mul(x, call.number("beta", 1))));

export const ACTIVATIONS = {
  linear: (_, x) => x,
  relu,
  relu6: (b, x) => b.clip(x, 0, 6),
  leaky_relu: leakyRelu(0.2),
  elu: (b, x, call) => b.op("elu", [x], { alpha: call.number("alpha", 1) }),
  selu: (b, x) => b.mul(b.op("elu", [x], { alpha: 1.6732632423543772 }), 1.0507009873554805),
  celu(b, x, call) {
    const alpha = call.number("alpha", 1);
    return b.mul(b.op("elu", [b.div(x, alpha)], { alpha: 1 }), alpha);
  },
  gelu: (b, x, call) => b.op("gelu", [x], { approximate: call.flag("approximate") }),
  silu,
  swish: silu,
  hard_silu: (b, x) => b.op("hard_swish", [x]),
  hard_swish: (b, x) => b.op("hard_swish", [x]),
  mish: (b, x) => b.mul(x, b.tanh(b.op("softplus", [x]))),
  softplus: (b, x) => b.op("softplus", [x]),
  squareplus: (b, x, call) => b.mul(b.add(x, b.sqrt(b.add(b.mul(x, x), call.number("b", 4)))), 0.5),
  sparse_plus: (b, x) => b.select(b.less(x, 1), b.mul(b.pow(b.relu(b.add(x, 1)), 2), 0.25), x),
  sigmoid: (b, x) => b.sigmoid(x),
  hard_sigmoid: (b, x, call) => b.op("hard_sigmoid", [x], hardSigmoid(call.version)),
  sparse_sigmoid: (b, x) => b.op("hard_sigmoid", [x], { alpha: 0.5, beta: 0.5 }),
  log_sigmoid: (b, x) => b.neg(b.op("softplus", [b.neg(x)])),
  tanh: (b, x) => b.tanh(x),
  hard_tanh: (b, x) => b.clip(x, -1, 1),
  softsign: (b, x) => b.div(x, b.add(b.abs(x), 1)),
  tanh_shrink: (b, x) => b.sub(x, b.tanh(x)),
  hard_shrink: (b, x, call) => b.select(b.greater(b.abs(x), call.number("threshold", 0.5)), x, 0),
  soft_shrink(b, x, call) {
    const threshold = call.number("threshold", 0.5);
    return b.sub(x, b.clip(x, -threshold, threshold));
  },
  exponential: (b, x) => b.exp(x),
  softmax: (b, x, call) => softmax(b, x, call.ints("axis", [-1])),
  log_softmax: (b, x, call) => b.op("log_softmax", [x], { axis: resolveAxis(call.int("axis", -1), x.rank) }),
  glu(b, x, call) {
    const [values, gates] = b.split(x, call.int("axis", -1), 2);
    return b.mul(values, b.sigmoid(gates));
  },
} satisfies Record<string, Formula>;

/** The name of the function in a setting. TensorFlow's own have names such as `softmax_v2`. */
export function activationName(call: Call, key: string): string {
  if (!isDict(call.get(key))) return call.text(key, "linear").replace(/_v2$/, "");
  const described = call.dict(key);
  const isOwn = /^(tensorflow|(tf_)?keras)\b/.test(described.text("module", "")) && !isDict(described.get("config"));
  return isOwn ? described.text("config").replace(/_v2$/, "") : "a function of the user's";
}

/** Applies the function, or the layer, that a setting names. */
export function activate(call: Call, x: Value, key = "activation"): Value {
  const [layer] = call.parts(key);
  const name = activationName(call, key);
  if (layer) return call.invoke(layer, x)[0].value;
  const formula = Object.entries<Formula>(ACTIVATIONS).find(([known]) => known === name)?.[1];
  return formula
    ? formula(call.b, x, call)
    : refuse(`its ${key} (${name}) is custom code, which is never run`, "Export a SavedModel, and convert that");
}

const layer = (formula: Formula): Definition => ({
  keepsMask: true,
  translate: (call) => formula(call.b, call.real, call),
});

export const activationLayers: Definitions = {
  Activation: { keepsMask: true, translate: (call) => activate(call, call.x) },
  ReLU: { ...layer(relu), keepsMask: (call) => call.since("reluKeepsMask") },
  LeakyReLU: layer(leakyRelu(0.3)),
  ELU: layer(ACTIVATIONS.elu),
  ThresholdedReLU: layer((b, x, call) => b.select(b.greater(x, call.number("theta", 1)), x, 0)),
  Softmax: layer((_, x, call) => {
    const mask = call.mask && call.since("softmaxHeedsMask") ? call.mask : undefined;
    return maskedSoftmax(call, x, mask, call.ints("axis", [-1]));
  }),
  PReLU: {
    ...layer((b, x, call) => {
      call.ignore("shared_axes");
      return b.op("prelu", [x, call.weight("alpha")]);
    }),
    weights: () => ["alpha"],
  },
};
