/** Index arithmetic that the reference evaluations share. */
import { EvaluationError } from "../graph/errors.js";
import { stridesOf } from "../graph/shape.js";
import { allocate, countOf, type Element, type Elements, Tensor } from "../graph/tensor.js";
import type { StaticType } from "./definition.js";

/** Calls `visit(index, offset)` at the start of each run along the last axis, where `offset` follows the strides. */
function forEachRun(
  shape: readonly number[],
  strides: readonly number[],
  start: number,
  visit: (index: number, offset: number) => void,
): void {
  const count = countOf(shape);
  const run = shape.at(-1) ?? 1;
  const position = shape.map(() => 0);
  for (let index = 0, offset = start; index < count; index += run) {
    visit(index, offset);
    for (let axis = shape.length - 2; axis >= 0; axis--) {
      offset += strides[axis];
      if (++position[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
}

/** The same view with as few axes as possible, so that its runs are long. */
function merged(shape: readonly number[], strides: readonly number[]): [number[], number[]] {
  const sizes: number[] = [];
  const steps: number[] = [];
  for (const [axis, size] of shape.entries()) {
    if (size === 1) continue;
    const continues = steps.at(-1) === strides[axis] * size;
    sizes.push(continues ? size * (sizes.pop() ?? 1) : size);
    if (continues) steps.pop();
    steps.push(strides[axis]);
  }
  return [sizes, steps];
}

/** Copies `count` elements, `step` apart in `from`. Weights are nearly all float32, which gets a loop of its own to compile. */
export function copyRun(from: Elements, start: number, step: number, to: Elements, at: number, count: number): void {
  if (from instanceof Float32Array && to instanceof Float32Array) {
    if (step === 1 && count > 32) to.set(from.subarray(start, start + count), at);
    else for (let k = 0; k < count; k++) to[at + k] = from[start + k * step];
  } else for (let k = 0; k < count; k++) to[at + k] = from[start + k * step];
}

/** The view of `x` that has these strides. It is a copy, unless all elements stay where they are. */
export function strided(x: Tensor, shape: readonly number[], strides: readonly number[], start = 0): Tensor {
  const [sizes, steps] = merged(shape, strides);
  const run = sizes.at(-1) ?? 1;
  const step = steps.at(-1) ?? 0;
  if (sizes.length === 1 && run === x.size && step === 1) return x.reshape(shape);
  const from = x.data;
  const to = allocate(x.dtype, countOf(shape));
  forEachRun(sizes, steps, start, (index, offset) => copyRun(from, offset, step, to, index, run));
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
  if (dtype !== "float32" || !(x instanceof Float32Array && y instanceof Float32Array)) {
    return Tensor.generate(dtype, shape, (i) => f(x[i] as T, y[i] as T, z[i] as T));
  }
  // As in `copyRun`, a loop that sees only float32 runs several times faster.
  const to = new Float32Array(x.length);
  for (let i = 0; i < to.length; i++) to[i] = f(x[i] as T, y[i] as T, z[i] as T) as number;
  return Tensor.wrap(dtype, shape, to);
}

/** `x` times `factors`, which broadcast to its shape. Most folded weights are this, so it makes no call for each element. */
export function scaledFloats(x: Tensor, factors: Tensor): Tensor {
  const from = x.numeric;
  const by = factors.numeric;
  const to = new Float32Array(x.size);
  const [sizes, steps] = merged(x.shape, broadcastStrides(factors.shape, x.shape));
  const run = sizes.at(-1) ?? 1;
  const step = steps.at(-1) ?? 0;
  forEachRun(sizes, steps, 0, (index, offset) => {
    for (let k = 0; k < run; k++) to[index + k] = from[index + k] * by[offset + k * step];
  });
  return Tensor.wrap("float32", x.shape, to);
}

/** A shape as [outer, size, inner] around one axis. */
export function around(shape: readonly number[], axis: number): [number, number, number] {
  return [countOf(shape.slice(0, axis)), shape[axis], countOf(shape.slice(axis + 1))];
}

/** Picks positions along one axis; a negative pick gives `fill`. */
export function takeAlong(x: Tensor, axis: number, picks: ArrayLike<number>, fill: Element = 0): Tensor {
  const [outer, size, inner] = around(x.shape, axis);
  const from = x.data;
  const to = allocate(x.dtype, outer * picks.length * inner);
  for (let o = 0, index = 0; o < outer; o++) {
    for (let p = 0; p < picks.length; p++) {
      if (picks[p] < 0) copyRun([fill], 0, 0, to, index, inner);
      else copyRun(from, (o * size + picks[p]) * inner, 1, to, index, inner);
      index += inner;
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
