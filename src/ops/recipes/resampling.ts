/**
 * TensorFlow's resizes of NHWC images that no other format has. Each output pixel is a weighted sum along one axis and
 * then along the other: two products with matrices [output size, input size], which are constants where sizes are fixed.
 */
import { refuse } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";
import type { ResizeConvention } from "./images.js";
import { eachSize, ensureRank } from "./operands.js";

interface Axis {
  /** 0 for rows, 1 for columns. */
  readonly index: number;
  /** The input's and the output's size, as floats. */
  readonly from: Value;
  readonly to: Value;
  /** Input positions [from], and output positions [to, 1]. */
  readonly source: Value;
  readonly target: Value;
}

function resample(b: Builder, images: Value, size: Value, weightsOf: (axis: Axis) => Value): Value {
  ensureRank(images, 4);
  const float = (x: Value) => b.cast(x, "float32");
  const [down, across] = eachSize(b, size, 2).map((to, index) => {
    const from = b.size(images, index + 1);
    const source = float(b.range(from));
    const target = b.unsqueeze(float(b.range(to)), [1]);
    return weightsOf({ index, from: float(from), to: float(to), source, target });
  });
  const [batch, height, width, channels] = images.shape;
  const rows = b.matmul(down, b.reshape(float(images), [batch, height, b.count([width, channels])]));
  return b.matmul(across, b.reshape(rows, [batch, down.shape[0], width, channels]));
}

/** Input pixels per output pixel. */
function scaleOf(b: Builder, { from, to }: Axis, alignCorners: boolean): Value {
  const plain = b.div(from, to);
  return alignCorners ? b.select(b.greater(to, 1), b.div(b.sub(from, 1), b.sub(to, 1)), plain) : plain;
}

function normalised(b: Builder, weights: Value): Value {
  const total = b.sum(weights, [1], true);
  return b.select(b.less(b.abs(total), 1e-35), 0, b.div(weights, total));
}

type Kernel = (b: Builder, distance: Value) => Value;

/** The cubics of Mitchell and Netravali, by their parameters B and C. Those of Keys have B = 0. */
const cubic =
  (B: number, C: number): Kernel =>
  (b, x) => {
    const polynomial = (...terms: number[]) =>
      terms.reduce((sum, term) => b.add(b.mul(sum, x), term / 6), b.scalar(0, x.dtype));
    const near = polynomial(12 - 9 * B - 6 * C, 12 * B + 6 * C - 18, 0, 6 - 2 * B);
    const far = polynomial(-B - 6 * C, 6 * B + 30 * C, -12 * B - 48 * C, 8 * B + 24 * C);
    return b.select(b.less(x, 1), near, b.select(b.less(x, 2), far, 0));
  };

const lanczos =
  (radius: number): Kernel =>
  (b, x) => {
    const sinc = (phase: Value) => b.div(b.op("sin", [phase]), phase);
    const curve = b.mul(sinc(b.mul(x, Math.PI)), sinc(b.mul(x, Math.PI / radius)));
    return b.select(b.lessEqual(x, 1e-3), 1, b.select(b.greater(x, radius), 0, curve));
  };

const KERNELS = new Map<string, Kernel>([
  ["lanczos1", lanczos(1)],
  ["lanczos3", lanczos(3)],
  ["lanczos5", lanczos(5)],
  ["gaussian", (b, x) => b.select(b.less(x, 1.5), b.exp(b.mul(b.mul(x, x), -2)), 0)],
  ["box", (b, x) => b.mul(b.add(b.op("sign", [b.sub(0.5, x)]), 1), 0.5)],
  ["triangle", (b, x) => b.relu(b.sub(1, x))],
  ["keyscubic", cubic(0, 0.5)],
  ["mitchellcubic", cubic(1 / 3, 1 / 3)],
]);

/** TensorFlow looks the weights of ResizeBicubic up in a table with this many entries to a pixel. */
const TABLE_STEPS = 1024;

function bicubicWeights(b: Builder, axis: Axis, { alignCorners, halfPixelCenters: centred }: ResizeConvention): Value {
  const { source, target, from } = axis;
  const scale = scaleOf(b, axis, alignCorners);
  const position = centred ? b.sub(b.mul(b.add(target, 0.5), scale), 0.5) : b.mul(target, scale);
  const tabled = b.div(b.op("round", [b.mul(position, TABLE_STEPS)]), TABLE_STEPS);
  // With centred pixels, taps outside the image are dropped. Otherwise they read its border.
  if (centred) return normalised(b, cubic(0, 0.5)(b, b.abs(b.sub(source, tabled))));
  const weights = [-1, 0, 1, 2].map((offset) => {
    const tap = b.add(b.floor(position), offset);
    return b.select(
      b.equal(b.min(b.relu(tap), b.sub(from, 1)), source),
      cubic(0, 0.75)(b, b.abs(b.sub(tap, tabled))),
      0,
    );
  });
  return weights.reduce((sum, weight) => b.add(sum, weight));
}

/** How much of each input pixel an output pixel covers. The last one extends without end. */
function areaWeights(b: Builder, axis: Axis, alignCorners: boolean): Value {
  const { source, target, from } = axis;
  const scale = scaleOf(b, axis, alignCorners);
  const sourceEnd = b.select(b.less(b.add(source, 1), from), b.add(source, 1), Infinity);
  return b.div(
    b.relu(b.sub(b.min(b.mul(b.add(target, 1), scale), sourceEnd), b.max(b.mul(target, scale), source))),
    scale,
  );
}

export const resizeBicubic = (b: Builder, images: Value, size: Value, convention: ResizeConvention): Value =>
  resample(b, images, size, (axis) => bicubicWeights(b, axis, convention));

export const resizeArea = (b: Builder, images: Value, size: Value, alignCorners: boolean): Value =>
  resample(b, images, size, (axis) => areaWeights(b, axis, alignCorners));

export interface Filtering {
  readonly kernel: string;
  /** Widens the kernel where the image shrinks. */
  readonly antialias: boolean;
  /** For the rows and the columns. Without them, the image fills the result. */
  readonly scales?: Value;
  readonly shifts?: Value;
}

export function resizeFiltered(b: Builder, images: Value, size: Value, filtering: Filtering): Value {
  const { antialias, scales, shifts } = filtering;
  const kernel = KERNELS.get(filtering.kernel) ?? refuse(`the kernel "${filtering.kernel}" is not supported`);
  return resample(b, images, size, ({ index, from, to, source, target }) => {
    const step = b.div(1, scales ? b.gather(scales, index) : b.div(to, from));
    const centre = b.sub(b.mul(b.add(target, 0.5), step), shifts ? b.mul(step, b.gather(shifts, index)) : 0);
    const narrowing = antialias ? b.div(1, b.max(step, 1)) : 1;
    const weights = normalised(b, kernel(b, b.abs(b.mul(b.sub(b.add(source, 0.5), centre), narrowing))));
    return b.select(b.or(b.less(centre, 0), b.greater(centre, from)), 0, weights);
  });
}

export type ResizeMethod = "bilinear" | "bicubic" | "area" | "lanczos3" | "lanczos5" | "gaussian" | "mitchellcubic";

/** What `tf.image.resize` does, for the methods that no core op has. */
export function resampleImages(
  b: Builder,
  images: Value,
  size: Value,
  method: ResizeMethod,
  antialias: boolean,
): Value {
  if (method === "area") return resizeArea(b, images, size, false);
  if (method === "bicubic" && !antialias)
    return resizeBicubic(b, images, size, { alignCorners: false, halfPixelCenters: true });
  const renamed: Partial<Record<ResizeMethod, string>> = { bilinear: "triangle", bicubic: "keyscubic" };
  const kernel = renamed[method] ?? method;
  return resizeFiltered(b, images, size, { kernel, antialias });
}
