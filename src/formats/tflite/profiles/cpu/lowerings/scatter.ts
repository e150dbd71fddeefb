/**
 * Restates `scatter_nd` for builtins, which can only reduce updates into the rows of a matrix, in linear time:
 *
 *   scatter_nd(x[a, b, w…], indices[n…, 2], updates)   →   scatter_nd(x[a·b, W], rows[N, 1], updates[N, W])
 *
 * `replace` takes the highest number of an update that hits each row, and gathers that one. So it works for every
 * dtype, and of two updates to one row the later wins.
 */
import { fixedSize, indices } from "../../../../../graph/shape.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

export const scatterRows: Lowering = (b, call) => {
  if (call.op !== "scatter_nd" || call.attrs.negative) return undefined;
  const [x, positions, updates] = call.inputs;
  const { reduction } = call.attrs;
  const depth = fixedSize(positions.shape[positions.rank - 1], "the number of indexed axes");
  if (reduction !== "replace" && x.rank === 2 && positions.rank === 2 && depth === 1) return undefined;

  const rows = b.count(x.shape.slice(0, depth));
  const width = b.count(x.shape.slice(depth));
  const count = b.count(positions.shape.slice(0, -1));
  const strides = b.dims(indices(depth).map((axis) => b.count(x.shape.slice(axis + 1, depth))));
  const targets = b.sum(b.mul(b.reshape(b.cast(positions, "int64"), [count, depth]), strides), [1], true);
  const old = b.reshape(x, [rows, width]);
  const changes = b.reshape(updates, [count, width]);
  if (reduction !== "replace") return b.reshape(b.op("scatter_nd", [old, targets, changes], call.attrs), x.shape);

  // In `old` followed by `changes`, row r is number r and update i is number rows + i.
  const numbers = [b.range(rows), b.add(b.range(count), rows)].map((list) => b.unsqueeze(b.cast(list, "int32"), [1]));
  const last = b.op("scatter_nd", [numbers[0], targets, numbers[1]], { reduction: "max", negative: false });
  return b.reshape(b.gather(b.concat([old, changes], 0), b.squeeze(last, [1])), x.shape);
};
