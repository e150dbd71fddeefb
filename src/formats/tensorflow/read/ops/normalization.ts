import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, resolveAxis, withoutAxes } from "../../../../graph/shape.js";
import { fakeQuantize, shiftedLevels } from "../../../../ops/recipes/fake-quantization.js";
import { fixedNumber } from "../../../../ops/recipes/operands.js";
import { applyStatistics } from "../../../../ops/recipes/statistics.js";
import { channelAxis, perChannel } from "../../../../ops/windows.js";
import { alike, type OpNode, type OpTable, type OpTranslator } from "./table.js";
import { layoutOf } from "./windows.js";

/** Keras also uses the training form at inference, to normalise layers. */
const batchNorm: OpTranslator = ({ b, attrs }, input, scale, offset, savedMean, savedVariance) => {
  const x = b.cast(input, scale.dtype);
  const layout = layoutOf(attrs);
  const rate = attrs.float("exponential_avg_factor", 1);
  const spread = (vector: Value) => perChannel(b, vector, layout, x.rank);
  const factorOf = (variance: Value) => b.div(scale, b.sqrt(b.add(variance, attrs.float("epsilon", 1e-4))));
  if (!attrs.bool("is_training", true)) {
    const y = applyStatistics(b, x, { mean: savedMean, factor: factorOf(savedVariance), offset }, spread);
    return { y: b.cast(y, input.dtype), batch_mean: savedMean, batch_variance: savedVariance };
  }
  const axes = withoutAxes(indices(x.rank), [channelAxis(layout, x.rank)]);
  const mean = b.mean(x, axes);
  const centred = b.sub(x, spread(mean));
  const variance = b.mean(b.mul(centred, centred), axes);
  const count = b.cast(b.count(axes.map((axis) => x.shape[axis])), x.dtype);
  const running = (saved: Value, seen: Value) => (rate === 1 ? seen : b.add(b.mul(saved, 1 - rate), b.mul(seen, rate)));
  return {
    y: b.cast(b.add(b.mul(centred, spread(factorOf(variance))), spread(offset)), input.dtype),
    batch_mean: running(savedMean, mean),
    batch_variance: running(savedVariance, b.mul(variance, b.div(count, b.max(b.sub(count, 1), 1)))),
  };
};

const fakeQuant = ({ b, attrs }: OpNode, x: Value, min: Value, max: Value) =>
  fakeQuantize(b, x, [min, max], shiftedLevels(attrs.int("num_bits", 8), attrs.bool("narrow_range", false)));

function quantizeAndDequantize(
  { b, attrs }: OpNode,
  x: Value,
  given: readonly Value[] | undefined,
  bits: number,
): Value {
  ensure(bits > 0 && bits < 64, () => `${bits} bits are asked for`);
  // An axis of -1 means one range for the whole tensor.
  const axes = attrs.int("axis", -1) === -1 ? [] : [resolveAxis(attrs.int("axis"), x.rank)];
  const others = withoutAxes(indices(x.rank), axes);
  const range = given?.map((bound) => (bound.rank > 0 ? b.unsqueeze(bound, others) : bound));
  return fakeQuantize(b, x, range ?? [b.reduce("min", x, others, true), b.reduce("max", x, others, true)], {
    bits,
    kind: attrs.bool("signed_input", true) ? "signed" : "unsigned",
    narrow: attrs.bool("narrow_range", false),
    halfUp: attrs.choice("round_mode", "HALF_TO_EVEN", "HALF_UP") === "HALF_UP",
  });
}

export const normalizationOps: OpTable = {
  ...alike(["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"], batchNorm),
  LRN: ({ b, attrs }, x) =>
    b.op("lrn", [x], {
      layout: "channels_last",
      size: 2 * attrs.int("depth_radius", 5) + 1,
      alpha: attrs.float("alpha", 1),
      beta: attrs.float("beta", 0.5),
      bias: attrs.float("bias", 1),
    }),
  FakeQuantWithMinMaxArgs(node, x) {
    const bound = (name: string, fallback: number) => node.b.scalar(node.attrs.float(name, fallback), x.dtype);
    return fakeQuant(node, x, bound("min", -6), bound("max", 6));
  },
  ...alike(["FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"], fakeQuant),
  ...alike(["QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"], (node, x, min, max) =>
    quantizeAndDequantize(
      node,
      x,
      node.attrs.bool("range_given", false) ? [min, max] : undefined,
      node.attrs.int("num_bits", 8),
    ),
  ),
  QuantizeAndDequantizeV3: (node, x, min, max, bits) =>
    quantizeAndDequantize(
      node,
      x,
      node.attrs.bool("range_given", true) ? [min, max] : undefined,
      fixedNumber(bits, "the number of bits"),
    ),
};
