/** Patterns for single ops, named as in the builder, so that a pattern reads like the code that would build it. */
import type { Call, OpName } from "../../graph/graph.js";
import { callOf, type NoCaptures, type Operand, type Reading, reading } from "./pattern.js";

const COMMUTATIVE: ReadonlySet<OpName> = new Set<OpName>([
  ...(["add", "mul", "max", "min", "equal", "not_equal"] as const),
  ...(["and", "or", "xor", "bit_and", "bit_or", "bit_xor"] as const),
]);

function orders(call: Call): Reading<NoCaptures>[] {
  const given = { operands: call.inputs, captures: {}, reader: call };
  const swaps = COMMUTATIVE.has(call.op) && call.inputs[0] !== call.inputs[1];
  return swaps ? [given, { ...given, operands: call.inputs.toReversed() }] : [given];
}

/**
 * One of these ops, whose first operands match and whose call passes a test. Further operands may be anything.
 * A commutative op is tried in both orders.
 */
export function op<K extends OpName, const P extends readonly Operand[]>(
  names: K | readonly K[],
  operands: P,
  test: (call: Call<K>) => boolean = () => true,
) {
  const roots = typeof names === "string" ? [names] : names;
  return reading(
    roots,
    (subject) => {
      const call = callOf(subject, roots);
      return call && test(call) ? orders(call as Call) : [];
    },
    operands,
  );
}

/** One of these ops, any one of whose operands matches. It captures that operand's `position`. */
export function anyOperand<K extends OpName, const P extends Operand>(roots: readonly K[], operand: P) {
  return reading(
    roots,
    (subject) => {
      const reader = callOf<OpName>(subject, roots);
      return reader?.inputs.map((input, position) => ({ operands: [input], captures: { position }, reader })) ?? [];
    },
    [operand],
  );
}

const withOperands =
  <K extends OpName>(name: K) =>
  <const P extends readonly Operand[]>(...operands: P) =>
    op(name, operands);

export const add = withOperands("add");
export const sub = withOperands("sub");
export const mul = withOperands("mul");
export const div = withOperands("div");
export const max = withOperands("max");
export const min = withOperands("min");
export const abs = withOperands("abs");
export const erf = withOperands("erf");
export const select = withOperands("select");
export const matmul = withOperands("matmul");
export const reshape = withOperands("reshape");
export const transpose = withOperands("transpose");
export const reverse = withOperands("reverse");
export const broadcast = withOperands("broadcast");

export const clip = <const P extends Operand>(x: P, low: number, high: number) =>
  op("clip", [x], ({ attrs }) => attrs.min === low && attrs.max === high);
