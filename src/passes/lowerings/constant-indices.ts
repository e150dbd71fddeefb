/**
 * Where indices are constant, slices do what a gather or a scatter does. Every device has those.
 *
 *   gather(x, 2)               →   squeeze(x[2:3])
 *   gather(x, [0, 2, 4, 9])    →   concat(x[0:5:2], x[9:10])
 *   scatter(x[3], [1], u[1])   →   gather(concat(x, u), [0, 3, 2])
 */
import type { Call, Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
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

/** Of two updates to one row, the later wins. */
export const scatterByGather: Lowering = (b, call) => {
  if (call.op !== "scatter_nd" || call.attrs.reduction !== "replace" || call.attrs.negative) return undefined;
  const [{ shape }, { constant: positions }] = call.inputs;
  if (!positions || !isStatic(shape)) return undefined;
  const depth = positions.shape[positions.shape.length - 1];
  const rows = countOf(shape.slice(0, depth));
  const coordinates = positions.numbers();
  const sources = indices(rows);
  for (const update of indices(countOf(positions.shape.slice(0, -1)))) {
    const place = coordinates.slice(update * depth, (update + 1) * depth);
    sources[place.reduce((row, position, axis) => row * shape[axis] + position, 0)] = rows + update;
  }
  const [x, , updates] = call.inputs;
  const matrices = [x, updates].map((part) => b.reshape(part, [-1, countOf(shape.slice(depth))]));
  return b.reshape(b.gather(b.concat(matrices, 0), b.vector(sources.slice(0, rows), "int32")), shape);
};
