/**
 * Turns a scan whose body is a known cell into `lstm`, `gru` or `rnn`, with its mask.
 *
 *   scan(x, mask, h) { h' = select(mask, tanh(x·w + h·r), h) }  →  rnn(x, w, r, 0, h, mask)
 *
 * The match is confirmed on numbers before it is accepted. A scan that is not matched stays as it is.
 */
import { EvaluationError } from "../../graph/errors.js";
import { type Call, Graph, type Node, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import { interpret } from "../../interpreter/interpreter.js";
import { Builder } from "../../ops/builder/builder.js";
import { scanOperands } from "../../ops/control.js";
import type { Masking } from "../../ops/recurrent.js";
import { rulePass } from "../rewrite.js";
import { widthOf } from "./affine.js";
import { findCell } from "./cells.js";
import { carriedOf } from "./counters.js";
import { firstRows } from "./raise-scans.js";

type Scan = Call<"scan">;

/** More than a cell with a mask and a copy of its last output carries. */
const MAX_CARRIED = 6;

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

/** The scan's results from one composite. */
function raise(b: Builder, loop: Scan): Value[] | undefined {
  const { body } = loop.attrs;
  const { count, sliced } = scanOperands(loop.inputs, loop.attrs);
  const slices = scanOperands(body.inputs, loop.attrs).sliced;
  const carried = carriedOf(loop);
  const mask = maskOf(loop);
  const states = carried.flatMap(({ parameter, next }) => {
    const { fresh, skipped } = unmasked(next, mask);
    return widthOf(parameter) !== undefined && (!mask || skipped === parameter) ? [{ old: parameter, fresh }] : [];
  });
  const cell = findCell(
    b,
    slices.filter((slice) => widthOf(slice) !== undefined),
    states,
  );
  if (!cell) return undefined;
  const entryOf = (parameter: Value | undefined) => carried.find((entry) => entry.parameter === parameter);
  const initial = cell.states.flatMap(({ old }) => entryOf(old)?.initial ?? []);
  const rowsOf = (slice: Value) => firstRows(b, sliced[slices.indexOf(slice)], count);
  const x = rowsOf(cell.input);
  // One row for the whole batch is broadcast by the body, but not by the composite.
  const batches = [x.shape[1], ...initial.map(({ shape }) => shape[0]), ...(mask ? [rowsOf(mask.slice).shape[1]] : [])];
  if (batches.includes(1) && !batches.every((batch) => batch === 1)) return undefined;

  /** What a value of the body gives on a skipped step, if it is the cell's output otherwise. */
  const maskingOf = (value: Value): Masking | undefined => {
    const { fresh, skipped } = unmasked(value, mask);
    if (fresh !== cell.states[0].fresh) return undefined;
    if (!mask || !skipped) return mask ? undefined : "none";
    const previous = entryOf(skipped);
    return splatOf(skipped) === 0
      ? "zeros"
      : previous?.next === value && splatOf(previous.initial) === 0
        ? "repeat"
        : undefined;
  };
  const rows = body.outputs.slice(carried.length);
  const extras = carried.filter(({ parameter }) => !cell.states.some(({ old }) => old === parameter));
  const maskings = new Set([...rows, ...extras.map(({ next }) => next)].map(maskingOf));
  const [masking = mask ? "zeros" : "none"] = maskings;
  if (maskings.size > 1 || maskings.has(undefined)) return undefined;

  // Time that the source reversed beforehand is run backwards instead.
  const turned = producedBy(x, "reverse")?.attrs.axes.join() === "0" ? [0] : [];
  const flags = mask && b.squeeze(b.reverse(rowsOf(mask.slice), turned), [2]);
  const valid = flags ? [mask.inverted ? b.not(flags) : flags] : [];
  const reverse = loop.attrs.reverse !== turned.length > 0;
  const [outputs, ...finals] = b.emit(cell.layer(b.reverse(x, turned), initial, valid, { reverse, masking }));
  const y = b.reverse(outputs, turned);

  const lastOutput = (first: Value) => {
    const startsAsState = first === initial[0] || (splatOf(first) === 0 && splatOf(initial[0]) === 0);
    if (masking !== "zeros" && startsAsState) return finals[0];
    if (masking === "none") return b.select(b.less(0, count), finals[0], first);
    const parts = [b.unsqueeze(b.broadcast(first, y.shape.slice(1)), [0]), y];
    return loop.attrs.reverse ? b.gather(b.concat(parts.reverse(), 0), 0) : b.gather(b.concat(parts, 0), -1);
  };
  const results = carried.map(
    (entry) => finals[cell.states.findIndex(({ old }) => old === entry.parameter)] ?? lastOutput(entry.initial),
  );
  return [...results, ...rows.map(() => y)];
}

const [STEPS, BATCH] = [3, 2];

/** Whether the scan and its replacement agree on a few steps of made-up numbers. */
function confirmed(loop: Scan, node: Node): boolean {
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
    const want = interpret(new Graph([], [{ ...node, inputs }], node.outputs, 0), []);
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

export const raiseCells = rulePass("raise cells", isCandidate, () => (b, call, node) => {
  if (!isCandidate(call)) return undefined;
  const results = raise(b, call);
  return results && confirmed(call, node) ? results : undefined;
});
