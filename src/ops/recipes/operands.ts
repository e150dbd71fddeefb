/** TensorFlow and TFLite pass axes, sizes and bounds as tensors, where core ops take attributes or int64 scalars. */

import { ensure, refuse } from "../../graph/errors.js";
import { contents, type Value } from "../../graph/graph.js";
import { fixedSize, indices, resolveAxes, resolveAxis, type Shape } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { END } from "../slicing.js";

/** Axes, strides, counts and the like. Runtimes hold them in 32 bits, where a larger number would wrap. */
export function within32Bits<T extends readonly number[]>(numbers: T, what: string): T {
  const large = numbers.find((number) => (number | 0) !== number);
  return large === undefined ? numbers : refuse(`${what} has to fit 32 bits, and ${large} does not`);
}

/** The elements of an operand that has to be known during conversion. */
export function fixedNumbers(operand: Value, what: string): number[] {
  if (!operand.constant && !operand.symbolic) refuse(`${what} has to be a constant`);
  return within32Bits(
    contents(operand).map((element) => fixedSize(element, what)),
    what,
  );
}

/** A step past the end of every axis takes one element, however far past it is. */
export const boundedStep = (step: number): number => Math.min(Math.abs(step), END);

export function fixedNumber(operand: Value, what: string): number {
  const numbers = fixedNumbers(operand, what);
  ensure(numbers.length === 1, () => `${what} has ${numbers.length} elements, not one`);
  return numbers[0];
}

export const fixedAxis = (axis: Value, rank: number): number => resolveAxis(fixedNumber(axis, "the axis"), rank);

export const fixedAxes = (axes: Value, rank: number): number[] =>
  resolveAxes(fixedNumbers(axes, "the list of axes"), rank);

/** An operand of any rank, as an int64 vector. */
export const asSizes = (b: Builder, operand: Value): Value => b.reshape(b.cast(operand, "int64"), [-1]);

/** Each element of a short integer operand, as an int64 scalar. */
export function eachSize(b: Builder, operand: Value, count = contents(operand).length): Value[] {
  const { length } = contents(operand);
  ensure(length === count, () => `an operand has ${length} elements, not ${count}`);
  return indices(count).map((i) => b.gather(asSizes(b, operand), i));
}

/** The columns of a [count, 2] operand: the amounts before, and the amounts after. */
export function beforeAndAfter(b: Builder, operand: Value, count: number): [Value[], Value[]] {
  const amounts = eachSize(b, operand, 2 * count);
  return [indices(count).map((i) => amounts[2 * i]), indices(count).map((i) => amounts[2 * i + 1])];
}

/** `x`, with the fixed sizes in `shape` that the source guarantees and inference did not find. */
export function withSizes(b: Builder, x: Value, shape: Shape): Value {
  ensure(shape.length === x.rank, () => `a tensor has rank ${x.rank}, not ${shape.length}`);
  const known = x.shape.map((size, axis) => (typeof shape[axis] === "number" && shape[axis] >= 0 ? shape[axis] : size));
  return b.reshape(x, known);
}

export function ensureRank(x: Value, ...ranks: number[]): void {
  ensure(ranks.includes(x.rank), () => `an operand has rank ${x.rank}, not ${ranks.join(" or ")}`);
}

export function ensureLeastRank(x: Value, rank: number): void {
  ensure(x.rank >= rank, () => `an operand has rank ${x.rank}, not ${rank} or more`);
}
