/** Ops that sample NHWC images at computed positions. */
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { eachSize, ensureRank } from "../../../../ops/recipes/operands.js";
import type { OpNode, OpTable } from "./table.js";

/** A row and a column, as floats that broadcast to [image, output row, output column]. */
type Point = readonly Value[];

const extents = (b: Builder, images: Value) => [1, 2].map((axis) => b.cast(b.size(images, axis), "float32"));

const lastOf = (b: Builder, images: Value) => extents(b, images).map((size) => b.sub(size, 1));

const clampTo = (b: Builder, position: Value, last: Value) => b.min(b.relu(position), last);

/** The nearest pixel of the image to a whole position, from the image that `owners` names for each result. */
function pixelAt(b: Builder, images: Value, owners: Value, point: Point): Value {
  const [row, column] = lastOf(b, images).map((last, i) => b.cast(clampTo(b, point[i], last), "int64"));
  const offset = b.add(
    b.mul(b.add(b.mul(b.unsqueeze(owners, [1, 2]), b.size(images, 1)), row), b.size(images, 2)),
    column,
  );
  return b.gather(b.reshape(images, [b.count(images.shape.slice(0, 3)), images.shape[3]]), offset);
}

function orOutside(b: Builder, images: Value, point: Point, pixels: Value, outside: Value | number): Value {
  const [down, across] = lastOf(b, images).map((last, i) =>
    b.and(b.lessEqual(0, point[i]), b.lessEqual(point[i], last)),
  );
  return b.select(b.unsqueeze(b.and(down, across), [3]), pixels, outside);
}

function interpolate(b: Builder, point: Point, nearest: boolean, read: (whole: Point) => Value): Value {
  if (nearest) return read(point.map((p) => b.mul(b.op("sign", [p]), b.floor(b.add(b.abs(p), 0.5)))));
  const between = (position: Value, at: (whole: Value) => Value) => {
    const low = b.floor(position);
    const first = at(low);
    const second = at(b.add(low, 1));
    return b.add(first, b.mul(b.sub(second, first), b.unsqueeze(b.sub(position, low), [3])));
  };
  return between(point[0], (row) => between(point[1], (column) => read([row, column])));
}

/** Brings a position back into an axis of this size. */
function fold(b: Builder, mode: string, position: Value, size: Value): Value {
  const last = b.sub(size, 1);
  const whole = (x: Value, period: Value) => b.floor(b.div(x, b.max(period, 1)));
  if (mode === "CONSTANT") return position;
  if (mode === "NEAREST") return clampTo(b, position, last);
  if (mode === "REFLECT") {
    const period = b.mul(size, 2);
    const phase = b.sub(position, b.mul(whole(position, period), period));
    const mirrored = b.select(b.less(phase, size), phase, b.sub(b.sub(period, phase), 1));
    return clampTo(b, mirrored, last);
  }
  if (mode !== "WRAP") refuse(`the fill mode ${mode} is not supported`);
  // TensorFlow counts the turns by size - 1, and steps by size.
  const above = b.select(b.greater(position, last), whole(position, last), 0);
  const turns = b.select(b.less(position, 0), b.sub(-1, whole(b.neg(position), last)), above);
  return clampTo(b, b.sub(position, b.mul(turns, size)), last);
}

function project({ b, attrs }: OpNode, images: Value, transforms: Value, size: Value, fill: Value): Value {
  ensureRank(images, 4);
  const [rows, columns] = eachSize(b, size, 2).map((count) => b.cast(b.range(count), "float32"));
  const t = b.split(b.unsqueeze(transforms, [2]), 1, [1, 1, 1, 1, 1, 1, 1, 1]);
  const affine = (i: number, offset: Value | number) =>
    b.add(b.add(b.mul(t[i], columns), b.mul(t[i + 1], b.unsqueeze(rows, [1]))), offset);
  const depth = affine(6, 1);
  const mode = attrs.string("fill_mode", "CONSTANT");
  const point = [affine(3, t[5]), affine(0, t[2])].map((p, i) =>
    fold(b, mode, b.div(p, b.select(b.equal(depth, 0), 1, depth)), extents(b, images)[i]),
  );
  const [pixels, outside] = [images, b.cast(fill, images.dtype)].map((x) => b.cast(x, "float32"));
  const sampled = interpolate(b, point, attrs.choice("interpolation", "NEAREST", "BILINEAR") === "NEAREST", (whole) =>
    orOutside(b, images, whole, pixelAt(b, pixels, b.range(images.shape[0]), whole), outside),
  );
  return b.cast(b.select(b.unsqueeze(b.equal(depth, 0), [3]), outside, sampled), images.dtype);
}

export const warpingOps: OpTable = {
  /** A box is [top, left, bottom, right], in fractions of the distance between the outermost pixels. */
  CropAndResize({ b, attrs }, images, boxes, owners, size) {
    ensureRank(images, 4);
    const edges = b.split(boxes, 1, [1, 1, 1, 1]);
    const point = eachSize(b, size, 2).map((count, i) => {
      const start = edges[i];
      const end = edges[i + 2];
      const last = lastOf(b, images)[i];
      const step = b.div(b.mul(b.sub(end, start), last), b.cast(b.max(b.sub(count, 1), 1), "float32"));
      const spread = b.add(b.mul(start, last), b.mul(b.cast(b.range(count), "float32"), step));
      return b.unsqueeze(b.select(b.greater(count, 1), spread, b.mul(b.mul(b.add(start, end), 0.5), last)), [2 - i]);
    });
    const read = (whole: Point) => pixelAt(b, b.cast(images, "float32"), b.cast(owners, "int64"), whole);
    const crops = interpolate(b, point, attrs.choice("method", "bilinear", "nearest") === "nearest", read);
    return orOutside(b, images, point, crops, attrs.float("extrapolation_value", 0));
  },
  ImageProjectiveTransformV2: (node, images, transforms, size) =>
    project(node, images, transforms, size, node.b.scalar(0, "float32")),
  ImageProjectiveTransformV3: project,
};
