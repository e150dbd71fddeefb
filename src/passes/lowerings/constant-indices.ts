/**
 * Where indices are constant, slices do what a gather or a scatter does. Every device has those.
 *
 *   gather(x, 2)               →   squeeze(x[2:3])
 *   gather(x, [0, 2, 4, 9])    →   concat(x[0:5:2], x[9:10])
 *   scatter(x[3], [1], u[1])   →   gather(concat(x, u), [0, 3, 2])
 */

import * as D from "../../graph/dim.js";
import { extremes } from "../../graph/dtype.js";
import type { Call, Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { countOf, type Tensor } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Lowering } from "../capabilities.js";

/** Positions at equal distances. */
interface Run {
  readonly first: number;
  step: number;
  length: number;
}

/** Past this many slices, a gather's general form is the smaller. */
const MOST_RUNS = 1024;

function runsOf(positions: readonly number[]): Run[] {
  const runs: Run[] = [];
  for (const position of positions) {
    const run = runs.at(-1);
    if (run?.length === 1) run.step = position - run.first;
    if (run && position === run.first + run.length * run.step) run.length++;
    else runs.push({ first: position, step: 1, length: 1 });
  }
  return runs;
}

/** The runs that a gather reads, if they and its sizes are fixed. */
function fixedRuns({ inputs: [x, positions], attrs }: Call<"gather">): Run[] | undefined {
  if (!positions.constant || !isStatic(x.shape)) return undefined;
  const size = x.shape[attrs.axis];
  const picks = positions.constant.numbers();
  return picks.every((pick) => pick >= 0 && pick < size) ? runsOf(picks) : undefined;
}

export function isOneSlice(call: Call<"gather">): boolean {
  const runs = fixedRuns(call);
  return runs?.length === 1 && runs[0].step > 0;
}

function sliceOf(b: Builder, x: Value, axis: number, { first, step, length }: Run): Value {
  const last = first + (length - 1) * step;
  if (step > 0) return b.slice(x, axis, first, last + 1, step);
  if (step < 0) return b.reverse(b.slice(x, axis, last, first + 1, -step), [axis]);
  return b.broadcast(b.slice(x, axis, first, first + 1), x.shape.with(axis, length));
}

function bySlices(b: Builder, call: Call<"gather">): Value | undefined {
  const runs = fixedRuns(call);
  if (!runs || runs.length > MOST_RUNS) return undefined;
  const [x, positions] = call.inputs;
  const { axis } = call.attrs;
  const parts = runs.map((run) => sliceOf(b, x, axis, run));
  return b.reshape(b.concat(parts, axis), x.shape.toSpliced(axis, 1, ...positions.shape));
}

export const gatherAsSlice: Lowering = (b, call) =>
  call.op === "gather" && isOneSlice(call) ? bySlices(b, call) : undefined;

export const gatherBySlices: Lowering = (b, call) => (call.op === "gather" ? bySlices(b, call) : undefined);

/** For each row of `x`, the updates that go to it, in their order. */
function updatesByRow(positions: Tensor, sizes: readonly number[]): number[][] | undefined {
  const depth = sizes.length;
  const coordinates = positions.numbers();
  if (coordinates.some((position, i) => position < 0 || position >= sizes[i % depth])) return undefined;
  const byRow = indices(countOf(sizes)).map((): number[] => []);
  for (const update of indices(countOf(positions.shape.slice(0, -1)))) {
    const place = coordinates.slice(update * depth, (update + 1) * depth);
    byRow[place.reduce((row, position, axis) => row * sizes[axis] + position, 0)].push(update);
  }
  return byRow;
}

/** Past this many updates to one row, a scatter's general form is the smaller. */
const MOST_ROUNDS = 64;

/**
 * Of two replacements of one row, the later wins. A reduction takes a round for each row's first update, one for its
 * second, and so on. A row that has none left meets a value that changes nothing.
 */
export const scatterByGather: Lowering = (b, call) => {
  if (call.op !== "scatter_nd" || call.attrs.negative) return undefined;
  const [x, { constant: positions }, updates] = call.inputs;
  const sizes = x.shape.slice(0, positions?.shape.at(-1));
  const byRow = positions && isStatic(sizes) ? updatesByRow(positions, sizes) : undefined;
  if (!positions || !byRow) return undefined;
  const count = countOf(positions.shape.slice(0, -1));
  const width = D.product(x.shape.slice(sizes.length));
  const old = b.reshape(x, [byRow.length, width]);
  const changes = b.reshape(updates, [count, width]);
  const pick = (parts: Value[], sources: readonly number[]) => b.gather(b.concat(parts, 0), b.vector(sources, "int32"));
  const { reduction } = call.attrs;
  if (reduction === "replace") {
    const sources = byRow.map((own, row) => (own.length > 0 ? byRow.length + own[own.length - 1] : row));
    return b.reshape(pick([old, changes], sources), x.shape);
  }
  const rounds = byRow.reduce((most, { length }) => Math.max(most, length), 0);
  if (rounds > MOST_ROUNDS) return undefined;
  const [lowest, highest] = extremes(x.dtype);
  const neutral = b.full([1, width], { add: 0, mul: 1, max: lowest, min: highest }[reduction], x.dtype);
  const round = (rows: Value, turn: number) =>
    b.op(reduction, [
      rows,
      pick(
        [changes, neutral],
        byRow.map((own) => own[turn] ?? count),
      ),
    ]);
  return b.reshape(indices(rounds).reduce(round, old), x.shape);
};
