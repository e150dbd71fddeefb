/** Recognises one step of an LSTM, a GRU or a plain RNN by the role that each gate has in the dataflow. */
import type { Call, Value } from "../../../graph/graph.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { RecurrentAttributes } from "../../../ops/recurrent.js";
import { add, mul, sub } from "../../match/ops.js";
import { either, is, matches, value } from "../../match/pattern.js";
import { affineOf, widthOf } from "./affine.js";
import { activateAlike, activationOf, type Gate, type GateSource, gateOf } from "./gates.js";

/** A carried value, and what a step that is not masked makes of it. */
export interface State {
  readonly old: Value;
  readonly fresh: Value;
}

/** The operands and attributes of a layer that come from the loop, and not from its cell. */
export interface Sequence {
  readonly x: Value;
  readonly initial: readonly Value[];
  /** One mask, or none. */
  readonly masks: readonly Value[];
  readonly attrs: Pick<RecurrentAttributes, "reverse" | "masking">;
}

export interface Cell {
  /** The slice that the cell reads, and its states, with the hidden one first. */
  readonly input: Value;
  readonly states: readonly State[];
  /** The composite over all steps. */
  layer(sequence: Sequence): Call;
}

/** A guess at which value is a cell's input, and which its hidden state. */
interface Roles extends GateSource {
  readonly h: State;
}

/** A gate whose other term is the hidden state times a matrix. */
function plainGate(roles: Roles, y: Value, cell?: Value): Gate | undefined {
  const gate = gateOf(roles, y, cell);
  return gate?.recurrence.term === roles.h.old && gate.recurrence.matrix ? gate : undefined;
}

/** w, r and the bias of the gates, side by side. */
function weightsOf(b: Builder, gates: readonly Gate[]): Value[] {
  const inputs = gates.map(({ w }) => w);
  const recurrences = gates.flatMap(({ recurrence }) => recurrence.matrix ?? []);
  const biases = gates.map(({ bias }) => bias);
  return [b.concat(inputs, 1), b.concat(recurrences, 1), b.concat(biases, 0)];
}

/** The operand that holds the gates' peepholes, if any has one. */
function peepholesOf(b: Builder, gates: readonly Gate[]): Value[] {
  if (!gates.some(({ peephole }) => peephole)) return [];
  const rows = gates.map(({ peephole, bias }) => b.reshape(peephole ?? b.zeros(bias.shape, bias.dtype), [1, -1]));
  return [b.concat(rows, 0)];
}

/** h' = o·act(c'), c' = f·c + i·g */
function lstmOf(roles: Roles, c: State): Cell | undefined {
  const { b, h } = roles;
  const squashedCell = value("squashed")
    .with(({ squashed }) => activationOf(squashed))
    .where(({ x }) => x === c.fresh);
  const nextCell = add(mul(value("forget"), is(c.old)), mul(value("input"), value("candidate")));
  for (const { output, activation } of matches(mul(value("output"), squashedCell), h.fresh)) {
    for (const { input, forget, candidate } of matches(nextCell, c.fresh)) {
      const i = plainGate(roles, input, c.old);
      const f = plainGate(roles, forget, c.old);
      const g = plainGate(roles, candidate);
      const o = plainGate(roles, output, c.fresh);
      if (!i || !f || !g || !o || !activateAlike(i, f, o)) continue;
      const peepholes = peepholesOf(b, [i, f, o]);
      const activations = [i.activation, g.activation, activation];
      return {
        input: roles.x,
        states: [h, c],
        layer: ({ x, initial, masks, attrs }) => ({
          op: "lstm",
          inputs: [x, ...weightsOf(b, [i, f, g, o]), ...initial, ...peepholes, ...masks],
          attrs: { ...attrs, activations, peepholes: peepholes.length > 0, coupled: false },
        }),
      };
    }
  }
  return undefined;
}

/** How the reset gate meets the hidden state in a GRU's candidate: as (r·h)·R, or as r·(h·R + bias). */
function resetOf(roles: Roles, { recurrence: { term, matrix } }: Gate) {
  const { b, h, width } = roles;
  return matches(mul(value("reset"), value("gated")), term).flatMap(({ reset, gated }) => {
    const r = plainGate(roles, reset);
    const inner = r && widthOf(gated) === width ? affineOf(b, { of: gated, start: 0 }, width) : undefined;
    if (!r || inner?.terms.length !== 1 || inner.terms[0].term !== h.old) return [];
    if (matrix) return gated === h.old ? [{ r, matrix, bias: inner.bias, resetAfter: false }] : [];
    const [{ matrix: before }] = inner.terms;
    return before ? [{ r, matrix: before, bias: inner.bias, resetAfter: true }] : [];
  });
}

/** h' = n + z·(h - n), or h' = z·h + (1 - z)·n */
function gruOf(roles: Roles): Cell | undefined {
  const { b, h } = roles;
  const update = value("update");
  const candidate = value("candidate");
  const blend = either(
    add(candidate, mul(sub(is(h.old), candidate), update)),
    add(mul(update, is(h.old)), mul(sub(1, update), candidate)),
  );
  for (const blended of matches(blend, h.fresh)) {
    const z = plainGate(roles, blended.update);
    const n = gateOf(roles, blended.candidate);
    const reset = z && n && resetOf(roles, n).find(({ r }) => activateAlike(z, r));
    if (!z || !n || !reset) continue;
    const gates = [z, reset.r, { ...n, recurrence: { term: h.old, matrix: reset.matrix } }];
    return {
      input: roles.x,
      states: [h],
      layer: ({ x, initial, masks, attrs }) => ({
        op: "gru",
        inputs: [x, ...weightsOf(b, gates), ...initial, reset.bias, ...masks],
        attrs: { ...attrs, activations: [z.activation, n.activation], resetAfter: reset.resetAfter },
      }),
    };
  }
  return undefined;
}

function rnnOf(roles: Roles): Cell | undefined {
  const gate = plainGate(roles, roles.h.fresh);
  if (!gate) return undefined;
  return {
    input: roles.x,
    states: [roles.h],
    layer: ({ x, initial, masks, attrs }) => ({
      op: "rnn",
      inputs: [x, ...weightsOf(roles.b, [gate]), ...initial, ...masks],
      attrs: { ...attrs, activations: [gate.activation] },
    }),
  };
}

function cellWith(roles: Roles, others: readonly State[]): Cell | undefined {
  for (const c of others) {
    const lstm = widthOf(c.old) === roles.width ? lstmOf(roles, c) : undefined;
    if (lstm) return lstm;
  }
  return gruOf(roles) ?? rnnOf(roles);
}

/** The cell that makes some of the `states` from one of the `slices`, if there is one. */
export function findCell(b: Builder, slices: readonly Value[], states: readonly State[]): Cell | undefined {
  for (const x of slices) {
    for (const h of states) {
      const width = widthOf(h.old);
      const others = states.filter((state) => state !== h);
      const cell = width === undefined ? undefined : cellWith({ b, x, h, width }, others);
      if (cell) return cell;
    }
  }
  return undefined;
}
