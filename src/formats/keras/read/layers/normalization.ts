import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, permute, resolveAxes, resolveAxis, withoutAxes } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { inverseRms, standardize } from "../../../../ops/normalization.js";
import { applyStatistics } from "../../../../ops/recipes/statistics.js";
import type { Call } from "../call.js";
import { type Definitions, sinceKeras3 } from "../layer.js";
import type { Settings } from "../settings.js";
import { forEach } from "./families.js";

export const axesOf = (call: Call, x: Value): number[] => resolveAxes(call.ints("axis", [-1]), x.rank);

/** Shapes values that cover `axes` of `x`, so that they broadcast against it. */
function along(b: Builder, values: Value, x: Value, axes: readonly number[]): Value {
  return b.reshape(values, x.shape.map((size, axis) => (axes.includes(axis) ? size : 1)).slice(axes[0] ?? x.rank));
}

export function variance(b: Builder, x: Value, axes: readonly number[], keepDims: boolean): Value {
  const centred = b.sub(x, b.mean(x, axes, true));
  return b.mean(b.mul(centred, centred), axes, keepDims);
}

/** Keras 2 bounds the squared length from below by 1e-12, and Keras 3 the length by `epsilon`. */
export function unitLength({ b, version }: Call, x: Value, axes: readonly number[], epsilon: number): Value {
  const least = version.atLeast(3) ? epsilon ** 2 : 1e-12;
  return b.mul(x, b.op("rsqrt", [b.max(b.sum(b.mul(x, x), axes, true), least)]));
}

function affineWeights(config: Settings) {
  const rms = config.flag("rms_scaling");
  return [(config.flag("scale", true) || rms) && "gamma", config.flag("center", true) && !rms && "beta"];
}

/** Gamma and beta, in the shape of `axes`. */
function affine(call: Call, x: Value, axes: readonly number[]): Value[] {
  const shape = permute(x.shape, axes);
  const weight = (name: string, absent: number) => call.optionalWeight(name) ?? call.b.full(shape, absent, x.dtype);
  return [weight("gamma", 1), weight("beta", 0)].map((values) => call.b.reshape(values, shape));
}

function scaleAndShift(call: Call, x: Value, axes: readonly number[]): Value {
  const [gamma, beta] = affine(call, x, axes).map((values) => along(call.b, values, x, axes));
  return call.b.add(call.b.mul(x, gamma), beta);
}

/** cuDNN's least epsilon, to which TensorFlow's fused op for images once raised any other, on a CPU too. */
const LEAST_FUSED_EPSILON = 1.001e-5;

function batchEpsilon(call: Call, x: Value, axes: readonly number[]): number {
  const { version } = call;
  const epsilon = call.number("epsilon", 1e-3);
  const isImage = x.rank === 4 && axes.length === 1;
  const fusedAxes = version.standaloneBackend ? [3] : [1, 3];
  const fuses =
    !call.flag("renorm") && call.flag("fused", true) && (!version.standaloneBackend || version.atLeast(2, 2));
  const isRaised = isImage && fusedAxes.includes(axes[0]) && fuses && !call.since("fusedNormalizationKeepsEpsilon");
  return isRaised ? Math.max(epsilon, LEAST_FUSED_EPSILON) : epsilon;
}

function usesBatchStatistics(call: Call): boolean {
  if (!call.training) return false;
  if (call.flag("trainable", true) || call.layer.className === "BatchNormalizationV1") return true;
  return !call.since("frozenNormalizationInfers");
}

function batchNormalization(call: Call): Value {
  const { b, real: x } = call;
  const axes = axesOf(call, x);
  const epsilon = batchEpsilon(call, x, axes);
  if (usesBatchStatistics(call)) {
    if (call.flag("renorm")) refuse("renorm with training=True is not supported");
    if (call.mask && call.since("normalizationHeedsMask")) refuse("a mask with training=True is not supported");
    return scaleAndShift(call, standardize(b, x, withoutAxes(indices(x.rank), axes), epsilon), axes);
  }
  call.ignore("virtual_batch_size");
  const statistics = [call.weight("moving_mean"), call.weight("moving_variance"), ...affine(call, x, axes)];
  const [mean, spread, gamma, beta] = statistics.map((values) => along(b, values, x, axes));
  const factor = b.mul(gamma, b.op("rsqrt", [b.add(spread, epsilon)]));
  return applyStatistics(b, x, { mean, factor, offset: beta }, (statistic) => statistic);
}

function layerNormalization(call: Call): Value {
  const { b, real: x } = call;
  const axes = axesOf(call, x);
  const epsilon = call.number("epsilon", 1e-3);
  if (call.flag("rms_scaling")) {
    return scaleAndShift(call, b.mul(x, b.op("rsqrt", [b.add(variance(b, x, axes, true), epsilon)])), axes);
  }
  if (axes[0] + axes.length !== x.rank) return scaleAndShift(call, standardize(b, x, axes, epsilon), axes);
  return b.op("layer_norm", [x, ...affine(call, x, axes)], { axis: axes[0], epsilon });
}

function groupNormalization(call: Call): Value {
  const { b, real: x } = call;
  if (call.mask && !call.version.atLeast(3)) refuse("a mask on its input is not supported");
  const axis = resolveAxis(call.int("axis", -1), x.rank);
  const epsilon = call.number("epsilon", 1e-3);
  const channels = fixedSize(x.shape[axis], "the number of channels");
  const groups = call.int("groups", 32) === -1 ? channels : call.int("groups", 32);
  ensure(groups > 0 && channels % groups === 0, `${channels} channels do not make ${groups} groups`);
  if (groups === channels && x.rank > 2 && (axis === 1 || axis === x.rank - 1)) {
    const layout = axis === 1 ? "channels_first" : "channels_last";
    return b.op("instance_norm", [x, ...affine(call, x, [axis])], { layout, epsilon });
  }
  const grouped = b.reshape(x, x.shape.toSpliced(axis, 1, groups, channels / groups));
  const standard = standardize(b, grouped, withoutAxes(indices(grouped.rank), [0, axis]), epsilon);
  return scaleAndShift(call, b.reshape(standard, x.shape), [axis]);
}

/** The preprocessing layer: its statistics are settings, or weights if it was adapted. */
function normalization(call: Call): Value {
  const { b, real: x } = call;
  const axes = resolveAxes(call.ints("axis", []), x.rank);
  const [mean, spread] = ["mean", "variance"].map((name) => {
    const values = call.has(name) ? call.operand(name, x.dtype) : call.weight(name);
    return along(b, b.broadcast(values, permute(x.shape, axes)), x, axes);
  });
  const deviation = b.max(b.sqrt(spread), 1e-7);
  return call.flag("invert") ? b.add(b.mul(x, deviation), mean) : b.div(b.sub(x, mean), deviation);
}

export const normalizationLayers: Definitions = {
  ...forEach("BatchNormalization BatchNormalizationV1 SyncBatchNormalization", {
    keepsMask: true,
    weights: (config) => [
      ...affineWeights(config),
      ...["moving_mean", "moving_variance"],
      ...(config.flag("renorm") ? ["moving_stddev", "renorm_mean", "renorm_stddev"] : []),
    ],
    translate: batchNormalization,
  }),
  LayerNormalization: { keepsMask: true, weights: affineWeights, translate: layerNormalization },
  GroupNormalization: { keepsMask: true, weights: affineWeights, translate: groupNormalization },
  RMSNormalization: {
    weights: () => ["scale"],
    translate(call) {
      const { b, real: x } = call;
      const axes = axesOf(call, x);
      const scale = call.weight("scale");
      const epsilon = call.number("epsilon", 1e-6);
      if (axes[0] + axes.length === x.rank) return b.op("rms_norm", [x, scale], { axes, epsilon });
      // Keras lays the scale against the last axes, whichever ones it normalises.
      return b.mul(b.mul(x, inverseRms(b, x, axes, epsilon)), scale);
    },
  },
  UnitNormalization: {
    keepsMask: true,
    // Before Keras 3.6 it bounded the squared length.
    translate: (call) =>
      unitLength(call, call.real, axesOf(call, call.real), call.version.atLeast(3, 6) ? 1e-12 : 1e-6),
  },
  Normalization: {
    keepsMask: sinceKeras3,
    weights: (config) => (config.has("mean") ? [] : ["mean", "variance", "count"]),
    translate: normalization,
  },
};
