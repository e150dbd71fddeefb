/** Patterns for arithmetic with plain numbers, which exporters spell in many orders. */
import { Value } from "../../graph/graph.js";
import { isModerateFactor } from "../rounding.js";
import { add, div, mul } from "./ops.js";
import {
  callOf,
  either,
  matches,
  number,
  type Operand,
  type Reading,
  reading,
  type Subject,
  value,
} from "./pattern.js";

/** scale·x + shift */
export interface Line {
  readonly scale: number;
  readonly shift: number;
  /** The largest shift on the way, in the units of the result. Its rounding error stays in the result. */
  readonly reach: number;
}

const x = value("x");
const n = number("n");

/** One op that multiplies `x` by a number, or adds one. */
const scaling = either(
  mul(x, n).with(({ n }) => ({ scale: n, shift: 0 })),
  div(x, n).with(({ n }) => ({ scale: 1 / n, shift: 0 })),
);
const scalingOrShift = either(
  scaling,
  add(x, n).with(({ n }) => ({ scale: 1, shift: n })),
);

const IDENTITY: Line = { scale: 1, shift: 0, reach: 0 };

/** More ops than any exporter spends on one scale and one shift. */
const MAX_LINE_OPS = 3;

/** The subject as a line of each earlier value, the earliest first. */
function linesOf(subject: Subject, ops: number): Reading<{ line: Line }>[] {
  const itself = subject instanceof Value ? [{ operands: [subject], captures: { line: IDENTITY } }] : [];
  const [last] = ops > 0 ? matches(scalingOrShift, subject) : [];
  if (!last) return itself;
  const longer = linesOf(last.x, ops - 1).flatMap(({ operands, captures: { line: before } }) => {
    const scale = before.scale * last.scale;
    const shift = before.shift * last.scale + last.shift;
    const reach = Math.max(before.reach * Math.abs(last.scale), Math.abs(shift));
    return isModerateFactor(scale, last.x.dtype) ? [{ operands, captures: { line: { scale, shift, reach } } }] : [];
  });
  return [...longer, ...itself];
}

/** The operand, scaled and shifted by up to three ops or by none. It captures the `line`, whose scale is moderate. */
export const line = <const P extends Operand>(operand: P) =>
  reading(scalingOrShift.roots, (subject) => linesOf(subject, MAX_LINE_OPS), [operand]);

interface Factors {
  readonly values: readonly Value[];
  readonly factor: number;
}

/** How many products within products are taken apart. */
const MAX_PRODUCT_DEPTH = 3;

/** The factors of a product that are not plain numbers, and the product of those that are. */
function factorsOf(subject: Subject, depth: number): Factors | undefined {
  const [scaled] = matches(scaling, subject);
  const call = callOf(subject, ["mul"]);
  const operands = scaled ? [scaled.x] : call?.inputs;
  if (!operands || depth === 0) return undefined;
  const parts = operands.map((operand) => factorsOf(operand, depth - 1) ?? { values: [operand], factor: 1 });
  const factor = parts.reduce((all, part) => all * part.factor, scaled?.scale ?? 1);
  if (!isModerateFactor(factor, operands[0].dtype)) return undefined;
  return { values: parts.flatMap(({ values }) => values), factor };
}

/** A product of one or two operands and of numbers, in any order and grouping. It captures the numbers' `factor`. */
export function product<const P extends readonly [Operand] | readonly [Operand, Operand]>(...operands: P) {
  const read = (subject: Subject): Reading<{ factor: number }>[] => {
    const found = factorsOf(subject, MAX_PRODUCT_DEPTH);
    if (found?.values.length !== operands.length) return [];
    const orders = operands.length === 1 ? [found.values] : [found.values, found.values.toReversed()];
    return orders.map((values) => ({ operands: values, captures: { factor: found.factor } }));
  };
  return reading(scaling.roots, read, operands);
}
