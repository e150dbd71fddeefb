/** Ops that reshape, cut, join and index. */
import * as D from "../../../graph/dim.js";
import type { DType } from "../../../graph/dtype.js";
import { contents, type Node } from "../../../graph/graph.js";
import { repeated } from "../../../graph/shape.js";
import type { Reduction } from "../../../ops/indexing.js";
import { dataTypes } from "../dtypes.js";
import { COMMON, castTo, direct, ints, movable, REAL, reverse, squeeze, unsqueeze, withList } from "./entries.js";
import type { Entry, GraphWriter, Table } from "./graph-writer.js";
import { mayVanish } from "./lowerings.js";
import { readsStoredTable } from "./quantization.js";

/** The first opset in which a scatter takes each reduction. */
const REDUCTION_SINCE: Record<Reduction, number> = { replace: 11, add: 16, mul: 16, max: 18, min: 18 };

function canScatter(opset: number, dtype: DType, reduction: Reduction): boolean {
  const halved = dtype === "float16" || dtype === "bfloat16";
  return opset >= REDUCTION_SINCE[reduction] && (reduction === "replace" || !halved);
}

const reductionName = (reduction: Reduction) => (reduction === "replace" ? undefined : reduction);

/** ONNX Runtime reflects and wraps only once, and ONNX has no symmetric mode. */
function canPad({ inputs: [x, pads], attrs: { mode } }: Node<"pad">, opset: number): boolean {
  const amounts = contents(pads).map((amount, i) => [amount, x.shape[i % x.rank]]);
  if (mode === "reflect") return amounts.every(([amount, size]) => amount === 0 || !D.atMost(size, amount));
  if (mode === "wrap") return opset >= 19 && amounts.every(([amount, size]) => D.atMost(amount, size));
  return mode !== "symmetric";
}

/** The computed sizes of a new shape that may be 0 where the operand's size on that axis is another. */
function movedSizes({ inputs: [x, shape], outputs: [y] }: Node): D.Dim[] {
  if (shape.constant) return [];
  return y.shape.filter((size, axis) => !D.atMost(1, size) && !D.same(size, x.shape[axis] ?? 1));
}

/** Before opset 14, a 0 in a new shape always copies the operand's size. */
export const misreadsZero = (node: Node, opset: number): boolean =>
  opset < 14 && node.op === "reshape" && movedSizes(node).length > 0;

/** Where a 0 would be misread, an empty operand first gets 0 for all its sizes. */
function reshape(w: GraphWriter, node: Node<"reshape">, allowEmpty: boolean): void {
  const [x, shape] = node.inputs;
  const [y] = node.outputs;
  if (w.opset >= 14) {
    const mayBeZero = shape.constant?.numbers().includes(0) ?? true;
    w.emit("Reshape", [x, shape], [y], { allowzero: mayBeZero || undefined });
  } else if (!movedSizes(node).some((size) => allowEmpty || mayVanish(size))) {
    w.emit("Reshape", [x, shape], [y]);
  } else {
    const hollow = w.build([x], (b, full) => {
      const flat = b.reshape(full, [-1, ...repeated(1, y.rank - 1)]);
      return b.broadcast(flat, repeated(b.min(b.size(flat, 0), 1), y.rank));
    });
    w.emit("Reshape", [hollow, shape], [y]);
  }
}

/** The random ops with a shape attribute cannot take a computed one. */
function random<K extends "random_uniform" | "random_normal">(type: string): Entry<K> {
  return {
    when: ({ attrs }) => REAL.includes(attrs.dtype),
    write(w, { inputs, outputs: [y] }) {
      const like = w.step("ConstantOfShape", inputs, { dtype: "float32", shape: y.shape });
      if (y.dtype !== "float16") return w.emit(type, [like], [y], { dtype: dataTypes[y.dtype] });
      w.emit("Cast", [w.step(type, [like], like)], [y], { to: dataTypes.float16 });
    },
  };
}

export function movementOps(opset: number, allowEmpty = false): Table {
  const any = movable(opset);
  const copyable = movable(11);
  return {
    shape: direct("Shape", any),
    reshape: { dtypes: any, write: (w, node) => reshape(w, node, allowEmpty) },
    squeeze: { dtypes: any, write: (w, { inputs: [x], outputs: [y], attrs }) => squeeze(w, x, attrs.axes, y) },
    unsqueeze: { dtypes: any, write: (w, { inputs: [x], outputs: [y], attrs }) => unsqueeze(w, x, attrs.axes, y) },
    transpose: direct("Transpose", any, ({ perm }) => ({ perm })),
    broadcast: direct("Expand", copyable),
    tile: direct(
      "Tile",
      copyable.filter((dtype) => dtype !== "float16"),
    ),
    range: direct("Range", ["float32", "float64", "int16", "int32", "int64"]),
    random_uniform: opset <= 21 ? random("RandomUniformLike") : undefined,
    random_normal: opset <= 21 ? random("RandomNormalLike") : undefined,

    concat: direct("Concat", any, ({ axis }) => ({ axis })),
    split: {
      dtypes: any,
      write: (w, { inputs: [x], outputs, attrs: { axis, sizes } }) =>
        withList(w, ["Split", 13], x, ["split", sizes], outputs, { axis }),
    },
    slice: {
      dtypes: any,
      write: (w, { inputs, outputs, attrs: { axes, steps } }) =>
        w.emit("Slice", [...inputs, ints(axes), ints(steps)], outputs),
    },
    reverse: { dtypes: any, write: (w, { inputs: [x], outputs: [y], attrs }) => reverse(w, x, attrs.axes, y) },
    pad: {
      ...direct("Pad", [...COMMON, "int8", "uint8", "uint32", "uint64"], ({ mode }) => ({ mode })),
      when: (node) => canPad(node, opset),
    },

    gather: {
      ...direct("Gather", any, ({ axis }) => ({ axis })),
      when(node) {
        const [x] = node.inputs;
        return x.dtype === "string" ? D.product(x.shape.slice(node.attrs.axis + 1)) === 1 : !readsStoredTable(node);
      },
    },
    gather_elements: direct("GatherElements", any, ({ axis }) => ({ axis })),
    gather_nd: {
      dtypes: any,
      when: ({ attrs }) => opset >= 12 || attrs.batchDims === 0,
      write: (w, { inputs: [x, positions], outputs, attrs }) =>
        w.emit("GatherND", [x, castTo(w, positions, "int64")], outputs, { batch_dims: attrs.batchDims || undefined }),
    },
    scatter_nd: {
      dtypes: any,
      when: ({ inputs: [x], attrs }) => canScatter(opset, x.dtype, attrs.reduction),
      write(w, { inputs: [x, positions, updates], outputs, attrs }) {
        w.emit("ScatterND", [x, castTo(w, positions, "int64"), updates], outputs, {
          reduction: reductionName(attrs.reduction),
        });
      },
    },
    scatter_elements: {
      ...direct("ScatterElements", any, ({ axis, reduction }) => ({ axis, reduction: reductionName(reduction) })),
      when: ({ inputs: [x], attrs }) => canScatter(opset, x.dtype, attrs.reduction),
    },
    non_zero: {
      when: ({ inputs: [x] }) => x.rank > 0,
      write(w, { inputs, outputs }) {
        const byAxis = w.step("NonZero", inputs, { dtype: "int64", shape: outputs[0].shape.toReversed() });
        w.emit("Transpose", [byAxis], outputs, { perm: [1, 0] });
      },
    },
    reverse_sequence: {
      dtypes: copyable,
      when: ({ attrs }) => attrs.batchAxis + attrs.timeAxis === 1,
      write(w, { inputs: [x, lengths], outputs, attrs: { batchAxis, timeAxis } }) {
        // ONNX Runtime leaves a sequence of length 0 unwritten. Reversing one step changes as little.
        const positive = w.build([lengths], (b, n) => b.cast(b.max(b.cast(n, "int32"), 1), "int64"));
        w.emit("ReverseSequence", [x, positive], outputs, {
          batch_axis: batchAxis,
          time_axis: timeAxis,
        });
      },
    },
  };
}
