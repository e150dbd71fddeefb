/** Patterns for arithmetic with plain numbers, which exporters spell in many orders. */
import { Value } from "../../graph/graph.js";
import { isModerateFactor } from "../rounding.js";
import { callOf, numberIn, type Operand, type Reading, reading, type Subject } from "./pattern.js";

/** scale·x + shift */
export interface Line {
  readonly scale: number;
  readonly shift: number;
  /** The largest shift on the way, in the units of the result. Its rounding error stays in the result. */
  readonly reach: number;
}

/** One op that scales `x` by a plain number, or adds one to it. */
function withNumber(subject: Subject): { x: Value; scale: number; shift: number } | undefined {
  const call = callOf(subject, LINE_OPS);
  if (!call) return undefined;
  const [left, right] = call.inputs;
  const onRight = numberIn(right, call);
  if (call.op === "div") return onRight === undefined ? undefined : { x: left, scale: 1 / onRight, shift: 0 };
  const number = onRight ?? numberIn(left, call);
  if (number === undefined) return undefined;
  const x = onRight === undefined ? right : left;
  return call.op === "mul" ? { x, scale: number, shift: 0 } : { x, scale: 1, shift: number };
}

const PRODUCT_OPS = ["mul", "div"] as const;
const LINE_OPS = [...PRODUCT_OPS, "add"] as const;
const IDENTITY: Line = { scale: 1, shift: 0, reach: 0 };

/** More ops than any exporter spends on one scale and one shift. */
const MAX_LINE_OPS = 3;

/** The subject as a line of each earlier value, the earliest first. */
function linesOf(subject: Subject, ops: number): Reading<{ line: Line }>[] {
  const itself = subject instanceof Value ? [{ operands: [subject], captures: { line: IDENTITY } }] : [];
  const last = ops > 0 ? withNumber(subject) : undefined;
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
  reading(LINE_OPS, (subject) => linesOf(subject, MAX_LINE_OPS), [operand]);

interface Factors {
  readonly values: readonly Value[];
  readonly factor: number;
}

/** How many products within products are taken apart. */
const MAX_PRODUCT_DEPTH = 3;

/** The factors of a product that are not plain numbers, and the product of those that are. */
function factorsOf(subject: Subject, depth: number): Factors | undefined {
  const call = depth > 0 ? callOf(subject, PRODUCT_OPS) : undefined;
  const scaled = call && withNumber(call);
  if (!call || (call.op === "div" && !scaled)) return undefined;
  const values: Value[] = [];
  let factor = scaled?.scale ?? 1;
  for (const operand of scaled ? [scaled.x] : call.inputs) {
    const part = factorsOf(operand, depth - 1);
    values.push(...(part?.values ?? [operand]));
    factor *= part?.factor ?? 1;
  }
  return isModerateFactor(factor, values[0].dtype) ? { values, factor } : undefined;
}

/** A product of one or two operands and of numbers, in any order and grouping. It captures the numbers' `factor`. */
export function product<const P extends readonly [Operand] | readonly [Operand, Operand]>(...operands: P) {
  const read = (subject: Subject): Reading<{ factor: number }>[] => {
    const found = factorsOf(subject, MAX_PRODUCT_DEPTH);
    if (found?.values.length !== operands.length) return [];
    const orders = operands.length === 1 ? [found.values] : [found.values, found.values.toReversed()];
    return orders.map((values) => ({ operands: values, captures: { factor: found.factor } }));
  };
  return reading(PRODUCT_OPS, read, operands);
}
