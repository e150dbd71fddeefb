import * as D from "../../../../graph/dim.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import { contents, type Value } from "../../../../graph/graph.js";
import { fixedSize, indices, resolveAxes } from "../../../../graph/shape.js";
import { Tensor } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { missing, type OnnxNode, type Translators } from "../node.js";
import { scalarOf } from "./elementwise.js";

/** The matrix whose rows are the axes before `axis`. */
export const flatten = (b: Builder, x: Value, axis: number): Value =>
  b.reshape(x, [b.count(x.shape.slice(0, axis)), b.count(x.shape.slice(axis))]);

/** 0, 1, … along `axis` of `x`, in a shape that broadcasts against it. */
export const positionsAlong = (b: Builder, x: Value, axis: number): Value =>
  b.unsqueeze(b.range(b.size(x, axis)), indices(x.rank).toSpliced(axis, 1));

function constant(node: OnnxNode): Tensor {
  const integer = node.bigint("value_int");
  if (integer !== undefined) return Tensor.scalar("int64", integer);
  if (node.has("value_float")) return Tensor.scalar("float32", node.float("value_float"));
  if (node.has("value_string")) return Tensor.scalar("string", node.string("value_string"));
  return (
    node.tensor("value") ??
    node.sparseTensor("sparse_value") ??
    node.list("value_ints", "int64") ??
    node.list("value_floats", "float32") ??
    node.list("value_strings", "string") ??
    missing("value")
  );
}

/**
 * Without `allowzero`, a size of 0 means the operand's size on that axis. Heeding that for a size which comes from dynamic
 * dimensions would hide the result's shape from every pass, so it needs `allowEmpty`.
 */
function reshape(b: Builder, node: OnnxNode): Value {
  const x = node.x;
  const shape = node.ranked(1, 1);
  const sizes = contents(shape);
  if (node.flag("allowzero")) return b.reshape(x, shape);
  // Only beside another size that is not fixed can the operand's size fit a tensor without elements.
  const isLoose = sizes.filter((size) => !D.atMost(1, size)).length > 1;
  function mayCopy(size: D.Dim, axis: number): boolean {
    if (axis >= x.rank) return false;
    if (size === 0 || size === D.UNKNOWN) return true;
    const isOwn = D.same(D.asDeclared(size), D.asDeclared(x.shape[axis]));
    return isLoose && typeof size !== "number" && !D.atMost(1, size) && !isOwn && node.heedsEmpty();
  }
  if (!sizes.some(mayCopy)) return b.reshape(x, shape);
  const target = sizes.map((size, axis) => {
    const given = b.gather(shape, axis);
    return mayCopy(size, axis) ? b.select(b.equal(given, 0), b.size(x, axis), given) : given;
  });
  return b.reshape(x, target);
}

function squeeze(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const listed = node.axes();
  if (listed?.length) return b.squeeze(x, resolveAxes(listed, x.rank));
  const sizes = x.shape.map((size) => (D.atMost(2, size) ? size : fixedSize(size, "with no axes given, each size")));
  return b.squeeze(
    x,
    indices(x.rank).filter((axis) => sizes[axis] === 1),
  );
}

/** With CRD the channel is the major part of the depth, and the place in the block the minor one. */
function depthToSpace(b: Builder, node: OnnxNode): Value {
  const x = node.ranked(0, 4);
  const block = node.count("blocksize");
  if (node.choice("mode", "DCR", "CRD") === "DCR")
    return b.op("depth_to_space", [x], { layout: "channels_first", block });
  return b.op("depth_to_space", [transposedChannels(b, x, [-1, block * block])], { layout: "channels_first", block });
}

function spaceToDepth(b: Builder, node: OnnxNode): Value {
  const block = node.count("blocksize");
  const y = b.op("space_to_depth", [node.x], { layout: "channels_first", block });
  return node.choice("mode", "DCR", "CRD") === "DCR" ? y : transposedChannels(b, y, [block * block, -1]);
}

/** Lays the channels out as a matrix of this shape, and takes them column by column. */
function transposedChannels(b: Builder, x: Value, matrix: readonly number[]): Value {
  const depth = b.size(x, 1);
  return b.gather(x, b.reshape(b.transpose(b.reshape(b.range(depth), matrix), [1, 0]), [depth]), 1);
}

/** Column minus row, for each place of the last two axes. */
function diagonals(b: Builder, x: Value): Value {
  ensure(x.rank >= 2, "the operand is no matrix");
  return b.sub(b.range(b.size(x, x.rank - 1)), b.unsqueeze(b.range(b.size(x, x.rank - 2)), [1]));
}

function trilu(b: Builder, node: OnnxNode): Value {
  const given = node.optional(1);
  const diagonal = diagonals(b, node.x);
  const k = given ? scalarOf(b, given) : 0;
  return b.select(node.flag("upper", true) ? b.lessEqual(k, diagonal) : b.lessEqual(diagonal, k), node.x, 0);
}

export const reshapingOps: Translators = {
  Constant: (b, node) => b.constant(constant(node)),
  ConstantOfShape: (b, node) =>
    b.broadcast(b.constant(node.tensor("value")?.reshape([]) ?? Tensor.scalar("float32", 0)), node.x),
  EyeLike: (b, node) =>
    b.cast(b.equal(diagonals(b, node.ranked(0, 2)), node.int("k", 0)), node.dtype("dtype", node.x.dtype)),
  Range(b, node) {
    if (node.int("stash_type", 1) !== 1) refuse("a range of 16-bit floats is computed only in float32");
    const bounds = node.inputs(3).map((bound) => scalarOf(b, bound));
    return b.op("range", bounds);
  },
  Trilu: trilu,

  Shape: (b, node) => b.dims(node.x.shape.slice(node.int("start", 0), node.int("end", node.x.rank))),
  Size: (b, { x }) => b.count(x.shape),

  DepthToSpace: depthToSpace,
  Expand: (b, node) => b.broadcast(node.x, b.reshape(node.input(1), [-1])),
  Flatten(b, node) {
    const axis = node.int("axis", 1);
    ensure(Math.abs(axis) <= node.x.rank, () => `axis ${axis} is outside rank ${node.x.rank}`);
    return flatten(b, node.x, axis);
  },
  Identity: (_, node) => node.operand(0) ?? node.x,
  Reshape: reshape,
  SpaceToDepth: spaceToDepth,
  Squeeze: squeeze,
  Tile: (b, node) => b.tile(node.x, node.input(1)),
  Transpose: (b, node) => b.transpose(node.x, node.ints("perm") ?? indices(node.x.rank).reverse()),
  Unsqueeze: (b, node) => b.unsqueeze(node.x, node.axes() ?? missing("axes")),
};
