/**
 * ONNX Runtime's LSTM and GRU end the process on a batch of 0. So a batch that may be empty is padded to one entry if
 * it is, and the results are cut back to its size.
 *
 *   lstm(x[t, n, f], h[n, u])   →   lstm(x[t, max(n, 1), f], h[max(n, 1), u])[:, :n]
 */
import * as D from "../../../graph/dim.js";
import { type Node, splatOf, type Value } from "../../../graph/graph.js";
import { repeated } from "../../../graph/shape.js";
import { strandsOfResult } from "../../../ops/axes/map.js";
import { axisMapOf } from "../../../ops/axes/queries.js";
import type { Builder, Size } from "../../../ops/builder/builder.js";
import { rulePass } from "../../../passes/rewrite.js";

const mayHaveEmptyBatch = ({ op, inputs: [x] }: Node) => (op === "lstm" || op === "gru") && !D.atMost(1, x.shape[1]);

function filled(b: Builder, x: Value, axis: number, batch: D.Dim): Value {
  const size = D.max(batch, 1);
  // A state of zeros is left out of the file, and has to stay one.
  if (splatOf(x) === 0) return b.zeros(x.shape.with(axis, size), x.dtype);
  const none = repeated<Size>(0, x.rank);
  return b.pad(x, none, none.with(axis, D.sub(size, batch)));
}

export const fillBatches = rulePass("fill empty batches", mayHaveEmptyBatch, () => (b, call, node) => {
  const map = mayHaveEmptyBatch(node) && axisMapOf(call);
  if (!map) return undefined;
  const strand = map.operands[0]?.[1] ?? -1;
  const batch = call.inputs[0].shape[1];
  const inputs = call.inputs.map((x, i) => {
    const axis = map.operands[i]?.indexOf(strand) ?? -1;
    return axis < 0 ? x : filled(b, x, axis, batch);
  });
  return b.emit({ ...call, inputs }).map((y, i) => b.slice(y, strandsOfResult(map, i).indexOf(strand), 0, batch));
});
