import type * as D from "../graph/dim.js";
import { type DType, isFloat, isInteger } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import type { OpAttributes, OpName, Value } from "../graph/graph.js";
import type { Tensor } from "../graph/tensor.js";
import type { Type } from "../graph/type.js";
import type { Axes } from "./axes/map.js";
import type { Builder } from "./builder/builder.js";

export type OneOrMore<T> = T | readonly T[];

export function asArray<T extends object>(items: OneOrMore<T>): readonly T[] {
  return Array.isArray(items) ? items : [items as T];
}

export interface StaticType {
  readonly dtype: DType;
  readonly shape: readonly number[];
}

export interface Definition<A> {
  /** The operands' names. The last ones may be optional, and a last `...name` repeats. */
  readonly operands: readonly string[] | ((attrs: A) => readonly string[]);
  /** Which operands hold the data, as against indices, shapes and conditions. All, if absent. */
  readonly data?: readonly string[];
  /** Which operands training gives, where they are constant. They may be stored in a smaller type. */
  readonly weights?: readonly string[];
  /** How the operands' axes relate to the results'. */
  readonly axes: Axes<A>;
  /** The results' types. It throws a `TypeMismatch`, through `ensure`, for operands that could never work. */
  infer(inputs: readonly Value[], attrs: A): OneOrMore<Type>;
  /**
   * The reference result. `result` is the first result's type, unless that depends on the elements.
   * A composite may leave this out, and is then evaluated through its decomposition.
   */
  evaluate?(inputs: readonly Tensor[], attrs: A, result: StaticType): OneOrMore<Tensor>;
  /** The same results from simpler ops, for targets that lack this one; undefined where there is no such form. */
  decompose?(b: Builder, inputs: readonly Value[], attrs: A): OneOrMore<Value> | undefined;
  /** A form that is better on every target. The builder takes it in place of the op. */
  simplify?(b: Builder, inputs: readonly Value[], attrs: A, result: Type): OneOrMore<Value> | undefined;
  /** Multiplications needed, where these far outnumber the results' elements. */
  cost?(inputs: readonly Type[], attrs: A, result: Type): D.Dim;
  /** What an elementwise op does to symbolic elements. */
  readonly symbolic?: (elements: readonly D.Dim[], attrs: A) => D.Dim;
  /** The op only moves elements around, without looking at them. */
  readonly moves?: boolean;
  /** The op only compares and picks elements, so any dtype that holds them exactly gives the same result. */
  readonly picks?: boolean;
  /** Never evaluated during conversion, because the op's point is what the file stores. */
  readonly kept?: boolean;
  /** Never evaluated during conversion, shared between two uses, or moved out of a loop. */
  readonly random?: boolean;
}

export type Family<K extends OpName> = { readonly [P in K]: Definition<OpAttributes[P]> };

/** The dtype that all the values have to share. */
export function sharedDType(...values: Type[]): DType {
  ensure(values.length > 0, "an operand is missing");
  const [{ dtype }] = values;
  for (const value of values) {
    ensure(!value.list, "an operand is a list, not a tensor");
    ensure(value.dtype === dtype, () => `operands are both ${dtype} and ${value.dtype}`);
  }
  return dtype;
}

export function floatDType(...values: Type[]): DType {
  const dtype = sharedDType(...values);
  ensure(isFloat(dtype), () => `an operand is ${dtype}, not a float`);
  return dtype;
}

export function ensureIndices(...values: Type[]): void {
  for (const { dtype } of values) ensure(dtype === "int32" || dtype === "int64", () => `indices are ${dtype}`);
}

/** Shapes, sizes, bounds and counts are always int64. */
export function ensureSizes(rank: number, ...values: Type[]): void {
  for (const { dtype, shape } of values) {
    ensure(dtype === "int64" && shape.length === rank, () => `sizes are ${dtype} of rank ${shape.length}`);
  }
}

export function ensureAxes(axes: readonly number[], rank: number): void {
  const valid = axes.every((axis, i) => Number.isInteger(axis) && axis >= 0 && axis < rank && axes.indexOf(axis) === i);
  ensure(valid, () => `axes [${axes}] do not suit rank ${rank}`);
}

export const isNumeric = (dtype: DType): boolean => isFloat(dtype) || isInteger(dtype);
