import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, movingAxis, repeated, resolveAxis } from "../../../../graph/shape.js";
import * as arrays from "../../../../ops/recipes/arrays.js";
import { asSizes, eachSize } from "../../../../ops/recipes/operands.js";
import { stridedSlice } from "../../../../ops/recipes/strided-slice.js";
import { type Call, isHalf, promotedType, widened } from "../call.js";
import { resizeImages, resizeTo } from "../layers/images.js";
import { pool } from "../layers/pooling.js";
import { repeatAlong } from "../layers/reshaping.js";
import { type Argument, isDict, isList, KerasTensor } from "../settings.js";
import { masked } from "./masks.js";
import { type Operation, operation } from "./table.js";

const unary = (names: string, f: (x: Value, call: Call) => Value | readonly Value[], more = "") =>
  operation(names, `x ${more}`.trim(), (call) => f(call.operand("x"), call));

/** x[key], as NumPy reads integers, slices, `None` and `...`. */
function index(x: Value, call: Call): Value {
  const { b } = call;
  const key = call.get(call.spelling("key", "slice_spec")) ?? null;
  if (key instanceof KerasTensor && key.value.dtype === "bool") return masked(b, x, key.value, 0);
  const entries = isList(key) ? key : [key];
  const scalar = (item: Argument | undefined, absent: number) => {
    if (item instanceof KerasTensor && item.value.rank === 0) return b.cast(item.value, "int64");
    if (typeof item === "bigint") return b.scalar(item);
    return item === undefined || item === null || item === "..."
      ? b.scalar(absent)
      : refuse("it indexes with an array");
  };
  /** An entry that is no slice is its own start. */
  const asSlice = (entry: Argument) => (isDict(entry) ? entry : new Map([["start", entry]]));
  const bound = (name: string, absent: number) =>
    b.dims(entries.map((entry) => scalar(asSlice(entry).get(name), absent)));
  const bits = (test: (entry: Argument) => boolean) =>
    entries.reduce<number>((mask, entry, i) => mask | (Number(test(entry)) << i), 0);
  const isOpen = (name: string) => bits((entry) => isDict(entry) && (entry.get(name) ?? null) === null);
  return stridedSlice(b, x, [bound("start", 0), bound("stop", 0), bound("step", 1)], {
    beginMask: isOpen("start"),
    endMask: isOpen("stop"),
    ellipsisMask: bits((entry) => entry === "..."),
    newAxisMask: bits((entry) => entry === null),
    shrinkAxisMask: bits((entry) => typeof entry === "bigint" || entry instanceof KerasTensor),
  });
}

function cast(call: Call): KerasTensor {
  const x = call.operand("x");
  const dtype = call.dtype("dtype", x.dtype);
  return new KerasTensor(call.b.cast(x, widened(dtype)), undefined, [dtype].find(isHalf));
}

const filledLike = (names: string, fill: number) =>
  unary(names, (x, call) => {
    call.ignore("optimize");
    return call.b.full(x.shape, fill, widened(call.dtype("dtype", x.dtype)));
  });

const joining = (names: string, join: (call: Call, parts: Value[], axis: number) => Value) =>
  operation(names, "values axis", (call) => {
    const parts = call.list("values");
    const dtype = promotedType(parts);
    const values = parts.map((part) => call.toValue(part, dtype, "values"));
    return join(call, values, call.int("axis", 0));
  });

/** Without an axis, the tensor is flattened. */
function flatOrAlong(x: Value, call: Call): [Value, number] {
  return call.has("axis") ? [x, resolveAxis(call.int("axis"), x.rank)] : [call.b.reshape(x, [-1]), 0];
}

function split(x: Value, call: Call): readonly Value[] {
  const { b } = call;
  const key = call.spelling("indices_or_sections", "num_or_size_splits");
  const axis = resolveAxis(call.int("axis", 0), x.rank);
  call.ignore("num");
  if (!isList(call.get(key))) return arrays.splitEvenly(b, x, axis, call.int(key));
  if (key === "num_or_size_splits") return arrays.splitBySizes(b, x, axis, call.operand(key, "int64"));
  return [0, ...call.ints(key)].map((start, i) => b.slice(x, axis, start, call.ints(key)[i]));
}

function pad(x: Value, call: Call): Value {
  const { b } = call;
  const modes = { constant: "constant", reflect: "reflect", symmetric: "symmetric" } as const;
  const mode = call.choice(
    "mode",
    { ...modes, CONSTANT: modes.constant, REFLECT: modes.reflect, SYMMETRIC: modes.symmetric },
    "constant",
  );
  const amounts = b.broadcast(call.operand(call.spelling("pad_width", "paddings"), "int64"), [x.rank, 2]);
  return arrays.pad(
    b,
    x,
    amounts,
    mode,
    call.has("constant_values") ? call.operand("constant_values", x.dtype) : undefined,
  );
}

const axisOf = (call: Call, key: string, x: Value) => resolveAxis(call.int(key), x.rank);

export const arrayOperations: readonly Operation[] = [
  unary("GetItem tf.__operators__.getitem", index, "key"),
  unary("Copy StopGradient tf.identity tf.stop_gradient", (x) => x),
  unary("tf.ensure_shape", (x, call) => {
    call.ignore("shape");
    return x;
  }),
  operation("Cast ConvertToTensor Array tf.cast tf.convert_to_tensor", "x", cast),
  unary("tf.shape", (x, call) => call.b.cast(call.b.shape(x), call.dtype("out_type", "int32"))),
  filledLike("ZerosLike tf.zeros_like", 0),
  filledLike("OnesLike tf.ones_like", 1),
  operation("tf.range", "start", (call) => {
    const [first, ...rest] = call.operands(...["start", "limit", "delta"].filter((key) => call.has(key)));
    const dtype = widened(call.dtype("dtype", first.dtype));
    const given = (key: string, absent: number) =>
      call.has(key) ? call.operand(key, dtype) : call.b.scalar(absent, dtype);
    const start = call.b.cast(first, dtype);
    const bounds = rest.length > 0 && call.has("limit") ? [start, given("limit", 0)] : [call.b.scalar(0, dtype), start];
    return call.b.op("range", [...bounds, given("delta", 1)]);
  }),
  unary(
    "Reshape tf.reshape",
    (x, call) => call.b.reshape(x, asSizes(call.b, call.operand(call.spelling("newshape", "shape"), "int64"))),
    "shape",
  ),
  unary("ExpandDims tf.expand_dims", (x, call) => call.b.unsqueeze(x, call.ints("axis")), "axis"),
  unary("Squeeze tf.squeeze", (x, call) => arrays.squeeze(call.b, x, call.ints("axis", []))),
  unary(
    "Transpose tf.transpose",
    (x, call) =>
      arrays.transpose(call.b, x, call.b.vector(call.ints(call.spelling("axes", "perm"), indices(x.rank).reverse()))),
    "perm",
  ),
  unary("Swapaxes", (x, call) => {
    const first = axisOf(call, "axis1", x);
    const second = axisOf(call, "axis2", x);
    return call.b.transpose(x, indices(x.rank).with(first, second).with(second, first));
  }),
  unary("Moveaxis", (x, call) => {
    const [from, to] = ["source", "destination"].map((key) => call.ints(key).map((axis) => resolveAxis(axis, x.rank)));
    if (from.length !== 1 || to.length !== 1) refuse("it moves several axes");
    return call.b.transpose(x, movingAxis(x.rank, from[0], to[0]));
  }),
  unary("BroadcastTo tf.broadcast_to", (x, call) => {
    const { b } = call;
    // Keras 3 records a dynamic size as None, where the operand already has it.
    const shape = call.get("shape") ?? [];
    return b.broadcast(x, call.toValue(isList(shape) ? shape.map((size) => size ?? 1n) : shape, "int64", "shape"));
  }),
  unary("Tile tf.tile", (x, call) => {
    const { b } = call;
    const counts = eachSize(b, call.operand(call.spelling("repeats", "multiples"), "int64"));
    const raised = b.unsqueeze(x, indices(Math.max(counts.length - x.rank, 0)));
    return b.tile(raised, [...repeated(1, raised.rank - counts.length), ...counts]);
  }),
  unary("Repeat tf.repeat", (x, call) => {
    if (call.ints("repeats").length !== 1) refuse("the repeats differ between elements");
    return repeatAlong(call.b, ...flatOrAlong(x, call), call.sizes("repeats", 1)[0]);
  }),
  unary("Flip tf.reverse", (x, call) => call.b.reverse(x, call.ints("axis", indices(x.rank)))),
  joining("Concatenate tf.concat", ({ b }, parts, axis) => b.concat(parts, axis)),
  joining("Stack tf.stack", ({ b }, parts, axis) => b.stack(parts, axis)),
  unary("Split tf.split", split),
  unary("Unstack tf.unstack", (x, call) => {
    const axis = resolveAxis(call.int("axis", 0), x.rank);
    const size = x.shape[axis];
    return arrays.unstack(call.b, x, axis, call.int("num", typeof size === "number" ? size : undefined));
  }),
  unary("Pad tf.pad", pad, "constant_values"),
  unary(
    "Take",
    (x, call) => {
      const [source, axis] = flatOrAlong(x, call);
      return call.b.op("gather", [source, arrays.asIndices(call.b, call.operand("indices"))], { axis, negative: true });
    },
    "indices",
  ),
  unary("tf.gather", (x, call) => {
    const batchDims = call.int("batch_dims", 0);
    return arrays.gather(
      call.b,
      x,
      call.operand("indices"),
      resolveAxis(call.int("axis", batchDims), x.rank),
      batchDims,
    );
  }),
  unary("OneHot tf.one_hot", (x, call) => {
    const { b } = call;
    const marks = ["on_value", "off_value"];
    const given = marks.flatMap((key) => call.get(key) ?? []);
    const dtype = widened(call.dtype("dtype", given.length > 0 ? promotedType(given) : "float32"));
    const [on, off] = marks.map((key, i) => (call.has(key) ? call.operand(key, dtype) : b.scalar(1 - i, dtype)));
    return arrays.oneHot(
      b,
      [x, call.operand(call.spelling("num_classes", "depth"), "int64"), on, off],
      call.int("axis", -1),
    );
  }),
  unary("Resize", (x, call) => resizeTo(call, x, call.sizes("size", 2))),
  unary("tf.image.resize", (x, call) =>
    resizeImages(call, x, call.operand("size", "int64"), call.text("method", "bilinear")),
  ),
  unary("MaxPool", (x, call) => pool(call, "max", x.rank - 2)),
  unary("AveragePool", (x, call) => pool(call, "mean", x.rank - 2)),
  ...(["depth_to_space", "space_to_depth"] as const).map((op) =>
    unary(`tf.nn.${op} ${op === "depth_to_space" ? "DepthToSpace" : "SpaceToDepth"}`, (x, call) => {
      const layout = call.choice(
        "data_format",
        { NHWC: "channels_last", channels_last: "channels_last" } as const,
        "NHWC",
      );
      const block = call.int("block_size");
      ensure(block > 0, "its blocks have no size");
      return call.b.op(op, [x], { layout, block });
    }),
  ),
];
