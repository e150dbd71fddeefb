/** TF1's fused CPU cells. Their gates are outputs too, so they are written out, and a pass fuses what it can. */

import type { Value } from "../../../graph/graph.js";
import { fixedSize } from "../../../graph/shape.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { ensureRank } from "../../../ops/recipes/operands.js";
import { allPositional, type Context, type Positional, type Translators } from "./translator.js";

/** [x, h]·w + bias, as two products, so that the one with `x` can leave a loop. */
function project(b: Builder, x: Value, h: Value, w: Value, bias: Value): Value {
  for (const matrix of [x, h, w]) ensureRank(matrix, 2);
  const rows = fixedSize(w.shape[0], "the kernel's size");
  const hidden = fixedSize(h.shape[1], "the hidden size");
  const [wx, wh] = b.split(w, 0, [rows - hidden, hidden]);
  return b.add(b.add(b.matmul(x, wx), bias), b.matmul(h, wh));
}

/** One step. The second version of the op has another order of gates and other defaults. */
function lstmStep({ b, op, attrs }: Context, x: Value, c: Value, h: Value, [w, wci, wcf, wco, bias]: readonly Value[]) {
  const second = op === "BlockLSTMV2";
  const gates = b.split(project(b, x, h, w, bias), 1, 4);
  const [zi, zf, zc, zo] = second ? gates : [gates[0], gates[2], gates[1], gates[3]];
  const limit = attrs.float("cell_clip", second ? 0 : 3);
  const forgetBias = attrs.float("forget_bias", second ? 0 : 1);
  const peeps = attrs.bool("use_peephole", false);
  const open = (z: Value, cell: Value, peephole: Value) => b.sigmoid(peeps ? b.add(z, b.mul(cell, peephole)) : z);
  const i = open(zi, c, wci);
  const f = open(b.add(zf, forgetBias), c, wcf);
  const ci = b.tanh(zc);
  const sum = b.add(b.mul(f, c), b.mul(i, ci));
  const cs = limit > 0 ? b.clip(sum, -limit, limit) : sum;
  const o = open(zo, cs, wco);
  const co = b.tanh(cs);
  return { i, cs, f, o, ci, co, h: b.mul(o, co) };
}

/** Steps from `seq_len_max` on give zeros. */
const blockLstm: Positional = (node, count, x, c, h, w, wci, wcf, wco, bias) => {
  const { b } = node;
  const weights = [w, wci, wcf, wco, bias];
  const { stacked } = b.scan({ count, carried: [c, h], sliced: [x] }, ({ carried, slices }) => {
    const step = lstmStep(node, slices[0], carried[0], carried[1], weights);
    return { carried: [step.cs, step.h], stacked: Object.values(step) };
  });
  const rest = b.sub(b.size(x, 0), b.dim(count));
  const [i, cs, f, o, ci, co, y] = stacked.map((rows) => b.pad(rows, [0, 0, 0], [rest, 0, 0]));
  return { i, cs, f, o, ci, co, h: y };
};

export const blockCellTranslators: Translators = allPositional({
  BlockLSTM: blockLstm,
  BlockLSTMV2: blockLstm,
  LSTMBlockCell: (node, x, c, h, w, wci, wcf, wco, bias) => lstmStep(node, x, c, h, [w, wci, wcf, wco, bias]),
  GRUBlockCell: ({ b }, x, h, gateKernel, kernel, gateBias, bias) => {
    const [r, u] = b.split(b.sigmoid(project(b, x, h, gateKernel, gateBias)), 1, 2);
    const c = b.tanh(project(b, x, b.mul(r, h), kernel, bias));
    return { r, u, c, h: b.add(c, b.mul(u, b.sub(h, c))) };
  },
});
