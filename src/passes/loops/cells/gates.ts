/** Recognises one gate of a cell: activation(x·w + h·r + bias). */

import { formatAttribute } from "../../../graph/attributes.js";
import { producedBy, type Value } from "../../../graph/graph.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Activation } from "../../../ops/recurrent.js";
import { abs, add, div, mul } from "../../match/ops.js";
import { constant, is, matches, value } from "../../match/pattern.js";
import { affineOf, cutFrom, type Term, widthOf } from "./affine.js";

export interface Gate {
  readonly activation: Activation;
  /** The matrix of the cell's input. */
  readonly w: Value;
  /** The other term, which in most gates is the hidden state with its matrix. */
  readonly recurrence: Term;
  readonly bias: Value;
  readonly peephole?: Value;
}

const softsign = div(value("x"), add(abs(value("x")), 1));

/** A value as an activation of `x`. Any value is the identity of itself. */
export function activationOf(y: Value): { activation: Activation; x: Value } {
  const [soft] = matches(softsign, y);
  if (soft) return { activation: { kind: "softsign" }, x: soft.x };
  const node = producedBy(y, "sigmoid", "tanh", "relu", "softplus", "hard_sigmoid", "leaky_relu", "elu");
  if (node) return { activation: { kind: node.op, ...node.attrs }, x: node.inputs[0] };
  return { activation: { kind: "affine", alpha: 1, beta: 0 }, x: y };
}

export const activateAlike = (...gates: Gate[]): boolean =>
  new Set(gates.map(({ activation }) => formatAttribute(activation))).size === 1;

/** The vector that a term multiplies the cell state by, if that is what it is. */
function peepholeIn({ term, matrix }: Term, cell: Value, width: number): Value | undefined {
  const [found] = matrix ? [] : matches(mul(is(cell), constant("vector")), term);
  const isRow = found?.vector.shape.at(-1) === width && found.vector.constant.size === width;
  return isRow ? found.vector : undefined;
}

/** What a cell's gates are made from: its input, and the width of its state. */
export interface GateSource {
  readonly b: Builder;
  readonly x: Value;
  readonly width: number;
}

/** activation(x·w + one more term + bias). With `cell`, the sum may also hold that times a vector. */
export function gateOf({ b, x, width }: GateSource, y: Value, cell?: Value): Gate | undefined {
  // A narrower gate would be broadcast over the state.
  if (widthOf(y) !== width) return undefined;
  // Gates that share an activation may be split after it.
  const { of, start } = cutFrom(y) ?? { of: y, start: 0 };
  const { activation, x: sum } = activationOf(of);
  const affine = affineOf(b, { of: sum, start }, width);
  if (!affine) return undefined;
  const vectors = affine.terms.map((term) => cell && peepholeIn(term, cell, width));
  const peephole = vectors.findIndex((vector) => vector);
  const terms = affine.terms.filter((_, i) => i !== peephole);
  const input = terms.find(({ term }) => term === x);
  const recurrence = terms.find((term) => term !== input);
  if (terms.length !== 2 || !input?.matrix || !recurrence) return undefined;
  return { activation, w: input.matrix, recurrence, bias: affine.bias, peephole: vectors[peephole] };
}
