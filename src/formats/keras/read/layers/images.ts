import * as D from "../../../../graph/dim.js";
import { extremes, isInteger } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Shape } from "../../../../graph/shape.js";
import type { Sizes } from "../../../../ops/builder/builder.js";
import { resizeNearest } from "../../../../ops/recipes/nearest.js";
import { ensureRank } from "../../../../ops/recipes/operands.js";
import { resampleImages } from "../../../../ops/recipes/resampling.js";
import { layoutPerm, padSpatial, spatialAxes, spatialOf } from "../../../../ops/windows.js";
import type { Call } from "../call.js";
import { type Definitions, sinceKeras3 } from "../layer.js";
import { trainingOnly } from "./core.js";
import { forEach } from "./families.js";

const METHODS = ["bilinear", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"] as const;

/** As `tf.image.resize`. Only `nearest` keeps the dtype. */
export function resizeImages(call: Call, x: Value, sizes: Sizes, method: string): Value {
  const { b, layout } = call;
  ensureRank(x, 4);
  const antialias = call.flag("antialias");
  const attrs = { axes: spatialAxes(layout, 4), rounding: "floor" } as const;
  if (method === "nearest") return resizeNearest(b, x, attrs.axes, b.dims(sizes), "tf_half_pixel_for_nn");
  const images = b.cast(x, "float32");
  if (method === "bilinear" && !antialias) {
    return b.op("resize", [images, b.dims(sizes)], { ...attrs, mode: "linear", coordinates: "half_pixel" });
  }
  const known = METHODS.find((name) => name === method) ?? refuse(`the interpolation "${method}" is not supported`);
  const last = b.transpose(images, layoutPerm(layout, "channels_last", 4));
  return b.transpose(resampleImages(b, last, b.dims(sizes), known, antialias), layoutPerm("channels_last", layout, 4));
}

function cropCentre({ b, layout }: Call, x: Value, sizes: Shape): Value {
  return spatialAxes(layout, 4).reduce((y, axis, i) => {
    const start = D.floorDiv(D.sub(x.shape[axis], sizes[i]), 2);
    return b.reshape(b.slice(y, axis, start, D.add(start, sizes[i])), y.shape.with(axis, sizes[i]));
  }, x);
}

/** The image's sizes, and for each the size that would give it the proportions of `target`. */
function proportions({ layout }: Call, x: Value, target: readonly number[]): [own: D.Dim, fitting: D.Dim][] {
  ensureRank(x, 4);
  const sizes = spatialOf(x.shape, layout);
  return sizes.map((size, i) => [size, D.floorDiv(D.mul(sizes[1 - i], target[i]), target[1 - i])]);
}

function cropToProportions(call: Call, x: Value, target: readonly number[]): Value {
  const sizes = proportions(call, x, target).map(([own, fitting]) => D.max(D.min(own, fitting), 1));
  return cropCentre(call, x, sizes);
}

/** Keras's resize, as a layer and as an operation. */
export function resizeTo(call: Call, x: Value, target: readonly number[]): Value {
  const fill = call.number("fill_value", 0);
  call.choice("fill_mode", { constant: true }, "constant");
  call.ignore("bounding_box_format");
  let fitted = call.flag("crop_to_aspect_ratio") ? cropToProportions(call, x, target) : x;
  if (call.flag("pad_to_aspect_ratio")) {
    const margins = proportions(call, x, target).map(([own, fitting]) => D.floorDiv(D.max(D.sub(fitting, own), 0), 2));
    fitted = padSpatial(call.b, x, [...margins, ...margins], call.layout, fill);
  }
  return resizeImages(call, fitted, target, call.text("interpolation", "bilinear"));
}

const targetOf = (call: Call) => [...call.sizes("height", 1), ...call.sizes("width", 1)];

function resizing(call: Call): Value {
  const { b, x, version } = call;
  const resized = resizeTo(call, version.atLeast(3) ? x : call.real, targetOf(call));
  if (resized.dtype === x.dtype || !isInteger(x.dtype) || !version.atLeast(3, 6)) return resized;
  const [low, high] = extremes(x.dtype).map(Number);
  return b.cast(b.clip(b.op("round", [resized]), low, high), x.dtype);
}

function cropAndResize(call: Call, x: Value): Value {
  return resizeImages(call, cropToProportions(call, x, targetOf(call)), targetOf(call), "bilinear");
}

/** Scales the image until it just covers the target. */
function resizeAndCrop(call: Call, x: Value): Value {
  const target = targetOf(call);
  ensureRank(x, 4);
  const own = spatialOf(x.shape, call.layout).map((size) => call.b.dim(size));
  const covering = target.map((size, i) => call.b.max(call.b.div(call.b.mul(own[i], target[1 - i]), own[1 - i]), size));
  return cropCentre(call, resizeImages(call, x, covering, "bilinear"), target);
}

/** An image that is too small is enlarged. */
function centreCrop(call: Call): Value {
  const { b, real: x } = call;
  ensureRank(x, 4);
  const target = targetOf(call);
  const [tall, wide] = spatialAxes(call.layout, 4).map((axis, i) => b.greaterEqual(b.size(x, axis), target[i]));
  return b.if(
    b.and(tall, wide),
    () => [cropCentre(call, x, target)],
    () => [cropAndResize(call, x)],
  )[0];
}

const augmentation = trainingOnly(true);

export const imageLayers: Definitions = {
  Rescaling: {
    keepsMask: sinceKeras3,
    translate(call) {
      const { b, real: x } = call;
      return b.add(b.mul(x, call.operand("scale", x.dtype)), call.has("offset") ? call.operand("offset", x.dtype) : 0);
    },
  },
  Resizing: { translate: resizing },
  CenterCrop: { translate: centreCrop },
  RandomCrop: {
    translate(call) {
      const result = augmentation.translate(call);
      if (!call.since("randomCropCropsFirst")) return resizeAndCrop(call, call.real);
      if (!call.version.atLeast(3)) return cropAndResize(call, call.real);
      return call.version.atLeast(3, 8) ? result : refuse("before Keras 3.8, it crops outside training too");
    },
  },
  ...forEach(
    "RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast RandomBrightness RandomHeight RandomWidth " +
      "RandomShear RandomHue RandomSaturation RandomSharpness RandomGrayscale RandomInvert RandomErasing " +
      "RandomColorJitter RandomColorDegeneration RandomPosterization RandomGaussianBlur RandomPerspective " +
      "RandomElasticTransform RandAugment AugMix MixUp CutMix Solarization Equalization",
    augmentation,
  ),
};
