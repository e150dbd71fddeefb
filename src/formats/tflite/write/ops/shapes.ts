/** Ops that reshape, cut, join and pad, and those that make tensors from sizes. */
import * as D from "../../../../graph/dim.js";
import { contents, type Node, splatOf, type Value } from "../../../../graph/graph.js";
import { indices, isStatic, repeated, sameShape } from "../../../../graph/shape.js";
import { Tensor } from "../../../../graph/tensor.js";
import { constantTarget } from "../../../../ops/reshaping.js";
import { clampBound, END } from "../../../../ops/slicing.js";
import type { SubgraphWriter } from "../subgraph.js";
import { ARITHMETIC, type Entry, MAX_RANK, MOVABLE, type OpTable } from "../table.js";

const int32s = (...shape: number[]) => ({ dtype: "int32" as const, shape });

/** Bounds as int32, with those beyond its range at its ends. */
function narrowBounds(w: SubgraphWriter, bounds: Value): Value {
  const fits = (bound: D.Dim) => D.isKnown(bound) && (typeof bound !== "number" || Math.abs(bound) <= END);
  if (bounds.constant || contents(bounds).every(fits)) return w.int32(bounds);
  const limit = (value: number) => w.constant(Tensor.scalar("int64", value));
  return w.int32(w.op("MAXIMUM", [w.op("MINIMUM", [bounds, limit(END)], bounds), limit(-END)], bounds));
}

/** A bound for every axis, from those for `axes`. */
function spreadBounds(w: SubgraphWriter, bounds: Value, axes: readonly number[], rank: number, rest: number): Value {
  const places = indices(rank).map((axis) => (axes.includes(axis) ? axes.indexOf(axis) : axes.length));
  const given = bounds.constant?.numbers();
  if (given) return w.ints(places.map((place) => given[place] ?? rest));
  if (rank === 1) return narrowBounds(w, bounds);
  const joined = w.op("CONCATENATION", [narrowBounds(w, bounds), w.ints([rest])], int32s(axes.length + 1));
  return w.op("GATHER", [joined, w.ints(places)], int32s(rank));
}

/** Where a slice starts on each axis, if that is fixed. */
function fixedStarts({ inputs: [x, starts], attrs: { axes } }: Node<"slice">): readonly number[] | undefined {
  const first = x.shape.map((size, axis) =>
    axes.includes(axis) ? clampBound(contents(starts)[axes.indexOf(axis)], size) : 0,
  );
  return isStatic(first) ? first : undefined;
}

export function stridedSlice(
  w: SubgraphWriter,
  { inputs: [x, starts, ends], outputs: [y], attrs }: Node<"slice">,
): Value {
  const { axes, steps } = attrs;
  const strides = w.ints(indices(x.rank).map((axis) => steps[axes.indexOf(axis)] ?? 1));
  const bounds = [spreadBounds(w, starts, axes, x.rank, 0), spreadBounds(w, ends, axes, x.rank, END)];
  const whole = indices(x.rank).reduce((mask, axis) => (axes.includes(axis) ? mask : mask | (1 << axis)), 0);
  return w.op("STRIDED_SLICE", [x, ...bounds, strides], y, { beginMask: whole, endMask: whole });
}

export function slice(w: SubgraphWriter, node: Node<"slice">): Value {
  const { inputs, outputs, attrs } = node;
  const [begin, size] = [fixedStarts(node), outputs[0].shape];
  if (!begin || !isStatic(size) || attrs.steps.some((step) => step > 1)) return stridedSlice(w, node);
  return w.op("SLICE", [inputs[0], w.ints(begin), w.ints(size)], outputs[0]);
}

function unsqueeze(w: SubgraphWriter, { inputs: [x], outputs: [y], attrs }: Node<"unsqueeze">): Value {
  const target = constantTarget(x.shape, y.shape);
  if (target) return w.reshape(x, y.shape, target);
  const expand = (z: Value, axis: number) =>
    w.op("EXPAND_DIMS", [z, w.ints(axis)], { dtype: z.dtype, shape: z.shape.toSpliced(axis, 0, 1) });
  return attrs.axes.toSorted((a, b) => a - b).reduce(expand, x);
}

function squeeze(w: SubgraphWriter, { inputs: [x], outputs: [y], attrs }: Node<"squeeze">): Value {
  const target = constantTarget(x.shape, y.shape);
  return target ? w.reshape(x, y.shape, target) : w.op("SQUEEZE", [x], y, { squeezeDims: attrs.axes });
}

function broadcast(w: SubgraphWriter, { inputs: [x, shape], outputs: [y] }: Node<"broadcast">): Value {
  // BROADCAST_TO takes the result's shape, which is not the operand where that has a 1 against a larger size of `x`.
  const sizes = isStatic(y.shape)
    ? w.ints(y.shape)
    : x.rank === 0 || sameShape(contents(shape), y.shape)
      ? w.int32(shape)
      : w.op("BROADCAST_ARGS", [w.shapeOf(x), w.int32(shape)], int32s(y.rank));
  return x.rank === 0 && x.dtype !== "uint8" ? w.op("FILL", [sizes, x], y) : w.op("BROADCAST_TO", [x, sizes], y);
}

function split(w: SubgraphWriter, { inputs: [x], outputs, attrs: { axis, sizes } }: Node<"split">): Value[] {
  const options = { numSplits: sizes.length };
  if (sizes.every((size) => size === sizes[0])) return w.ops("SPLIT", [w.ints(axis), x], outputs, options);
  return w.ops("SPLIT_V", [x, w.ints(sizes), w.ints(axis)], outputs, options);
}

function pad(w: SubgraphWriter, { inputs: [x, pads, fill], outputs: [y], attrs: { mode } }: Node<"pad">): Value {
  const pairs = indices(x.rank).flatMap((axis) => [axis, axis + x.rank]);
  const amounts = pads.constant?.numbers();
  const paddings = amounts
    ? w.ints(
        pairs.map((i) => amounts[i]),
        [x.rank, 2],
      )
    : w.op("GATHER", [w.int32(pads), w.ints(pairs, [x.rank, 2])], int32s(x.rank, 2));
  if (mode !== "constant")
    return w.op("MIRROR_PAD", [x, paddings], y, { mode: mode === "reflect" ? "REFLECT" : "SYMMETRIC" });
  return splatOf(fill) === 0 ? w.op("PAD", [x, paddings], y) : w.op("PADV2", [x, paddings, fill], y);
}

/** MIRROR_PAD mirrors only once, so an amount has to be smaller than its axis. */
function hasNativePad({ inputs: [x, pads], attrs: { mode } }: Node<"pad">): boolean {
  if (mode === "constant") return true;
  const once = contents(pads).every((amount, i) => amount === 0 || D.atMost(D.add(amount, 1), x.shape[i % x.rank]));
  return (mode === "reflect" || mode === "symmetric") && x.dtype !== "bool" && once;
}

function updateSlice(
  w: SubgraphWriter,
  { inputs: [x, update, start], outputs: [y], attrs }: Node<"update_slice">,
): Value {
  const unit = repeated(0, x.rank).with(attrs.axis, 1);
  const starts = start.constant
    ? w.ints(unit.with(attrs.axis, start.constant.numeric[0]))
    : w.op("MUL", [w.int32(start), w.ints(unit)], int32s(x.rank));
  return w.op("DYNAMIC_UPDATE_SLICE", [x, update, starts], y);
}

/** RANGE fails, where it should be empty, if the limit lies behind the start. */
function range(w: SubgraphWriter, { inputs: [start, limit, step], outputs: [y] }: Node<"range">): Value {
  const bounded = (name: "MAXIMUM" | "MINIMUM") => w.op(name, [start, limit], limit);
  const ahead = () => {
    if (step.constant) return bounded(step.constant.numeric[0] > 0 ? "MAXIMUM" : "MINIMUM");
    const rising = w.op("LESS", [w.constant(Tensor.scalar(step.dtype, 0)), step], { dtype: "bool", shape: [] });
    return w.op("SELECT_V2", [rising, bounded("MAXIMUM"), bounded("MINIMUM")], limit);
  };
  const ordered = (splatOf(step) ?? 0) > 0 && D.atMost(contents(start)[0], contents(limit)[0]);
  return w.op("RANGE", [start, ordered ? limit : ahead(), step], y);
}

const random = (name: "RANDOM_UNIFORM" | "RANDOM_STANDARD_NORMAL"): Entry<"random_uniform" | "random_normal"> => ({
  when: ({ attrs }) => attrs.dtype === "float32",
  // Seeds of 0 ask the kernel to draw its own.
  write: (w, { inputs, outputs }) => w.op(name, [w.int32(inputs[0])], outputs[0]),
});

export const shapeOps = {
  shape: { write: (w, { inputs, outputs }) => w.op("SHAPE", inputs, outputs[0], { outType: "INT64" }) },
  reshape: {
    write: (w, { inputs: [x, sizes], outputs: [y] }) =>
      w.reshape(x, y.shape, sizes.constant?.numbers() ?? w.int32(sizes)),
  },
  squeeze: { write: squeeze },
  unsqueeze: { write: unsqueeze },
  transpose: {
    dtypes: MOVABLE,
    maxRank: MAX_RANK,
    write: (w, { inputs: [x], outputs, attrs }) => w.op("TRANSPOSE", [x, w.ints(attrs.perm)], outputs[0]),
  },
  broadcast: { dtypes: MOVABLE, maxRank: 8, write: broadcast },
  tile: {
    dtypes: MOVABLE,
    write: (w, { inputs: [x, repeats], outputs }) => w.op("TILE", [x, w.int32(repeats)], outputs[0]),
  },
  range: { dtypes: ARITHMETIC, write: range },
  random_uniform: random("RANDOM_UNIFORM"),
  random_normal: random("RANDOM_STANDARD_NORMAL"),

  concat: {
    dtypes: MOVABLE,
    maxRank: MAX_RANK,
    write: (w, { inputs, outputs, attrs }) => w.op("CONCATENATION", inputs, outputs[0], { axis: attrs.axis }),
  },
  split: { dtypes: [...ARITHMETIC, "int8", "uint8"], maxRank: MAX_RANK, write: split },
  slice: { dtypes: MOVABLE, maxRank: 5, write: slice },
  update_slice: { dtypes: [...ARITHMETIC, "int8", "bool"], write: updateSlice },
  reverse: {
    dtypes: MOVABLE,
    write: (w, { inputs: [x], outputs: [y], attrs }) =>
      attrs.axes.reduce((z: Value, axis) => w.op("REVERSE_V2", [z, w.ints([axis])], y), x),
  },
  pad: { dtypes: MOVABLE, maxRank: 5, when: hasNativePad, write: pad },
} satisfies OpTable;
