import type { Node, Value } from "../../../../graph/graph.js";
import type { SubgraphWriter } from "../subgraph.js";
import { ARITHMETIC, MOVABLE, type OpTable } from "../table.js";

const positions = (w: SubgraphWriter, indices: Value) => (indices.constant ? w.int32(indices) : indices);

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

function scatter(
  w: SubgraphWriter,
  { inputs: [x, indices, updates], attrs: { reduction } }: Node<"scatter_nd">,
): Value {
  if (reduction === "add" || reduction === "replace") {
    return w.op("ADD", [x, w.op("SCATTER_ND", [w.int32(indices), updates, w.shapeOf(x)], x)], x);
  }
  const [segments, combine] = SEGMENTS[reduction];
  const ids = w.reshape(w.int32(indices), [indices.shape[0]], [-1]);
  const rows = w.op("GATHER", [w.shapeOf(x), w.ints(0)], { dtype: "int32", shape: [] });
  return w.op(combine, [x, w.op(segments, [updates, ids, rows], x)], x);
}

export const indexingOps = {
  gather: {
    dtypes: [...MOVABLE, "float16"],
    when: ({ attrs }) => !attrs.negative,
    write: (w, { inputs: [x, indices], outputs, attrs }) =>
      w.op("GATHER", [x, positions(w, indices)], outputs[0], { axis: attrs.axis }),
  },
  gather_nd: {
    dtypes: MOVABLE,
    when: ({ attrs }) => !attrs.negative && attrs.batchDims === 0,
    write: (w, { inputs: [x, indices], outputs }) => w.op("GATHER_ND", [x, positions(w, indices)], outputs[0]),
  },
  scatter_nd: { dtypes: ARITHMETIC, when: hasNativeScatter, write: scatter },
  one_hot: {
    dtypes: MOVABLE,
    write: (w, { inputs: [indices, depth, off, on], outputs }) =>
      w.op("ONE_HOT", [indices, w.int32(depth), on, off], outputs[0], { axis: -1 }),
  },
  non_zero: {
    when: ({ inputs }) => inputs[0].rank > 0,
    write: (w, { inputs, outputs }) => w.op("WHERE", inputs, outputs[0]),
  },
  reverse_sequence: {
    dtypes: [...ARITHMETIC, "uint8"],
    write: (w, { inputs, outputs, attrs }) =>
      w.op("REVERSE_SEQUENCE", inputs, outputs[0], { seqDim: attrs.timeAxis, batchDim: attrs.batchAxis }),
  },
} satisfies OpTable;
