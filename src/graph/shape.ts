import * as D from "./dim.js";
import { askForSizes, ensure, refuse } from "./errors.js";

export type Shape = readonly D.Dim[];

export const formatShape = (shape: Shape): string => `[${shape.join(", ")}]`;

export function isStatic(shape: Shape): shape is readonly number[] {
  return shape.every((dim) => typeof dim === "number");
}

export const sameShape = (a: Shape, b: Shape): boolean => a.length === b.length && a.every((x, i) => D.same(x, b[i]));

/** A size that the caller cannot work without. The refusal names the `--dim` that would fix it. */
export function fixedSize(dim: D.Dim, what: string): number {
  if (typeof dim === "number") return dim;
  const names = [...new Set(D.symbolsOf(dim).map(({ name }) => name))];
  if (names.length > 0 && names.every((name) => name !== undefined)) {
    askForSizes(`${what} has to be fixed, but is ${D.asDeclared(dim)}`, names);
  }
  return refuse(`${what} has to be fixed, but is known only when the model runs`);
}

/** 0, 1, …, count - 1. Every op's inference comes here, and `Array.from` takes several times as long. */
export function indices(count: number): number[] {
  const all: number[] = [];
  for (let i = 0; i < count; i++) all.push(i);
  return all;
}

export const repeated = <T>(item: T, count: number): T[] => new Array<T>(count).fill(item);

/** An axis that may count from the end, as one that does not. */
export function resolveAxis(axis: number, rank: number): number {
  ensure(Number.isInteger(axis) && axis >= -rank && axis < rank, () => `axis ${axis} is outside rank ${rank}`);
  return axis < 0 ? axis + rank : axis;
}

/** Axes that may count from the end, as sorted ones that do not. */
export function resolveAxes(axes: readonly number[], rank: number): number[] {
  return [...new Set(axes.map((axis) => resolveAxis(axis, rank)))].sort((a, b) => a - b);
}

export const withoutAxes = <T>(items: readonly T[], axes: readonly number[]): T[] =>
  items.filter((_, axis) => !axes.includes(axis));

/** As a transpose arranges a shape: item `i` of the result is `items[perm[i]]`. */
export const permute = <T>(items: readonly T[], perm: readonly number[]): T[] => perm.map((axis) => items[axis]);

export const invert = (perm: readonly number[]): number[] => perm.map((_, axis) => perm.indexOf(axis));

export const isIdentity = (perm: readonly number[]): boolean => perm.every((axis, i) => axis === i);

/** The transpose that takes axis `from` to position `to`, and keeps the order of the others. */
export const movingAxis = (rank: number, from: number, to: number): number[] =>
  withoutAxes(indices(rank), [from]).toSpliced(to, 0, from);

export function broadcastShapes(...shapes: Shape[]): Shape {
  return shapes.reduce((a, b) =>
    indices(Math.max(a.length, b.length)).map((axis, _, { length }) => {
      const dim = D.broadcast(a[axis - length + a.length] ?? 1, b[axis - length + b.length] ?? 1);
      ensure(dim !== undefined, () => `shapes ${formatShape(a)} and ${formatShape(b)} do not broadcast`);
      return dim;
    }),
  );
}

/** What is known of two shapes that have to be equal. */
export function unifyShapes(a: Shape, b: Shape): Shape {
  const differ = () => `shapes ${formatShape(a)} and ${formatShape(b)} have to be equal`;
  ensure(a.length === b.length, differ);
  return a.map((dim, axis) => {
    const unified = D.unify(dim, b[axis]);
    ensure(unified !== undefined, differ);
    return unified;
  });
}

/** Row-major distances between neighbours along each axis. */
export function stridesOf(shape: readonly number[]): number[] {
  const strides = repeated(1, shape.length);
  for (let axis = shape.length - 2; axis >= 0; axis--) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return strides;
}

/** Where each of these lengths starts when they are laid end to end. */
export function offsetsOf(lengths: readonly number[]): number[] {
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return end - length;
  });
}
