/** Fourier transforms and windows. Complex numbers are pairs along a last axis. */
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { joinParts } from "../../../../ops/recipes/complex.js";
import { dft, type Signal } from "../../../../ops/recipes/fourier.js";
import type { OnnxNode, Translator, Translators } from "../node.js";

function signalOf(b: Builder, x: Value): Signal {
  const parts = fixedSize(x.shape[x.rank - 1], "the last axis");
  ensure(parts === 1 || parts === 2, "the last axis holds neither real nor complex numbers");
  return parts === 1 ? [b.gather(x, 0, -1)] : [b.gather(x, 0, -1), b.gather(x, 1, -1)];
}

function transform(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const axis = resolveAxis(node.opset < 20 ? node.int("axis", 1) : (node.fixed(2, "the axis")?.[0] ?? -2), x.rank);
  ensure(axis < x.rank - 1, "the axis is the one of the real and imaginary parts");
  const length = node.optional(1);
  const onesided = node.flag("onesided");
  const inverse = node.flag("inverse");
  if (onesided && inverse) refuse("the one-sided inverse transform is not supported");
  return joinParts(b, dft(b, signalOf(b, x), axis, { length, onesided, inverse }));
}

function stft(b: Builder, node: OnnxNode): Value {
  // Exporters leave out the last axis of a real signal.
  const signal = node.x.rank === 2 ? b.unsqueeze(node.x, [2]) : node.ranked(0, 3);
  const step = b.dim(node.input(1));
  const window = node.optional(2);
  const given = node.optional(3);
  const length = given ? b.dim(given) : window && b.size(window, 0);
  ensure(length, "there is neither a window nor a frame length");
  const starts = b.mul(b.range(b.add(b.floorDiv(b.sub(b.size(signal, 1), length), step), 1)), step);
  const frames = b.gather(signal, b.add(b.unsqueeze(starts, [1]), b.range(length)), 1);
  const windowed = window ? b.mul(frames, b.unsqueeze(window, [1])) : frames;
  return joinParts(b, dft(b, signalOf(b, windowed), 2, { onesided: node.flag("onesided", true) }));
}

/** Σ a[k]·cos(2πkn / N) */
function cosineWindow(...a: number[]): Translator {
  return (b, node) => {
    const size = b.dim(node.x);
    const period = b.cast(node.flag("periodic", true) ? size : b.sub(size, 1), "float32");
    const angle = b.div(b.mul(b.cast(b.range(size), "float32"), 2 * Math.PI), period);
    const terms = indices(a.length).map((k) => b.mul(b.op("cos", [b.mul(angle, k)]), a[k]));
    return b.cast(
      terms.reduce((sum, term) => b.add(sum, term)),
      node.dtype("output_datatype", "float32"),
    );
  };
}

/** Triangles whose corners are evenly spaced in mel, and rounded down to whole bins. */
function melWeights(b: Builder, node: OnnxNode): Value {
  const inputs = node.inputs(5).map((input) => b.reshape(input, []));
  const dtype = inputs.every((input) => input.constant) ? "float64" : "float32";
  const [count, length, rate, lowest, highest] = inputs.map((input) => b.cast(input, dtype));
  // The mel scale is a multiple of log(1 + f / 700), and the factor cancels.
  const [low, high] = [lowest, highest].map((hertz) => b.log(b.add(b.div(hertz, 700), 1)));
  const filters = b.cast(b.range(b.dim(inputs[0])), dtype);
  const [left, centre, right] = [0, 1, 2].map((corner) => {
    const mel = b.add(b.mul(b.add(filters, corner), b.div(b.sub(high, low), b.add(count, 2))), low);
    return b.floor(b.div(b.mul(b.mul(b.sub(b.exp(mel), 1), 700), b.add(length, 1)), rate));
  });
  const bin = b.unsqueeze(b.cast(b.range(b.add(b.div(b.dim(inputs[1]), 2), 1)), dtype), [1]);
  const rising = b.div(b.sub(bin, left), b.max(b.sub(centre, left), 1));
  const falling = b.div(b.sub(right, bin), b.max(b.sub(right, centre), 1));
  const weights = b.select(b.equal(bin, centre), 1, b.max(b.min(rising, falling), 0));
  return b.cast(weights, node.dtype("output_datatype", "float32"));
}

export const signalOps: Translators = {
  BlackmanWindow: cosineWindow(0.42, -0.5, 0.08),
  DFT: transform,
  HammingWindow: (b, node) =>
    (node.opset < 29
      ? cosineWindow(25 / 46, -21 / 46)
      : cosineWindow(node.float("alpha", 0.54), -node.float("beta", 0.46)))(b, node),
  HannWindow: cosineWindow(0.5, -0.5),
  MelWeightMatrix: melWeights,
  STFT: stft,
};
