/** Index arithmetic that the reference evaluations share. */
import { EvaluationError } from "../graph/errors.js";
import { stridesOf } from "../graph/shape.js";
import { allocate, countOf, type Element, Tensor } from "../graph/tensor.js";
import type { StaticType } from "./definition.js";

/** Calls `visit(i, start + Σ position[axis] * strides[axis])` for each position `i` of `shape`, in row-major order. */
export function walk(
  shape: readonly number[],
  strides: readonly number[],
  start: number,
  visit: (index: number, offset: number) => void,
): void {
  const count = countOf(shape);
  const last = shape.length - 1;
  const [run, step] = last < 0 ? [1, 0] : [shape[last], strides[last]];
  const position = shape.map(() => 0);
  for (let index = 0, base = start; index < count; ) {
    for (let k = 0; k < run; k++) visit(index++, base + k * step);
    for (let axis = last - 1; axis >= 0; axis--) {
      base += strides[axis];
      if (++position[axis] < shape[axis]) break;
      base -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
}

/** A copy of the view of `x` that has these strides. */
export function strided(x: Tensor, shape: readonly number[], strides: readonly number[], start = 0): Tensor {
  const [from, to] = [x.data, allocate(x.dtype, countOf(shape))];
  walk(shape, strides, start, (index, offset) => {
    to[index] = from[offset];
  });
  return Tensor.wrap(x.dtype, shape, to);
}

/** The strides that read a tensor of shape `from` as if it were broadcast to `to`. */
export function broadcastStrides(from: readonly number[], to: readonly number[]): number[] {
  const strides = stridesOf(from);
  const extra = to.length - from.length;
  return to.map((_, axis) => ((from[axis - extra] ?? 1) === 1 ? 0 : strides[axis - extra]));
}

export function broadcastTensor(x: Tensor, shape: readonly number[]): Tensor {
  return x.size === countOf(shape) ? x.reshape(shape) : strided(x, shape, broadcastStrides(x.shape, shape));
}

/** Applies `f` to the elements of up to three broadcast tensors. The caller knows which kind of element they hold. */
export function mapElements<T extends Element>(
  inputs: readonly Tensor[],
  { dtype, shape }: StaticType,
  f: (x: T, y: T, z: T) => Element | boolean,
): Tensor {
  const [x, y = x, z = x] = inputs.map((input) => broadcastTensor(input, shape).data);
  return Tensor.generate(dtype, shape, (i) => f(x[i] as T, y[i] as T, z[i] as T));
}

/** A shape as [outer, size, inner] around one axis. */
export function around(shape: readonly number[], axis: number): [number, number, number] {
  return [countOf(shape.slice(0, axis)), shape[axis], countOf(shape.slice(axis + 1))];
}

/** Picks positions along one axis; a negative pick gives `fill`. */
export function takeAlong(x: Tensor, axis: number, picks: ArrayLike<number>, fill: Element = 0): Tensor {
  const [outer, size, inner] = around(x.shape, axis);
  const [from, to] = [x.data, allocate(x.dtype, outer * picks.length * inner)];
  for (let o = 0, index = 0; o < outer; o++) {
    for (let p = 0; p < picks.length; p++) {
      const base = (o * size + picks[p]) * inner;
      for (let k = 0; k < inner; k++) to[index++] = picks[p] < 0 ? fill : from[base + k];
    }
  }
  return Tensor.wrap(x.dtype, x.shape.with(axis, picks.length), to);
}

/** The position of each axis for a row-major index. */
export function positionOf(index: number, shape: readonly number[]): number[] {
  return stridesOf(shape).map((stride, axis) => Math.floor(index / stride) % shape[axis]);
}

export function checkedIndex(index: number, size: number, negative: boolean): number {
  if (index >= size || index < (negative ? -size : 0)) {
    throw new EvaluationError(`index ${index} is outside an axis of size ${size}`);
  }
  return index < 0 ? index + size : index;
}
