/**
 * Turns a scan whose body is a known cell, or a stack of them, into `lstm`, `gru` and `rnn`, with its mask.
 *
 *   scan(x, mask, h) { h' = select(mask, tanh(x·w + h·r), h) }  →  rnn(x, w, r, 0, h, mask)
 *
 * The match is confirmed on numbers before it is accepted. A scan that is not matched stays as it is.
 */
import * as D from "../../graph/dim.js";
import { isFloat } from "../../graph/dtype.js";
import type { Call, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { scanOperands } from "../../ops/control.js";
import { rulePass } from "../rewrite.js";
import { carriedOf, firstRows, surelyRuns } from "./body.js";
import { widthOf } from "./cells/affine.js";
import { isConfirmed } from "./cells/confirm.js";
import { type Cell, findCell } from "./cells/find.js";
import { batchOf, layerOf, type Run } from "./cells/layer.js";
import { type Mask, maskingOf, maskOf, unmasked } from "./cells/masks.js";
import { surelyStretches } from "./failures.js";

type Scan = Call<"scan">;

/** More than any real stack of cells carries. Each pair of states is tried as a cell. */
const MAX_CARRIED = 32;

/** The cells of a body, each of which reads a slice or the output of an earlier one. */
function cellsOf(b: Builder, loop: Scan, mask: Mask | undefined): Cell[] {
  const inputs = [...scanOperands(loop.attrs.body.inputs, loop.attrs).sliced];
  let states = carriedOf(loop).flatMap(({ parameter, next }) => {
    const { fresh, skipped } = unmasked(next, mask);
    const keptWhenSkipped = !mask || skipped === parameter;
    return keptWhenSkipped && widthOf(parameter) !== undefined ? [{ old: parameter, fresh }] : [];
  });
  const cells: Cell[] = [];
  for (let cell = findCell(b, inputs, states); cell; cell = findCell(b, inputs, states)) {
    const taken = cell.states;
    cells.push(cell);
    inputs.push(taken[0].fresh);
    states = states.filter((state) => !taken.includes(state));
  }
  return cells;
}

/** Whether choosing between these zeros and an output leaves it its batch. */
const keepsBatch = (zeros: Value | undefined, batch: D.Dim) =>
  typeof batch === "number" && batch !== 1 ? true : surelyStretches(zeros?.shape.at(-2) ?? 1, batch);

/** The scan's results from one composite for each cell. */
function raise(b: Builder, loop: Scan): Value[] | undefined {
  const { body, reverse } = loop.attrs;
  const carried = carriedOf(loop);
  const mask = maskOf(loop);
  const cells = cellsOf(b, loop, mask);

  // All else that the body gives has to be a cell's output: as a row, or carried so that the last one is kept.
  const rows = body.outputs.slice(carried.length);
  const states = new Set(cells.flatMap((cell) => cell.states.map(({ old }) => old)));
  const kept = carried.filter(({ parameter }) => !states.has(parameter));
  const outputs = [...rows, ...kept.map(({ next }) => next)];
  const cellOf = (output: Value) => cells.find((cell) => cell.states[0].fresh === unmasked(output, mask).fresh);
  if (cells.length === 0 || !outputs.every(cellOf)) return undefined;

  const { count, sliced } = scanOperands(loop.inputs, loop.attrs);
  const slices = scanOperands(body.inputs, loop.attrs).sliced;
  const sequences = new Map(slices.map((slice, i) => [slice, firstRows(b, sliced[i], count)]));
  const finals = new Map<Value, Value>();
  for (const cell of cells) {
    const skips = outputs.filter((output) => cellOf(output) === cell).map((output) => maskingOf(output, mask, carried));
    const masking = skips[0]?.masking ?? (mask ? "zeros" : "none");
    const x = sequences.get(cell.input);
    if (!x || !skips.every((skip) => skip?.masking === masking)) return undefined;
    const flags = mask && sequences.get(mask.slice);
    const run: Run = {
      count,
      reverse,
      mayBeEmpty: !surelyRuns(loop),
      x,
      initial: cell.states.flatMap(({ old }) => carried.find(({ parameter }) => parameter === old)?.initial ?? []),
      mask: flags && { flags, inverted: mask.inverted },
      masking,
    };
    const batch = batchOf(run);
    if (!D.isKnown(batch) || !skips.every((skip) => keepsBatch(skip?.zeros, batch))) return undefined;

    const layer = layerOf(b, cell, run);
    sequences.set(cell.states[0].fresh, layer.y);
    for (const [i, { old }] of cell.states.entries()) finals.set(old, layer.states[i]);
    for (const { initial, parameter, next } of kept) {
      if (cellOf(next) === cell) finals.set(parameter, layer.lastOutput(initial));
    }
  }
  const results = [
    ...carried.map(({ parameter }) => finals.get(parameter)),
    ...rows.map((row) => sequences.get(unmasked(row, mask).fresh)),
  ];
  return results.every((value) => value !== undefined) ? results : undefined;
}

const hasFixedWidth = ({ list, rank, shape }: Value, wantedRank: number) =>
  !list && rank === wantedRank && typeof shape[rank - 1] === "number";

/** A cell has a few float matrices as its state, and reads only those, its slices and constants. */
function isCandidate(node: Call): node is Scan {
  if (node.op !== "scan" || node.attrs.carried > MAX_CARRIED) return false;
  const { initial, sliced, whole } = scanOperands(node.inputs, node.attrs);
  const carriesMatrices = initial.every((state) => hasFixedWidth(state, 2) && isFloat(state.dtype));
  return whole.length === 0 && carriesMatrices && sliced.every((rows) => hasFixedWidth(rows, 3));
}

export const raiseCells = rulePass("raise cells", isCandidate, () => (b, call) => {
  if (!isCandidate(call)) return undefined;
  const results = raise(b, call);
  return results && isConfirmed(call, raise) ? results : undefined;
});
