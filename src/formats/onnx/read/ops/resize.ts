import { isFloat } from "../../../../graph/dtype.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { nearestPosition, type Resize, sourcePositions } from "../../../../ops/resampling.js";
import { missing, type OnnxNode, type Translators } from "../node.js";
import { cubicWeight } from "./sampling.js";

type Options = Omit<Resize, "axes" | "scales" | "coordinates"> & {
  readonly coordinates: Resize["coordinates"] | "tf_crop_and_resize";
  readonly antialias?: boolean;
  /** For `tf_crop_and_resize`: each axis's start and then each one's end, from 0 to 1, and the value outside the image. */
  readonly region?: Value;
  readonly outside?: number;
};

/** One axis's new size, and its factor as a float32 scalar, unless that is just the ratio of the sizes. */
interface Target {
  readonly axis: number;
  readonly size: Value;
  readonly scale?: Value;
}

const float = (b: Builder, value: Value) => b.cast(value, "float32");

function byScales(b: Builder, x: Value, axes: readonly number[], scales: Value): Target[] {
  ensure(scales.rank === 1 && scales.shape[0] === axes.length, "there has to be one scale for each axis");
  return axes.map((axis, i) => {
    const scale = b.gather(float(b, scales), i);
    const old = b.size(x, axis);
    const fixed = scale.constant?.numeric[0];
    ensure(fixed === undefined || fixed > 0, "a scale is not positive");
    // Whole factors, and halvings, are exact in floats, so the size can stay symbolic.
    if (fixed && Number.isInteger(fixed)) return { axis, scale, size: b.mul(old, fixed) };
    if (fixed && Number.isInteger(Math.log2(fixed))) return { axis, scale, size: b.div(old, 1 / fixed) };
    return { axis, scale, size: b.cast(b.mul(float(b, old), scale), "int64") };
  });
}

function bySizes(
  b: Builder,
  x: Value,
  axes: readonly number[],
  sizes: Value,
  keep: "min" | "max" | undefined,
): Target[] {
  ensure(sizes.rank === 1 && sizes.shape[0] === axes.length, "there has to be one size for each axis");
  if (!keep) return axes.map((axis, i) => ({ axis, size: b.gather(sizes, i) }));
  const olds = float(b, b.dims(axes.map((axis) => x.shape[axis])));
  const scale = b.reduce(keep, b.div(float(b, sizes), olds), [0]);
  return axes.map((axis, i) => ({ axis, scale, size: b.cast(b.add(b.mul(b.gather(olds, i), scale), 0.5), "int64") }));
}

/** Where each output position reads, in the part of an axis that `tf_crop_and_resize` takes. */
function croppedPositions(b: Builder, old: Value, size: Value, [start, end]: readonly Value[]): Value {
  const i = float(b, b.range(size));
  const count = float(b, size);
  const last = b.sub(old, 1);
  const steps = b.max(b.sub(count, 1), 1);
  const spread = b.add(b.mul(start, last), b.div(b.mul(b.mul(i, b.sub(end, start)), last), steps));
  return b.select(b.greater(count, 1), spread, b.mul(b.mul(b.add(start, end), 0.5), last));
}

/** Interpolates one axis with a kernel that is `1 / narrowing` times as wide as usual. */
function filter(b: Builder, x: Value, axis: number, places: Value, narrowing: Value, options: Options): Value {
  const reach = b.cast(b.op("ceil", [b.div(options.mode === "cubic" ? 2 : 1, narrowing)]), "int64");
  const place = b.unsqueeze(places, [1]);
  const at = b.add(b.floor(place), float(b, b.range(b.sub(1, reach), b.add(reach, 1))));
  const inside = b.min(b.max(at, 0), b.sub(float(b, b.size(x, axis)), 1));
  const distance = b.mul(b.abs(b.sub(at, place)), narrowing);
  const raw = options.mode === "cubic" ? cubicWeight(b, distance, options.cubicA ?? -0.75) : b.relu(b.sub(1, distance));
  const kept = options.excludeOutside ? b.select(b.equal(at, inside), raw, 0) : raw;
  const weights = b.cast(b.div(kept, b.sum(kept, [1], true)), x.dtype);
  const shares = b.unsqueeze(weights, indices(x.rank - axis + 1).slice(2));
  return b.sum(b.mul(b.gather(x, b.cast(inside, "int32"), axis), shares), [axis + 1]);
}

function nearest(b: Builder, x: Value, axis: number, places: Value, { rounding }: Options): Value {
  const at = b.cast(nearestPosition(b, places, rounding), "int64");
  return b.gather(x, b.min(b.max(at, 0), b.sub(b.size(x, axis), 1)), axis);
}

/** What the core op lacks: antialiasing, crops, and factors that are computed when the model runs. */
function resizeByTaps(b: Builder, image: Value, targets: readonly Target[], options: Options): Value {
  const { coordinates, region, outside = 0 } = options;
  let x = image;
  let within = b.scalar(true, "bool");
  for (const [i, { axis, size, scale }] of targets.entries()) {
    const span = region ? [i, i + targets.length].map((bound) => b.gather(float(b, region), bound)) : [];
    const whole = span.every((bound, end) => bound.constant?.numeric[0] === end);
    if (whole && size === b.size(x, axis) && (!scale || scale.constant?.numeric[0] === 1)) continue;
    const old = float(b, b.size(x, axis));
    const places =
      coordinates === "tf_crop_and_resize"
        ? croppedPositions(b, old, size, span)
        : sourcePositions(b, coordinates, b.size(x, axis), size, scale);
    const narrowing = options.antialias ? b.min(scale ?? b.div(float(b, size), old), 1) : b.scalar(1, "float32");
    x =
      options.mode === "nearest"
        ? nearest(b, x, axis, places, options)
        : filter(b, x, axis, places, narrowing, options);
    const inside = b.and(b.lessEqual(0, places), b.lessEqual(places, b.sub(old, 1)));
    if (region) within = b.and(within, b.unsqueeze(inside, indices(x.rank - axis).slice(1)));
  }
  return b.select(within, x, outside);
}

function resample(b: Builder, x: Value, targets: readonly Target[], options: Options): Value {
  if (options.mode !== "nearest" && !isFloat(x.dtype))
    return b.cast(resample(b, float(b, x), targets, options), x.dtype);
  const { coordinates, antialias, mode, rounding, cubicA, excludeOutside } = options;
  if (coordinates === "tf_crop_and_resize" || antialias || targets.some(({ scale }) => scale && !scale.constant)) {
    return resizeByTaps(b, x, targets, options);
  }
  const scales = targets.flatMap(({ scale }) => scale?.constant?.numbers() ?? []);
  return b.op("resize", [x, b.dims(targets.map(({ size }) => size))], {
    axes: targets.map(({ axis }) => axis),
    mode,
    coordinates,
    rounding,
    ...(scales.length > 0 && { scales }),
    ...(mode === "cubic" && { cubicA, excludeOutside }),
  });
}

/** Upsample, and Resize in opset 10. ONNX Runtime rounds up along an axis that shrinks. */
function upsample(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const scales = node.opset < 9 ? b.vector(node.floats("scales") ?? missing("scales"), "float32") : node.input(1);
  const mode = node.choice("mode", "nearest", "linear", "bilinear") === "nearest" ? "nearest" : "linear";
  const targets = byScales(b, x, indices(x.rank), scales);
  const shrinks = ({ scale }: Target) => mode === "nearest" && (scale?.constant?.numeric[0] ?? 1) < 1;
  const grown = resample(
    b,
    x,
    targets.filter((target) => !shrinks(target)),
    { mode, coordinates: "asymmetric", rounding: "floor" },
  );
  return resample(b, grown, targets.filter(shrinks), { mode, coordinates: "asymmetric", rounding: "ceil" });
}

function resize(b: Builder, node: OnnxNode): Value {
  if (node.opset < 11) return upsample(b, node);
  const { x } = node;
  const [region, scales, sizes] = [1, 2, 3]
    .map((i) => node.optional(i))
    .map((given) => (given?.shape[0] === 0 ? undefined : given));
  const axes = node.ints("axes")?.map((axis) => resolveAxis(axis, x.rank)) ?? indices(x.rank);
  const policy = node.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
  const keep = ({ stretch: undefined, not_larger: "min", not_smaller: "max" } as const)[policy];
  const targets = sizes ? bySizes(b, x, axes, sizes, keep) : scales && byScales(b, x, axes, scales);
  const coordinates = node.choice(
    "coordinate_transformation_mode",
    ...(["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"] as const),
    ...(["tf_half_pixel_for_nn", "tf_crop_and_resize"] as const),
  );
  const crops = coordinates === "tf_crop_and_resize";
  ensure(targets && (region || !crops), "the scales, the sizes or the region are missing");
  const mode = node.choice("mode", "nearest", "linear", "cubic");
  return resample(b, x, targets, {
    mode,
    coordinates,
    rounding: node.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    cubicA: node.float("cubic_coeff_a", -0.75),
    excludeOutside: node.flag("exclude_outside"),
    antialias: node.flag("antialias") && mode !== "nearest",
    region: crops ? region : undefined,
    outside: node.float("extrapolation_value", 0),
  });
}

export const resizeOps: Translators = { Resize: resize, Upsample: upsample };
