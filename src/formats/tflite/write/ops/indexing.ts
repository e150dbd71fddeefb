import { type Node, producedBy, type Value } from "../../../../graph/graph.js";
import type { Selector } from "../selector.js";
import { ARITHMETIC, MOVABLE, type OpTable } from "../table.js";

/** As int32, where that takes no cast. */
function positions(s: Selector, indices: Value): Value {
  const isWidened = producedBy(indices, "cast")?.inputs[0].dtype === "int32";
  return indices.constant || isWidened ? s.int32(indices) : indices;
}

/** SCATTER_ND adds into zeros. The other reductions are those of segments, and take rows of a matrix. */
function hasNativeScatter({ inputs: [x, indices], attrs: { reduction, negative } }: Node<"scatter_nd">): boolean {
  const rows = x.rank === 2 && indices.rank === 2 && indices.shape[1] === 1;
  return !negative && rows && (reduction === "add" || (reduction !== "replace" && x.dtype !== "int64"));
}

const SEGMENTS = {
  mul: ["UNSORTED_SEGMENT_PROD", "MUL"],
  max: ["UNSORTED_SEGMENT_MAX", "MAXIMUM"],
  min: ["UNSORTED_SEGMENT_MIN", "MINIMUM"],
} as const;

function scatter(s: Selector, { inputs: [x, indices, updates], attrs: { reduction } }: Node<"scatter_nd">): Value {
  if (reduction === "add" || reduction === "replace") {
    return s.op("ADD", [x, s.op("SCATTER_ND", [s.int32(indices), updates, s.shapeOf(x)], x)], x);
  }
  const [segments, combine] = SEGMENTS[reduction];
  const ids = s.reshape(s.int32(indices), [indices.shape[0]], [-1]);
  const rows = s.op("GATHER", [s.shapeOf(x), s.ints(0)], { dtype: "int32", shape: [] });
  return s.op(combine, [x, s.op(segments, [updates, ids, rows], x)], x);
}

export const indexingOps = {
  gather: {
    dtypes: [...MOVABLE, "float16"],
    when: ({ attrs }) => !attrs.negative,
    select: (s, { inputs: [x, indices], outputs, attrs }) =>
      s.op("GATHER", [x, positions(s, indices)], outputs[0], { axis: attrs.axis }),
  },
  gather_nd: {
    dtypes: MOVABLE,
    when: ({ attrs }) => !attrs.negative && attrs.batchDims === 0,
    select: (s, { inputs: [x, indices], outputs }) => s.op("GATHER_ND", [x, positions(s, indices)], outputs[0]),
  },
  scatter_nd: { dtypes: ARITHMETIC, when: hasNativeScatter, select: scatter },
  one_hot: {
    dtypes: MOVABLE,
    select: (s, { inputs: [indices, depth, off, on], outputs }) =>
      s.op("ONE_HOT", [indices, s.int32(depth), on, off], outputs[0], { axis: -1 }),
  },
  non_zero: {
    when: ({ inputs }) => inputs[0].rank > 0,
    select: (s, { inputs, outputs }) => s.op("WHERE", inputs, outputs[0]),
  },
  reverse_sequence: {
    dtypes: [...ARITHMETIC, "uint8"],
    select: (s, { inputs, outputs, attrs }) =>
      s.op("REVERSE_SEQUENCE", inputs, outputs[0], { seqDim: attrs.timeAxis, batchDim: attrs.batchAxis }),
  },
} satisfies OpTable;
