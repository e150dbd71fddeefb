/** Discrete Fourier transforms, as products with matrices of cosines and sines. */
import * as D from "../../graph/dim.js";
import { ensure } from "../../graph/errors.js";
import { contents, type Value } from "../../graph/graph.js";
import { invert, movingAxis, resolveAxis } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import type { Builder, Size } from "../builder/builder.js";
import { type Complex, product } from "./complex.js";

/** A real signal has no second part. */
export type Signal = readonly [Value, Value?];

/** A longer transform is split into two shorter ones, as by Cooley and Tukey, so that its matrices stay small. */
const MAX_DIRECT_LENGTH = 512;
/** Larger matrices are computed when the model runs. */
const MAX_STORED_ELEMENTS = 1 << 22;

/** exp(sign·2πi·j·k / n), for each row j and column k. */
function roots(b: Builder, { dtype }: Value, rows: Size, columns: Size, n: Value, sign: number): Complex {
  const [height, width, period] = contents(b.dims([rows, columns, n]));
  if (
    typeof height === "number" &&
    typeof width === "number" &&
    typeof period === "number" &&
    height * width <= MAX_STORED_ELEMENTS
  ) {
    const phase = (i: number) => (sign * 2 * Math.PI * ((Math.floor(i / width) * (i % width)) % period)) / period;
    const table = (f: (x: number) => number) => b.constant(Tensor.generate(dtype, [height, width], (i) => f(phase(i))));
    return [table(Math.cos), table(Math.sin)];
  }
  const steps = b.op("rem", [b.mul(b.unsqueeze(b.range(rows), [1]), b.range(columns)), n]);
  const phase = b.mul(b.cast(steps, dtype), b.div(sign * 2 * Math.PI, b.cast(n, dtype)));
  return [b.op("cos", [phase]), b.op("sin", [phase])];
}

/** The greatest factor that is no more than the square root. */
function middleFactor(n: number): number {
  let factor = Math.floor(Math.sqrt(n));
  while (n % factor !== 0) factor--;
  return factor;
}

const each = ([x, y]: Signal, f: (part: Value) => Value): Signal => [f(x), y && f(y)];
const both = ([x, y]: Complex, f: (part: Value) => Value): Complex => [f(x), f(y)];

/** The first `bins` terms of the transform of length n along the last axis, which may be shorter, as if padded by zeros. */
function transform(b: Builder, signal: Signal, n: Value, bins: Value, sign: number): Complex {
  const [real, imaginary] = signal;
  const [length] = contents(n);
  const first = typeof length === "number" && length > MAX_DIRECT_LENGTH ? middleFactor(length) : 1;
  if (typeof length !== "number" || first === 1) {
    const matrix = roots(b, real, b.size(real, -1), bins, n, sign);
    return imaginary
      ? product(b, [real, imaginary], matrix, (x, w) => b.matmul(x, w))
      : both(matrix, (w) => b.matmul(real, w));
  }
  // Position j1·second + j2 feeds term k1 + first·k2.
  const second = length / first;
  const leading = real.shape.slice(0, -1);
  const swap = (x: Value) => b.transpose(x, [0, 2, 1]);
  const whole = (part: Signal, size: number) => transform(b, part, b.scalar(size), b.scalar(size), sign);
  const blocks = each(signal, (x) => {
    const rows = b.reshape(x, [b.count(leading), b.size(x, -1)]);
    return swap(b.reshape(b.pad(rows, [0, 0], [0, b.sub(n, b.size(x, -1))]), [rows.shape[0], first, second]));
  });
  const turned = product(b, whole(blocks, first), roots(b, real, second, first, n, sign));
  return both(whole(both(turned, swap), second), (x) => b.slice(b.reshape(swap(x), [...leading, length]), -1, 0, bins));
}

function along(b: Builder, signal: Signal, axis: number, apply: (last: Signal) => Complex): Complex {
  const { rank } = signal[0];
  const perm = movingAxis(rank, resolveAxis(axis, rank), rank - 1);
  return both(apply(each(signal, (x) => b.transpose(x, perm))), (x) => b.transpose(x, invert(perm)));
}

function lengthOf(b: Builder, length: Size): Value {
  ensure(!D.atMost(contents(b.dim(length))[0], 0), "a Fourier transform has no length");
  return b.dim(length);
}

const halfOf = (b: Builder, n: Value) => b.add(b.floorDiv(n, 2), 1);

export interface DftOptions {
  /** The signal is cut to this length, or padded by zeros. */
  readonly length?: Size;
  /** The inverse is scaled by 1 / length. */
  readonly inverse?: boolean;
  /** Gives only the first length / 2 + 1 terms. */
  readonly onesided?: boolean;
}

export function dft(b: Builder, signal: Signal, axis: number, { length, inverse, onesided }: DftOptions = {}): Complex {
  const n = lengthOf(b, length ?? b.size(signal[0], axis));
  const spectrum = along(b, signal, axis, (last) =>
    transform(
      b,
      each(last, (x) => b.slice(x, -1, 0, n)),
      n,
      onesided ? halfOf(b, n) : n,
      inverse ? 1 : -1,
    ),
  );
  return inverse ? both(spectrum, (x) => b.div(x, b.cast(n, x.dtype))) : spectrum;
}

/** The real signal of this length whose spectrum begins with `spectrum`. */
export function irfft(b: Builder, spectrum: Complex, axis: number, length: Size): Value {
  const n = lengthOf(b, length);
  const [signal] = along(b, spectrum, axis, (last) => {
    const terms = each(last, (x) => b.slice(x, -1, 0, halfOf(b, n)));
    // Each term but the first and the middle one stands for its mirror image too.
    const k = b.range(b.size(terms[0], -1));
    const { dtype } = terms[0];
    const weight = b.div(
      b.select(b.or(b.equal(k, 0), b.equal(b.add(k, k), n)), b.scalar(1, dtype), 2),
      b.cast(n, dtype),
    );
    return transform(
      b,
      each(terms, (x) => b.mul(x, weight)),
      n,
      n,
      1,
    );
  });
  return signal;
}

/** The transform over the last axes, one for each of `lengths`, with half the terms along the very last. */
export function rfftn(b: Builder, x: Value, lengths: readonly Value[]): Complex {
  const half = dft(b, [x], -1, { length: lengths.at(-1), onesided: true });
  return lengths
    .slice(0, -1)
    .reduce(
      (z, length, i) =>
        contents(length)[0] === 1
          ? both(z, (part) => b.slice(part, i - lengths.length, 0, 1))
          : dft(b, z, i - lengths.length, { length }),
      half,
    );
}
