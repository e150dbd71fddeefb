/** Ways around kernels that ONNX Runtime lacks or gets wrong. */
import * as D from "../../../graph/dim.js";
import { extremes } from "../../../graph/dtype.js";
import { refuse } from "../../../graph/errors.js";
import type { Call, OpName, Value } from "../../../graph/graph.js";
import { broadcastShapes, repeated } from "../../../graph/shape.js";
import { Magnitudes } from "../../../ops/builder/magnitudes.js";
import type { Lowering } from "../../../passes/capabilities.js";

const SAME_BITS = new Set<OpName>(["select", "add", "sub", "mul", "bit_xor"]);

/** `Where` has no kernel for uint64, nor has the arithmetic of older releases. An int64 gives the same bits. */
export const computeAsSigned: Lowering = (b, call, { outputs: [y] }) => {
  if (!SAME_BITS.has(call.op) || y.dtype !== "uint64") return undefined;
  const inputs = call.inputs.map((x) => (x.dtype === "uint64" ? b.cast(x, "int64") : x));
  return b.cast(b.emit({ ...call, inputs })[0], "uint64");
};

/** `Gather` copies only the first string of each row, so strings are gathered one by one. */
export const gatherSingleStrings: Lowering = (b, call) => {
  if (call.op !== "gather" || call.inputs[0].dtype !== "string") return undefined;
  const [x, positions] = call.inputs;
  const offsets = b.reshape(b.range(b.count(x.shape)), x.shape);
  return b.gather(b.reshape(x, [-1]), b.op("gather", [offsets, positions], call.attrs));
};

/** Whether the elements are sizes or small constants, which the vector code for int64 orders rightly. */
export function fitsInt32({ constant, shape, symbolic }: Value): boolean {
  if (constant) return constant.numbers().every((n) => n === (n | 0));
  const narrowed = new Magnitudes().fitted({ dtype: "int32", shape, symbolic }).symbolic;
  return !!symbolic && !!narrowed?.every((size, i) => D.isKnown(size) && size === symbolic[i]);
}

/** `ReduceMax` and `ReduceMin` misorder int64 values that differ in bit 31, and `TopK` does not. */
export const extremeByTopK: Lowering = (b, call) => {
  if ((call.op !== "reduce_max" && call.op !== "reduce_min") || call.inputs[0].dtype !== "int64") return undefined;
  const { axes, keepDims } = call.attrs;
  const largest = call.op === "reduce_max";
  const [lowest, highest] = extremes("int64");
  const kept = axes.reduce((x: Value, axis) => {
    const none = repeated(0, x.rank);
    const filled = D.atMost(1, x.shape[axis]) ? x : b.pad(x, none, none.with(axis, 1), largest ? lowest : highest);
    return b.op("top_k", [filled, b.scalar(1)], { axis, largest });
  }, call.inputs[0]);
  return keepDims ? kept : b.squeeze(kept, axes);
};

/** Whether a size depends on the data, as the number of hits does, and may be 0. */
export const mayVanish = (size: D.Dim): boolean =>
  !D.atMost(1, size) && D.symbolsOf(size).some(({ name }) => name === undefined);

/** Repeating a matrix up to this size costs little beside its product. */
const SMALL_MATRIX = 1024;

/** `MatMul` fails where it has to broadcast an operand to a batch of 0, unless the right one is a single matrix. */
function riskyBatches({ inputs }: Call<"matmul">, operand: Value): D.Dim[] {
  if (inputs[1].rank === 2) return [];
  const batch = broadcastShapes(...inputs.map(({ shape }) => shape.slice(0, -2)));
  const own = [...repeated(1, batch.length + 2 - operand.rank), ...operand.shape];
  return batch.filter((size, axis) => own[axis] === 1 && !D.atMost(1, size));
}

export const broadcastsToBatch = (call: Call<"matmul">): boolean =>
  call.inputs.some((operand) => riskyBatches(call, operand).length > 0);

/** Whether the operand is to be broadcast beforehand. A large one is copied only if the data can empty the batch. */
export function needsWholeBatch(call: Call<"matmul">, operand: Value): boolean {
  const isSmall = D.atMost(D.product(operand.shape.slice(-2)), SMALL_MATRIX);
  return riskyBatches(call, operand).some((size) => isSmall || size === 0 || mayVanish(size));
}

export const broadcastBatches: Lowering = (b, call) => {
  if (call.op !== "matmul" || !call.inputs.some((x) => needsWholeBatch(call, x))) return undefined;
  const inputs = call.inputs.map((x, i) => {
    const otherBatch = call.inputs[1 - i].shape.slice(0, -2);
    return needsWholeBatch(call, x) ? b.op("broadcast", [x, b.dims([...otherBatch, 1, 1])]) : x;
  });
  return b.op("matmul", inputs, call.attrs);
};

export const refuseNewRandom: Lowering = (_, { op }, __, { ops }) => {
  if ((op !== "random_uniform" && op !== "random_normal") || ops[op]) return undefined;
  return refuse("ONNX Runtime has no random ops past opset 21", "Convert with --opset 21");
};
