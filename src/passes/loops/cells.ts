/** Recognises one step of an LSTM, a GRU or a plain RNN by the role that each gate has in the dataflow. */

import { formatAttribute } from "../../graph/attributes.js";
import { type Call, producedBy, splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Activation, RecurrentAttributes } from "../../ops/recurrent.js";
import { type Affine, affineOf, cutFrom, widthOf } from "./affine.js";

/** A carried value, and what a step that is not masked makes of it. */
export interface State {
  readonly old: Value;
  readonly fresh: Value;
}

export interface Cell {
  /** The slice that the cell reads, and its states, with the hidden one first. */
  readonly input: Value;
  readonly states: readonly State[];
  /** The composite over all steps, from the whole input, the initial states and the mask, if there is one. */
  layer(
    x: Value,
    initial: readonly Value[],
    mask: readonly Value[],
    attrs: Pick<RecurrentAttributes, "reverse" | "masking">,
  ): Call;
}

interface Gate extends Affine {
  readonly activation: Activation;
  readonly peephole?: Value;
}

/** The x of x / (|x| + 1). */
function softsignOf(value: Value): Value | undefined {
  const [x, divisor] = producedBy(value, "div")?.inputs ?? [];
  const fits = ([size, one]: Value[]) => producedBy(size, "abs")?.inputs[0] === x && splatOf(one) === 1;
  return divisor && pairs(divisor, "add").some(fits) ? x : undefined;
}

function activationOf(value: Value): [Activation, Value] {
  const [node, soft] = [value.producer, softsignOf(value)];
  if (soft) return [{ kind: "softsign" }, soft];
  switch (node?.op) {
    case "sigmoid":
    case "tanh":
    case "relu":
    case "softplus":
    case "hard_sigmoid":
    case "leaky_relu":
    case "elu":
      return [{ kind: node.op, ...node.attrs }, node.inputs[0]];
    default:
      return [{ kind: "affine", alpha: 1, beta: 0 }, value];
  }
}

/** The operands of a commutative op, in both orders. */
function pairs(value: Value, op: "add" | "mul"): [Value, Value][] {
  const [x, y] = producedBy(value, op)?.inputs ?? [];
  return x
    ? [
        [x, y],
        [y, x],
      ]
    : [];
}

const cofactor = (product: Value, factor: Value) => pairs(product, "mul").find(([x]) => x === factor)?.[1];
const alike = (...gates: Gate[]) => new Set(gates.map(({ activation }) => formatAttribute(activation))).size === 1;

class Matcher {
  constructor(
    private readonly b: Builder,
    private readonly x: Value,
    private readonly h: State,
  ) {}

  /**
   * activation(x·w + second·r + bias), where `second` is the hidden state unless `any` allows another term.
   * With `cell`, the sum may also hold that times a vector.
   */
  gate(value: Value, { any = false, cell }: { any?: boolean; cell?: Value } = {}): Gate | undefined {
    // Gates that share an activation may be split after it.
    const { of, start } = cutFrom(value) ?? { of: value, start: 0 };
    const [activation, sum] = activationOf(of);
    const affine = affineOf(this.b, { of: sum, start }, widthOf(value));
    const vectorOf = ({ term, matrix }: Affine["terms"][number]) => {
      const factor = cell && !matrix ? cofactor(term, cell) : undefined;
      return factor?.constant && factor.shape.at(-1) === widthOf(value) && factor.constant.size === widthOf(value)
        ? factor
        : undefined;
    };
    const peephole = affine?.terms.find(vectorOf);
    const terms = affine?.terms.filter((term) => term !== peephole) ?? [];
    const [first, second, ...rest] = terms.toSorted((p, q) => Number(q.term === this.x) - Number(p.term === this.x));
    if (!affine || first?.term !== this.x || !first.matrix || !second || rest.length > 0) return undefined;
    if (!any && !(second.term === this.h.old && second.matrix)) return undefined;
    return { activation, bias: affine.bias, terms: [first, second], peephole: peephole && vectorOf(peephole) };
  }

  /** w, r and the bias of the gates, side by side. */
  weights(gates: readonly Gate[]): Value[] {
    const matrices = (term: number) =>
      this.b.concat(
        gates.flatMap(({ terms }) => terms[term].matrix ?? []),
        1,
      );
    return [
      matrices(0),
      matrices(1),
      this.b.concat(
        gates.map(({ bias }) => bias),
        0,
      ),
    ];
  }

  /** The operand that holds the gates' peepholes, if any has one. */
  private peepholes(gates: readonly Gate[]): Value[] {
    const { b } = this;
    const rows = gates.map(({ peephole, bias }) => b.reshape(peephole ?? b.zeros(bias.shape, bias.dtype), [1, -1]));
    return gates.some(({ peephole }) => peephole) ? [b.concat(rows, 0)] : [];
  }

  /** h' = o·act(c'), c' = f·c + i·g */
  lstm(c: State): Cell | undefined {
    for (const [output, squashed] of pairs(this.h.fresh, "mul")) {
      const [last, cell] = activationOf(squashed);
      for (const [kept, added] of cell === c.fresh ? pairs(cell, "add") : []) {
        const forget = cofactor(kept, c.old);
        for (const [input, candidate] of forget ? pairs(added, "mul") : []) {
          const cells = [c.old, c.old, undefined, c.fresh];
          const gates = [input, forget, candidate, output].map(
            (value, i) => value && this.gate(value, { cell: cells[i] }),
          );
          if (!gates.every((gate) => gate !== undefined) || !alike(gates[0], gates[1], gates[3])) continue;
          const peepholes = this.peepholes([gates[0], gates[1], gates[3]]);
          const options = {
            activations: [gates[0].activation, gates[2].activation, last],
            peepholes: peepholes.length > 0,
            coupled: false,
          };
          return {
            input: this.x,
            states: [this.h, c],
            layer: (x, initial, mask, attrs) => ({
              op: "lstm",
              inputs: [x, ...this.weights(gates), ...initial, ...peepholes, ...mask],
              attrs: { ...attrs, ...options },
            }),
          };
        }
      }
    }
    return undefined;
  }

  /** The z and n of h' = z·h + (1 - z)·n, or of h' = n + z·(h - n). */
  private blends(): [Value, Value][] {
    const difference = (value: Value) => producedBy(value, "sub")?.inputs ?? [];
    return pairs(this.h.fresh, "add").flatMap(([first, second]) =>
      pairs(second, "mul").flatMap(([factor, other]): [Value, Value][] => {
        const [left, right] = difference(factor);
        if (left === this.h.old && right === first) return [[other, first]];
        return left && splatOf(left) === 1 && cofactor(first, this.h.old) === right ? [[right, other]] : [];
      }),
    );
  }

  gru(): Cell | undefined {
    for (const [update, candidate] of this.blends()) {
      const [z, n] = [this.gate(update), this.gate(candidate, { any: true })];
      if (!z || !n) continue;
      // Either (r·h)·R, or r·(h·R + recurrent bias).
      const { term, matrix } = n.terms[1];
      for (const [reset, other] of pairs(term, "mul")) {
        const r = this.gate(reset);
        const inner = affineOf(this.b, { of: other, start: 0 }, widthOf(other));
        const [recurrence, ...rest] = inner?.terms ?? [];
        if (!r || !inner || !alike(z, r) || recurrence?.term !== this.h.old || rest.length > 0) continue;
        if (matrix ? other !== this.h.old : !recurrence.matrix) continue;
        const gates = [z, r, { ...n, terms: [n.terms[0], { term, matrix: matrix ?? recurrence.matrix }] }];
        const options = { activations: [z.activation, n.activation], resetAfter: !matrix };
        return {
          input: this.x,
          states: [this.h],
          layer: (x, initial, mask, attrs) => ({
            op: "gru",
            inputs: [x, ...this.weights(gates), ...initial, inner.bias, ...mask],
            attrs: { ...attrs, ...options },
          }),
        };
      }
    }
    return undefined;
  }

  rnn(): Cell | undefined {
    const gate = this.gate(this.h.fresh);
    return (
      gate && {
        input: this.x,
        states: [this.h],
        layer: (x, initial, mask, attrs) => ({
          op: "rnn",
          inputs: [x, ...this.weights([gate]), ...initial, ...mask],
          attrs: { ...attrs, activations: [gate.activation] },
        }),
      }
    );
  }
}

/** The cell that makes some of the `states` from one of the `slices`, if there is one. */
export function findCell(b: Builder, slices: readonly Value[], states: readonly State[]): Cell | undefined {
  for (const x of slices) {
    for (const h of states) {
      const matcher = new Matcher(b, x, h);
      const cell = states.map((c) => c !== h && matcher.lstm(c)).find(Boolean) || (matcher.gru() ?? matcher.rnn());
      if (cell) return cell;
    }
  }
  return undefined;
}
