/**
 * Runs one cell over a whole sequence, with the results that its scan has.
 *
 * A body broadcasts its input, its mask and its states against each other, and a composite does not. So all are
 * stretched to one batch first, unless they are known to have it. With no step nothing is broadcast, and each carried
 * value stays what it was.
 */
import * as D from "../../../graph/dim.js";
import { producedBy, splatOf, type Value } from "../../../graph/graph.js";
import { broadcastShapes, sameShape } from "../../../graph/shape.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Masking } from "../../../ops/recurrent.js";
import { sameAsDeclared } from "../failures.js";
import type { Cell } from "./find.js";

/** What a scan gives one of its cells. */
export interface Run {
  readonly count: Value;
  readonly reverse: boolean;
  readonly mayBeEmpty: boolean;
  /** [time, batch, width] */
  readonly x: Value;
  /** [batch, hidden] each, with the hidden state first. */
  readonly initial: readonly Value[];
  /** The mask's slices, as [time, batch, 1]. */
  readonly mask?: { readonly flags: Value; readonly inverted: boolean };
  readonly masking: Masking;
}

export interface Layer {
  /** The output of each step. */
  readonly y: Value;
  readonly states: readonly Value[];
  /** The output of the last step, which is `first` if there is none. */
  lastOutput(first: Value): Value;
}

export function batchOf({ x, initial, mask }: Run): D.Dim {
  const sizes = [x.shape[1], ...initial.map(({ shape }) => shape[0]), mask?.flags.shape[1] ?? 1];
  return broadcastShapes(...sizes.map((size) => [size]))[0];
}

/** `last` if there was a step, and otherwise `first`, which may have another number of rows. */
function unlessEmpty(b: Builder, { count, mayBeEmpty }: Run, last: Value, first: Value): Value {
  if (!mayBeEmpty) return last;
  const ran = b.less(0, count);
  const border = b.size(last, 0);
  const both = b.concat([last, first], 0);
  return b.slice(both, 0, b.select(ran, b.scalar(0), border), b.select(ran, border, b.size(both, 0)));
}

export function layerOf(b: Builder, cell: Cell, run: Run): Layer {
  const { mask, masking } = run;
  const batch = batchOf(run);
  const stretched = (x: Value, axis: number) =>
    D.same(x.shape[axis], batch) ? x : b.broadcast(x, x.shape.with(axis, batch));
  const initial = run.initial.map((state) => stretched(state, 0));

  // Time that the source reversed beforehand is run backwards instead.
  const wasReversed = sameShape(producedBy(run.x, "reverse")?.attrs.axes ?? [], [0]);
  const turned = (steps: Value) => (wasReversed ? b.reverse(steps, [0]) : steps);
  const masks: Value[] = [];
  if (mask) {
    const flags = b.squeeze(turned(mask.flags), [2]);
    masks.push(stretched(mask.inverted ? b.not(flags) : flags, 1));
  }
  const attrs = { reverse: run.reverse !== wasReversed, masking };
  const [outputs, ...finals] = b.emit(cell.layer({ x: stretched(turned(run.x), 1), initial, masks, attrs }));
  const y = turned(outputs);

  const hasBatch = (state: Value) => sameAsDeclared(state.shape[0], batch);

  /** The row of the last step, with `standIn` put before the first. */
  function lastRow(standIn: Value): Value {
    const before = b.unsqueeze(b.broadcast(standIn, y.shape.slice(1)), [0]);
    return run.reverse ? b.gather(b.concat([y, before], 0), 0) : b.gather(b.concat([before, y], 0), -1);
  }

  function lastOutput(first: Value): Value {
    const [hidden] = finals;
    const startsAtZero = splatOf(run.initial[0]) === 0;
    const outputIsState = masking === "none" || (masking === "repeat" && startsAtZero);
    if (!hasBatch(first)) return unlessEmpty(b, run, outputIsState ? hidden : lastRow(initial[0]), first);
    const startsAsState = first === run.initial[0] || (startsAtZero && splatOf(first) === 0);
    if (outputIsState && startsAsState) return hidden;
    return masking === "none" ? b.select(b.less(0, run.count), hidden, first) : lastRow(first);
  }

  const states = run.initial.map((first, i) => (hasBatch(first) ? finals[i] : unlessEmpty(b, run, finals[i], first)));
  return { y, states, lastOutput };
}
