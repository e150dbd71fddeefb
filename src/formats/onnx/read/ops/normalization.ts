import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, repeated, resolveAxes, sameShape } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { inverseRms, standardize } from "../../../../ops/normalization.js";
import { applyStatistics } from "../../../../ops/recipes/statistics.js";
import type { OnnxNode, Translators } from "../node.js";

const layout = "channels_first";
const epsilonOf = (node: OnnxNode) => node.float("epsilon", 1e-5);

/** Statistics are always taken in float32 or better, so no `stash_type` could ask for more. */
function widened(b: Builder, node: OnnxNode, x: Value): Value {
  node.ignore("stash_type");
  return x.dtype === "float64" ? x : b.cast(x, "float32");
}

/** A parameter for each channel, or for each channel and place, shaped to broadcast against [N, C, …]. */
function aligned(b: Builder, parameter: Value, x: Value): Value {
  ensure(parameter.rank < Math.max(x.rank, 2), "a parameter has too many axes");
  return b.reshape(parameter, [...parameter.shape, ...repeated(1, Math.max(x.rank - 1 - parameter.rank, 0))]);
}

function batchNormalization(b: Builder, node: OnnxNode): Value {
  node.ignore("momentum", "spatial");
  if (node.flag("training_mode") || indices(node.outputCount).some((i) => i > 0 && node.wants(i))) {
    refuse("training mode is not supported", "Export the model for inference");
  }
  const [x, ...parameters] = node.inputs(5);
  const [scale, bias, mean, variance] = parameters.map((parameter) => widened(b, node, parameter));
  const factor = b.div(scale, b.sqrt(b.add(variance, epsilonOf(node))));
  const spread = (statistic: Value) => aligned(b, b.cast(statistic, x.dtype), x);
  return applyStatistics(b, x, { mean, factor, offset: bias }, spread);
}

export function layerNorm(
  b: Builder,
  x: Value,
  scale: Value,
  given: Value | undefined,
  axis: number,
  epsilon: number,
): Value {
  const bias = given ?? b.zeros(scale.shape, x.dtype);
  const plain = [scale, bias].every(({ shape, dtype }) => dtype === x.dtype && sameShape(shape, x.shape.slice(axis)));
  if (plain) return b.op("layer_norm", [x, scale, bias], { axis, epsilon });
  return b.add(
    b.mul(standardize(b, x, indices(x.rank).slice(axis), epsilon), b.cast(scale, x.dtype)),
    b.cast(bias, x.dtype),
  );
}

function layerNormalization(b: Builder, node: OnnxNode): Value[] {
  const axis = node.axis(-1);
  const wide = widened(b, node, node.x);
  const y = layerNorm(b, node.x, node.input(1), node.optional(2), axis, epsilonOf(node));
  if (!node.wants(1) && !node.wants(2)) return [y];
  const axes = indices(wide.rank).slice(axis);
  const mean = b.mean(wide, axes, true);
  return [y, ...[mean, inverseRms(b, b.sub(wide, mean), axes, epsilonOf(node))].map((v) => b.cast(v, "float32"))];
}

/** x·scale / rms(x), and the factor 1 / rms(x). */
export function rmsNorm(b: Builder, node: OnnxNode, x: Value, scale: Value, axis: number, epsilon: number): Value[] {
  const wide = widened(b, node, x);
  const axes = indices(x.rank).slice(axis);
  const factor = inverseRms(b, wide, axes, epsilon);
  const plain = scale.dtype === x.dtype && sameShape(scale.shape, x.shape.slice(axis));
  if (plain) return [b.op("rms_norm", [x, scale], { axes, epsilon }), factor];
  return [b.mul(b.cast(b.mul(wide, factor), scale.dtype), scale), factor];
}

const rmsNormalization = (b: Builder, node: OnnxNode) =>
  rmsNorm(b, node, node.x, node.input(1), node.axis(-1), epsilonOf(node));

/** Before opset 21 the scale and the bias are given for each group, and not for each channel. */
export function groupNorm(
  b: Builder,
  x: Value,
  [scale, bias]: readonly Value[],
  groups: number,
  epsilon: number,
): Value {
  ensure(x.rank >= 2, "there are no channels");
  const rows = (count: Value["shape"][number]) => [x.shape[0], count, b.div(b.count(x.shape.slice(1)), b.dim(count))];
  const standard = b.reshape(standardize(b, b.reshape(x, rows(groups)), [2], epsilon), rows(scale.shape[0] ?? 1));
  const [times, plus] = [scale, bias].map((parameter) => b.reshape(b.cast(parameter, x.dtype), [-1, 1]));
  return b.reshape(b.add(b.mul(standard, times), plus), x.shape);
}

function lpNormalization(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const axes = [node.axis(-1)];
  const p = node.int("p", 2);
  ensure(p === 1 || p === 2, () => `p is ${p}`);
  const norm = p === 1 ? b.sum(b.abs(x), axes, true) : b.sqrt(b.sum(b.mul(x, x), axes, true));
  // A norm of 0 gives zeros, also where only the squares were too small.
  return b.div(x, b.select(b.equal(norm, 0), Infinity, norm));
}

export const normalizationOps: Translators = {
  BatchNormalization: batchNormalization,
  GroupNormalization(b, node) {
    node.ignore("stash_type");
    return groupNorm(b, node.x, [node.input(1), node.input(2)], node.count("num_groups"), epsilonOf(node));
  },
  InstanceNormalization: (b, node) => b.op("instance_norm", node.inputs(3), { layout, epsilon: epsilonOf(node) }),
  LayerNormalization: layerNormalization,
  LpNormalization: lpNormalization,
  LRN(b, node) {
    const size = node.count("size");
    const alpha = node.float("alpha", 1e-4) / size;
    const beta = node.float("beta", 0.75);
    const bias = node.float("bias", 1);
    return b.op("lrn", [node.x], { layout, size, alpha, beta, bias });
  },
  MeanVarianceNormalization(b, node) {
    const listed = node.ints("axes") ?? [0, 2, 3];
    const axes = listed.length > 0 ? resolveAxes(listed, node.x.rank) : indices(node.x.rank);
    const centred = b.sub(node.x, b.mean(node.x, axes, true));
    return b.div(centred, b.add(b.sqrt(b.mean(b.mul(centred, centred), axes, true)), node.float("epsilon", 1e-9)));
  },
  RMSNormalization: rmsNormalization,
  /** ONNX Runtime's name for the same, which its optimiser writes into the default domain. */
  SimplifiedLayerNormalization: rmsNormalization,
};
