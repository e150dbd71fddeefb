/**
 * Ops that carry a state from step to step. A call goes on from the state that the one before has left.
 *
 * Behind a layer that looks ahead, the sequence begins inside a later chunk. So each chunk is run in pieces, and the state
 * starts afresh at the cut until the sequence has begun.
 */
import { refuse } from "../../graph/errors.js";
import { type Call, contents, splatOf, type Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands } from "../../ops/control.js";
import { operandNames } from "../../ops/operands.js";
import type { RecurrentOp } from "../../ops/recurrent.js";
import { firstCallAt } from "./clock.js";
import { countOf, type Flow, fixedValue, type Handler, like, plain, type Site, type Stream } from "./flow.js";
import type { State } from "./memory.js";
import { aligned, BACKWARD, chunkOf, isStream, throughRegions } from "./through.js";
import { grows } from "./timeline.js";

interface Carried {
  readonly state: State;
  readonly initial: Value;
  readonly startsAtZero: boolean;
}

interface Recurrence {
  /** The sequences, with time on one axis in all of them and in the rows. */
  readonly sliced: readonly Flow[];
  readonly carried: readonly Carried[];
  /** Whether the last states are wanted. */
  readonly givesEnd: boolean;
  run(pieces: readonly Value[], state: readonly Value[]): { carried: readonly Value[]; stacked: readonly Value[] };
}

const mayBeginAt = ({ steps, delay }: Stream, position: number) =>
  position <= delay && (delay - position) % steps === 0;

/** Where a chunk is cut: at its ends, behind the steps that are final, and wherever the sequence may begin. */
function cutsOf(x: Stream): number[] {
  const end = countOf(x);
  return indices(end + 1).filter((position) => [0, x.steps, end].includes(position) || mayBeginAt(x, position));
}

function recur(site: Site, { sliced, carried, givesEnd, run }: Recurrence): { rows: Stream[]; last: Flow[] } {
  const { b, memory } = site;
  if (givesEnd) site.needEnd();
  const { lead, operands } = aligned({ ...site, toEnd: site.toEnd || givesEnd }, sliced);
  const { axis, steps, delay } = plain(lead);
  const restarted = (values: readonly Value[], position: number) =>
    carried.map(({ initial, startsAtZero }, i) => {
      if (!mayBeginAt(lead, position) || (delay === 0 && startsAtZero)) return values[i];
      return memory.clock.since([firstCallAt(lead, position - 1)], values[i], initial);
    });

  const leave = (values: readonly Value[]) => {
    for (const [i, { state, initial }] of carried.entries()) {
      // A state that brings its own first value has to hold that until the sequence begins.
      const holds = initial === state.value;
      state.leave(holds ? memory.clock.since([firstCallAt(lead, steps - 1)], values[i], initial) : values[i]);
    }
  };

  let values: readonly Value[] = carried.map(({ state }) => state.value);
  const pieces: (readonly Value[])[] = [];
  const cuts = cutsOf(lead);
  for (const [i, end] of cuts.slice(1).entries()) {
    const parts = operands.map((flow) => b.slice(chunkOf(flow), axis, cuts[i], end));
    const piece = run(parts, restarted(values, cuts[i]));
    values = piece.carried;
    pieces.push(piece.stacked);
    if (end === steps) leave(values);
  }
  const joined = (k: number) => pieces.map((piece) => piece[k]);
  const hasBegun = [firstCallAt(lead, countOf(lead) - 1)];
  return {
    rows: pieces[0].map((_, k) => like(lead, b.concat(joined(k), axis))),
    last: values.map((value, i) => ({
      kind: "latest",
      value: givesEnd ? memory.clock.since(hasBegun, value, carried[i].initial) : value,
    })),
  };
}

/** The state that goes into operand `slot`, and comes out as result `result`. */
function carriedAt({ b, node, operands, memory, size }: Site, role: string, slot: number, result: number): Carried {
  const { dtype, shape, list } = node.outputs[result];
  if (list || shape.some(grows)) refuse("what it carries grows with the sequence");
  const inherited = memory.inherited.get(node.inputs[slot]);
  if (inherited?.next === node.outputs[result])
    return { state: inherited, initial: inherited.value, startsAtZero: false };
  const startsAtZero = splatOf(node.inputs[slot]) === 0;
  const initial = startsAtZero ? b.zeros([], dtype) : fixedValue(operands[slot]);
  const sizes = shape.map(size);
  const state = node.op === "scan" ? memory.open(role, dtype, sizes) : memory.openCell(role, dtype, sizes);
  return { state, initial, startsAtZero };
}

export const recurrentLayer: Handler<RecurrentOp> = (site) => {
  const { b, node, operands } = site;
  const [x] = operands;
  if (!isStream(x) || x.axis !== 0) return undefined;
  if (node.attrs.reverse) refuse(BACKWARD);
  const names = operandNames(node);
  const firstState = names.indexOf("h");
  const lastStates = node.outputs.slice(1);
  const masks = node.attrs.masking === "none" ? [] : operands.slice(-1);
  const weights = operands.slice(1, firstState).map(fixedValue);
  const extras = operands.slice(firstState + lastStates.length, operands.length - masks.length).map(fixedValue);
  if (!masks.every(isStream)) refuse("its mask does not follow the stream");
  const { rows, last } = recur(site, {
    sliced: [x, ...masks],
    carried: lastStates.map((_, i) => carriedAt(site, names[firstState + i], firstState + i, 1 + i)),
    givesEnd: lastStates.some(site.isRead),
    run([steps, ...mask], state) {
      const inputs = [steps, ...weights, ...state, ...extras, ...mask];
      const [y, ...carried] = b.emit({ op: node.op, attrs: node.attrs, inputs } as Call);
      return { carried, stacked: [y] };
    },
  });
  return [...rows, ...last];
};

export const scan: Handler<"scan"> = (site) => {
  const { b, node } = site;
  if (!grows(contents(node.inputs[0])[0])) return throughRegions(site);
  const { initial, sliced, whole } = scanOperands(site.operands, node.attrs);
  if (node.attrs.reverse && initial.length > 0) refuse(BACKWARD);
  const captured = whole.map(fixedValue);
  if (sliced.length === 0 || !sliced.every((x) => isStream(x) && x.axis === 0))
    refuse("its steps do not follow the stream");
  const run: Recurrence["run"] = (pieces, state) => {
    const inputs = [b.size(pieces[0], 0), ...state, ...pieces, ...captured];
    return loopValues(b.copy({ op: "scan", attrs: node.attrs, inputs }), state.length);
  };
  if (initial.length === 0) {
    const { lead, operands } = aligned(site, sliced);
    return run(operands.map(chunkOf), []).stacked.map((rows) => like(lead, rows));
  }
  const { rows, last } = recur(site, {
    sliced,
    carried: initial.map((_, i) => carriedAt(site, "state", 1 + i, i)),
    givesEnd: node.outputs.slice(0, initial.length).some(site.isRead),
    run,
  });
  return [...last, ...rows];
};

export const cumulativeSum: Handler<"cum_sum"> = (site) => {
  const { b, node, memory } = site;
  const { axis, reverse } = node.attrs;
  const [x] = site.operands;
  if (!isStream(x) || x.axis !== axis) return undefined;
  if (reverse) refuse(BACKWARD);
  const { dtype, shape } = x.chunk;
  const state = memory.open("sum", dtype, shape.with(axis, 1));
  return recur(site, {
    sliced: [x],
    carried: [{ state, initial: b.zeros([], dtype), startsAtZero: true }],
    givesEnd: false,
    run: ([terms], [sum]) => ({
      carried: [b.add(sum, b.sum(terms, [axis], true))],
      stacked: [b.add(sum, b.op("cum_sum", [terms], node.attrs))],
    }),
  }).rows;
};
