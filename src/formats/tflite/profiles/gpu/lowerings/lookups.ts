/**
 * Brings a gather from a constant into the one form that the accelerator has: rows of a float matrix, by a vector.
 *
 *   gather(table[a, n, b], i[p, q], axis 1)   →   transpose(gather(table[n, a·b], i[p·q]))
 */
import type { Value } from "../../../../../graph/graph.js";
import { isStatic } from "../../../../../graph/shape.js";
import { around } from "../../../../../ops/strided.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { movedAsFloats } from "../../../../../passes/lowerings/integers.js";
import { isWeight } from "../../../write/weights.js";

export const lookUpRows: Lowering = (b, call, { outputs: [y] }) => {
  if (call.op !== "gather" || call.attrs.negative) return undefined;
  const [table, positions] = call.inputs;
  if (!isWeight(table) || !isStatic(table.shape) || (!table.constant && table.rank !== 2)) return undefined;
  const [outer, size, inner] = around(table.shape, call.attrs.axis);
  const lookUp = (floats: Value) => {
    const rows = outer === 1 ? floats : b.transpose(b.reshape(floats, [outer, size, inner]), [1, 0, 2]);
    const found = b.gather(b.reshape(rows, [size, outer * inner]), b.reshape(positions, [-1]));
    return b.reshape(outer === 1 ? found : b.transpose(b.reshape(found, [-1, outer, inner]), [1, 0, 2]), y.shape);
  };
  if (table.dtype === "int32" || table.dtype === "int64") return movedAsFloats(b, [table], ([part]) => [lookUp(part)]);
  return b.cast(lookUp(b.cast(table, "float32")), table.dtype);
};
