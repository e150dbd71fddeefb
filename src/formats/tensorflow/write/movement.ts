/** Ops that reshape, cut, join and index. */
import * as D from "../../../graph/dim.js";
import { FLOATS } from "../../../graph/dtype.js";
import { contents, type Node, splatOf, type Value } from "../../../graph/graph.js";
import { indices, sameShape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { END } from "../../../ops/slicing.js";
import { dataTypes } from "../dtypes.js";
import { MAX_BROADCAST_RANK } from "./elementwise.js";
import { direct, int, ints } from "./entries.js";
import type { FunctionWriter, Table } from "./function-writer.js";
import type { Ref } from "./node-writer.js";

const INT64 = { type: dataTypes.int64 };
const SCATTERS = {
  replace: "TensorScatterUpdate",
  add: "TensorScatterAdd",
  max: "TensorScatterMax",
  min: "TensorScatterMin",
} as const;

function broadcast(w: FunctionWriter, { inputs: [x, shape], outputs: [y] }: Node<"broadcast">): Ref {
  if (x.rank === 0) return w.op("Fill", [shape, x]);
  const whole = sameShape(contents(shape), y.shape);
  return w.op("BroadcastTo", [
    x,
    whole ? shape : w.op("BroadcastArgs", [w.op("Shape", [x], { out_type: INT64 }), shape]),
  ]);
}

/** TensorFlow fails where the limit lies behind the start, and the result should be empty. */
function range(w: FunctionWriter, { inputs: [start, limit, step] }: Node<"range">): Ref {
  const stride = splatOf(step);
  const bounded = (op: "Maximum" | "Minimum") => w.op(op, [start, limit]);
  if (stride === undefined) {
    const falling = w.op("Less", [step, Tensor.scalar(step.dtype, 0)]);
    return w.op("Range", [start, w.op("SelectV2", [falling, bounded("Minimum"), bounded("Maximum")]), step]);
  }
  const ordered = stride > 0 && D.atMost(contents(start)[0], contents(limit)[0]);
  return w.op("Range", [start, ordered ? limit : bounded(stride > 0 ? "Maximum" : "Minimum"), step]);
}

/** The bounds cover every axis up to the last that is cut. Masks hide those of the others. */
function slice(w: FunctionWriter, { inputs: [x, starts, ends], attrs: { axes, steps } }: Node<"slice">): Ref {
  const places = indices(Math.max(...axes) + 1).map((axis) => axes.indexOf(axis));
  const picks = places.map((place) => Math.max(place, 0));
  const dtype = starts.constant && ends.constant ? "int32" : "int64";
  const vector = (values: readonly number[]) => Tensor.of(dtype, [values.length], values);
  const spread = (bounds: Value) => {
    const known = bounds.constant?.numbers();
    if (known) return vector(picks.map((pick) => Math.max(Math.min(known[pick], END), -END)));
    return places.every((place, axis) => place === axis) ? bounds : w.op("GatherV2", [bounds, ints(picks), int(0)]);
  };
  const mask = places.reduce((bits, place, axis) => (place < 0 ? bits + 2 ** axis : bits), 0);
  const strides = vector(places.map((place) => steps[place] ?? 1));
  return w.op("StridedSlice", [x, spread(starts), spread(ends), strides], { begin_mask: mask, end_mask: mask });
}

function pad(w: FunctionWriter, { inputs: [x, pads, fill], attrs: { mode } }: Node<"pad">): Ref {
  const pairs = indices(x.rank).flatMap((axis) => [axis, axis + x.rank]);
  const known = pads.constant?.numbers();
  const order = Tensor.of("int32", [x.rank, 2], known ? pairs.map((i) => known[i]) : pairs);
  const amounts = known ? order : w.op("GatherV2", [pads, order, int(0)]);
  if (mode !== "constant") return w.op("MirrorPad", [x, amounts], { mode: mode.toUpperCase() });
  return splatOf(fill) === 0 ? w.op("Pad", [x, amounts]) : w.op("PadV2", [x, amounts, fill]);
}

/** TensorFlow mirrors only once. It does not reflect an empty tensor, even where the empty axis gets no padding. */
function canPad({ inputs: [x, pads], attrs: { mode } }: Node<"pad">): boolean {
  if (mode !== "reflect" && mode !== "symmetric") return mode === "constant";
  const amounts = contents(pads);
  const fits = (size: D.Dim, axis: number) => {
    const sides = [amounts[axis], amounts[axis + x.rank]].filter((amount) => amount !== 0);
    if (sides.length === 0) return mode === "symmetric" || D.atMost(1, size);
    const tooMuch = mode === "reflect" ? size : D.add(size, 1);
    return sides.every((amount) => !D.atMost(tooMuch, amount));
  };
  return x.rank <= 5 && x.shape.every(fits);
}

function random(op: "RandomUniform" | "RandomStandardNormal") {
  return {
    write(w: FunctionWriter, { inputs, attrs }: Node<"random_uniform" | "random_normal">) {
      w.stateful = true;
      return w.op(op, inputs, { dtype: { type: dataTypes[attrs.dtype] } });
    },
  };
}

export const movementOps: Table = {
  shape: direct("Shape", undefined, () => ({ out_type: INT64 })),
  reshape: direct("Reshape"),
  squeeze: direct("Squeeze", undefined, ({ axes }) => ({ squeeze_dims: axes })),
  unsqueeze: {
    write: (w, { inputs: [x], attrs }) =>
      attrs.axes.toSorted((a, b) => a - b).reduce((y, axis) => w.op("ExpandDims", [y, int(axis)]), w.ref(x)),
  },
  transpose: { write: (w, { inputs: [x], attrs }) => w.op("Transpose", [x, ints(attrs.perm)]) },
  broadcast: { maxRank: MAX_BROADCAST_RANK, write: broadcast },
  tile: direct("Tile"),
  range: { dtypes: [...FLOATS, "int32", "int64"], write: range },
  random_uniform: random("RandomUniform"),
  random_normal: random("RandomStandardNormal"),

  concat: {
    write: (w, { inputs, attrs }) =>
      inputs.length > 1 ? w.op("ConcatV2", [inputs, int(attrs.axis)]) : w.ref(inputs[0]),
  },
  split: {
    write(w, { inputs: [x], attrs: { axis, sizes } }) {
      const count = sizes.length;
      const even = sizes.every((size) => size === sizes[0]);
      const operands = even ? [int(axis), x] : [x, ints(sizes), int(axis)];
      return w.node(even ? "Split" : "SplitV", operands, { num_split: count }, { count }).results;
    },
  },
  slice: { maxRank: 8, write: slice },
  reverse: { maxRank: 8, write: (w, { inputs: [x], attrs }) => w.op("ReverseV2", [x, ints(attrs.axes)]) },
  pad: { maxRank: 6, when: canPad, write: pad },

  gather: {
    when: ({ attrs }) => !attrs.negative,
    write: (w, { inputs, attrs }) => w.op("GatherV2", [...inputs, int(attrs.axis)]),
  },
  gather_nd: { ...direct("GatherNd"), when: ({ attrs }) => !attrs.negative && attrs.batchDims === 0 },
  scatter_nd: {
    when: ({ attrs }) => !attrs.negative && attrs.reduction !== "mul",
    write: (w, { inputs, attrs }) => w.op(SCATTERS[attrs.reduction as keyof typeof SCATTERS], inputs),
  },
  one_hot: { write: (w, { inputs: [x, depth, off, on] }) => w.op("OneHot", [x, w.cast(depth, "int32"), on, off]) },
  non_zero: { ...direct("Where"), maxRank: 8, when: ({ inputs: [x] }) => x.rank > 0 },
  reverse_sequence: {
    ...direct("ReverseSequence", undefined, ({ batchAxis, timeAxis }) => ({ batch_dim: batchAxis, seq_dim: timeAxis })),
    maxRank: 5,
  },
};
