/**
 * Turns a scan whose body is a known cell, or a stack of them, into `lstm`, `gru` and `rnn`, with its mask.
 *
 *   scan(x, mask, h) { h' = select(mask, tanh(x·w + h·r), h) }  →  rnn(x, w, r, 0, h, mask)
 *
 * The match is confirmed on numbers before it is accepted. A scan that is not matched stays as it is.
 */
import * as D from "../../graph/dim.js";
import { EvaluationError } from "../../graph/errors.js";
import { type Call, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import { interpret } from "../../interpreter/interpreter.js";
import { Builder } from "../../ops/builder/builder.js";
import { scanOperands } from "../../ops/control.js";
import type { Masking } from "../../ops/recurrent.js";
import { rulePass } from "../rewrite.js";
import { widthOf } from "./affine.js";
import { type Cell, findCell } from "./cells.js";
import { carriedOf } from "./counters.js";
import { firstRows } from "./raise-scans.js";

type Scan = Call<"scan">;

/** More than any real stack of cells carries. Each pair of states is tried as a cell. */
const MAX_CARRIED = 32;

/** A slice of booleans, one for each batch entry, that says whether the step counts (or, if `inverted`, is skipped). */
interface Mask {
  readonly slice: Value;
  readonly inverted: boolean;
}

/** A value as what a step gives if it counts and if it is skipped. */
function unmasked(value: Value, mask: Mask | undefined): { fresh: Value; skipped?: Value } {
  const [condition, x, y] = producedBy(value, "select")?.inputs ?? [];
  if (!mask || condition !== mask.slice) return { fresh: value };
  return mask.inverted ? { fresh: y, skipped: x } : { fresh: x, skipped: y };
}

function maskOf(loop: Scan): Mask | undefined {
  const { sliced } = scanOperands(loop.attrs.body.inputs, loop.attrs);
  for (const { parameter, next } of carriedOf(loop)) {
    const [slice, x, y] = producedBy(next, "select")?.inputs ?? [];
    if (sliced.includes(slice) && widthOf(slice) === 1 && [x, y].includes(parameter))
      return { slice, inverted: x === parameter };
  }
  return undefined;
}

/** The cells of a body, each of which reads a slice or the output of an earlier one. */
function cellsOf(b: Builder, loop: Scan, mask: Mask | undefined): Cell[] {
  const inputs = scanOperands(loop.attrs.body.inputs, loop.attrs).sliced.filter(
    (slice) => widthOf(slice) !== undefined,
  );
  let states = carriedOf(loop).flatMap(({ parameter, next }) => {
    const { fresh, skipped } = unmasked(next, mask);
    return widthOf(parameter) !== undefined && (!mask || skipped === parameter) ? [{ old: parameter, fresh }] : [];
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

/** The scan's results from one composite for each cell. */
function raise(b: Builder, loop: Scan): Value[] | undefined {
  const { body } = loop.attrs;
  const { count, sliced } = scanOperands(loop.inputs, loop.attrs);
  const slices = scanOperands(body.inputs, loop.attrs).sliced;
  const [carried, mask] = [carriedOf(loop), maskOf(loop)];
  const cells = cellsOf(b, loop, mask);
  const entryOf = (parameter: Value | undefined) => carried.find((entry) => entry.parameter === parameter);

  // All else that the body gives has to be a cell's output: as a row, or carried so that the last one is kept.
  const rows = body.outputs.slice(carried.length);
  const extras = carried.filter(
    ({ parameter }) => !cells.some(({ states }) => states.some(({ old }) => old === parameter)),
  );
  const others = [...rows, ...extras.map(({ next }) => next)];
  const cellOf = (value: Value) => cells.find(({ states }) => states[0].fresh === unmasked(value, mask).fresh);
  /** What such a value is on a skipped step. */
  const maskingOf = (value: Value): Masking | undefined => {
    const { skipped } = unmasked(value, mask);
    if (!mask || !skipped) return mask ? undefined : "none";
    if (splatOf(skipped) === 0) return "zeros";
    const previous = entryOf(skipped);
    return previous?.next === value && splatOf(previous.initial) === 0 ? "repeat" : undefined;
  };
  if (cells.length === 0 || !others.every(cellOf)) return undefined;

  const sequences = new Map(slices.map((slice, i) => [slice, firstRows(b, sliced[i], count)]));
  const finals = new Map<Value, Value>();
  for (const cell of cells) {
    const maskings = new Set(others.filter((value) => cellOf(value) === cell).map(maskingOf));
    const [masking = mask ? "zeros" : "none"] = maskings;
    const [x, flags] = [sequences.get(cell.input), mask && sequences.get(mask.slice)];
    if (!x || maskings.size > 1 || maskings.has(undefined)) return undefined;
    const given = cell.states.flatMap(({ old }) => entryOf(old)?.initial ?? []);
    // The body broadcasts one row over the batch, and the composite does not.
    const batch = x.shape[1];
    if (batch === 1 && !given.every(({ shape }) => shape[0] === 1)) return undefined;
    if (flags?.shape[1] === 1 && batch !== 1) return undefined;
    const initial = given.map((state) =>
      D.same(state.shape[0], batch) ? state : b.broadcast(state, [batch, state.shape[1]]),
    );

    // Time that the source reversed beforehand is run backwards instead.
    const turned = producedBy(x, "reverse")?.attrs.axes.join() === "0" ? [0] : [];
    const steps = flags && b.squeeze(b.reverse(flags, turned), [2]);
    const valid = steps ? [mask?.inverted ? b.not(steps) : steps] : [];
    const reverse = loop.attrs.reverse !== turned.length > 0;
    const [outputs, ...states] = b.emit(cell.layer(b.reverse(x, turned), initial, valid, { reverse, masking }));
    const y = b.reverse(outputs, turned);
    sequences.set(cell.states[0].fresh, y);
    for (const [i, { old }] of cell.states.entries()) finals.set(old, states[i]);

    const lastOutput = (first: Value) => {
      const startsAsState = first === given[0] || (splatOf(first) === 0 && splatOf(given[0]) === 0);
      if (masking !== "zeros" && startsAsState) return states[0];
      if (masking === "none") return b.select(b.less(0, count), states[0], first);
      const parts = [b.unsqueeze(b.broadcast(first, y.shape.slice(1)), [0]), y];
      return loop.attrs.reverse ? b.gather(b.concat(parts.reverse(), 0), 0) : b.gather(b.concat(parts, 0), -1);
    };
    for (const extra of extras) if (cellOf(extra.next) === cell) finals.set(extra.parameter, lastOutput(extra.initial));
  }
  const results = [
    ...carried.map(({ parameter }) => finals.get(parameter)),
    ...rows.map((row) => sequences.get(unmasked(row, mask).fresh)),
  ];
  return results.every((value) => value !== undefined) ? results : undefined;
}

const [STEPS, BATCH] = [3, 2];

/** Whether the scan and its replacement agree on a few steps of made-up numbers. */
function confirmed(loop: Scan): boolean {
  const b = new Builder();
  const made = ({ dtype, shape }: Value, leading: number[], seed: number) => {
    const sizes = [...leading, ...shape.slice(leading.length).map(Number)];
    return Tensor.generate(dtype, sizes, (i) => (dtype === "bool" ? i % 3 !== 1 : Math.sin(seed + i * i) / 2));
  };
  const { initial, sliced } = scanOperands(loop.inputs, loop.attrs);
  const tensors = [
    Tensor.scalar("int64", STEPS),
    // Zeros stay zeros, since the match may rest on that.
    ...initial.map((state, i) =>
      splatOf(state) === 0
        ? Tensor.generate(state.dtype, [BATCH, Number(state.shape[1])], () => 0)
        : made(state, [BATCH], i),
    ),
    ...sliced.map((rows, i) => made(rows, [STEPS, BATCH], MAX_CARRIED + i)),
  ];
  const inputs = tensors.map((tensor) => b.constant(tensor));
  const results = raise(b, { ...loop, inputs });
  if (!results) return false;
  try {
    const original = new Builder({ verbatim: true, after: loop.attrs.body });
    const want = interpret(original.finish(original.emit({ ...loop, inputs })), []);
    return interpret(b.finish(results), []).every((got, i) => agree(got, want[i]));
  } catch (error) {
    if (error instanceof EvaluationError) return false;
    throw error;
  }
}

function agree(got: Tensor, want: Tensor): boolean {
  const tolerance = got.dtype === "float32" || got.dtype === "float64" ? 1e-3 : 5e-2;
  const [xs, ys] = [got.numbers(), want.numbers()];
  return (
    `${got.shape}` === `${want.shape}` && xs.every((x, i) => Math.abs(x - ys[i]) <= tolerance * (1 + Math.abs(ys[i])))
  );
}

/** A cell has a few matrices as its state, and reads only those, its slices and constants. */
function isCandidate(node: Call): node is Scan {
  if (node.op !== "scan" || node.attrs.carried > MAX_CARRIED) return false;
  const { initial, sliced, whole } = scanOperands(node.inputs, node.attrs);
  const isRows = (value: Value, rank: number) =>
    !value.list && value.rank === rank && typeof value.shape[rank - 1] === "number";
  return whole.length === 0 && initial.every((state) => isRows(state, 2)) && sliced.every((rows) => isRows(rows, 3));
}

export const raiseCells = rulePass("raise cells", isCandidate, () => (b, call) => {
  if (!isCandidate(call)) return undefined;
  const results = raise(b, call);
  return results && confirmed(call) ? results : undefined;
});
