/** Ops that change a tensor's shape or the order of its axes, and those that make tensors from sizes. */

import * as D from "../graph/dim.js";
import type { DType } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import { contents, type NoAttributes, producedBy, splatOf, type Value } from "../graph/graph.js";
import {
  broadcastShapes,
  formatShape,
  indices,
  isIdentity,
  isStatic,
  permute,
  repeated,
  type Shape,
  sameShape,
  stridesOf,
  withoutAxes,
} from "../graph/shape.js";
import { Tensor } from "../graph/tensor.js";
import type { Type } from "../graph/type.js";
import type { Axes } from "./axes/map.js";
import { UNMAPPED } from "./axes/patterns.js";
import { broadcastAxes, reshapeAxes, squeezeAxes, tileAxes, transposeAxes, unsqueezeAxes } from "./axes/reshaping.js";
import type { Builder } from "./builder/builder.js";
import { type Definition, ensureAxes, ensureSizes, type Family, isNumeric, sharedDType } from "./definition.js";
import { reshapeStored, transposeStored } from "./stored-weights.js";
import { broadcastTensor, strided } from "./strided.js";

interface Attributes extends Record<"shape" | "reshape" | "broadcast" | "tile" | "range", NoAttributes> {
  squeeze: { readonly axes: readonly number[] };
  /** `axes` are positions in the result. */
  unsqueeze: { readonly axes: readonly number[] };
  transpose: { readonly perm: readonly number[] };
  /** From a shape: uniform on [0, 1), and normal with mean 0 and variance 1. */
  random_uniform: { readonly dtype: DType };
  random_normal: { readonly dtype: DType };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

/** The sizes in a shape operand, none of them negative. */
export function sizesIn(operand: Value): Shape {
  ensureSizes(1, operand);
  const sizes = contents(operand);
  const valid = sizes.every((size) => typeof size !== "number" || (size >= 0 && D.isKnown(size)));
  ensure(valid, () => `${formatShape(sizes)} is no shape`);
  return sizes;
}

function reshaped(from: Shape, to: Shape): Shape {
  const count = D.product(from);
  const open = to.indexOf(-1);
  const given = open < 0 ? to : to.toSpliced(open, 1);
  const rest = D.product(given);
  const misfit = () => `${formatShape(from)} cannot be reshaped to ${formatShape(to)}`;
  const valid = given.every((size) => typeof size !== "number" || (size >= 0 && D.isKnown(size)));
  ensure(valid, misfit);
  const fixed = typeof count === "number" && typeof rest === "number";
  if (open >= 0) {
    ensure(!fixed || count === 0 || count % rest === 0, misfit);
    return to.with(open, count === 0 ? 0 : D.floorDiv(count, rest));
  }
  ensure(!fixed || count === rest, misfit);
  // One unknown size among fixed ones follows from the count.
  const unknown = to.indexOf(D.UNKNOWN);
  if (unknown < 0) return to;
  const others = withoutAxes(to, [unknown]);
  return isStatic(others) ? to.with(unknown, D.exactDiv(count, D.product(others)) ?? D.UNKNOWN) : to;
}

/** The axes of size 1 that `long` has beyond `short`, if that is all that differs. */
export function extraUnitAxes(long: Shape, short: Shape): number[] | undefined {
  const extra: number[] = [];
  for (const [axis, size] of long.entries()) {
    const next = short[axis - extra.length];
    if (next !== undefined && D.same(size, next)) continue;
    if (size !== 1) return undefined;
    extra.push(axis);
  }
  return long.length - extra.length === short.length ? extra : undefined;
}

const beforeReshape = (x: Value) => producedBy(x, "reshape", "squeeze", "unsqueeze")?.inputs[0];

/** A constant shape operand, with at most one -1, that takes `from` to `to`. */
export function constantTarget(from: Shape, to: Shape): readonly number[] | undefined {
  if (isStatic(to)) return to;
  const target = to.map((size) => (typeof size === "number" ? size : -1));
  const single = target.indexOf(-1) === target.lastIndexOf(-1) && !target.includes(0);
  return single && sameShape(reshaped(from, target), to) ? target : undefined;
}

function simplifyReshape(b: Builder, [x, shape]: readonly Value[], _: NoAttributes, result: Type): Value | undefined {
  if (sameShape(x.shape, result.shape)) return x;
  const earlier = beforeReshape(x);
  if (earlier && (!contents(shape).includes(-1) || D.same(D.product(earlier.shape), D.product(x.shape)))) {
    return b.reshape(earlier, shape);
  }
  const target = constantTarget(x.shape, result.shape);
  if (target) return sameShape(target, contents(shape)) ? undefined : b.reshape(x, target);
  if (shape.constant) return undefined;
  const removed = extraUnitAxes(x.shape, result.shape);
  if (removed) return b.squeeze(x, removed);
  const added = extraUnitAxes(result.shape, x.shape);
  return added ? b.unsqueeze(x, added) : withOpenSizeFilled(b, x, shape, result.shape);
}

/** [n, t, -1] → [n, t, 8], where the -1 stands for a fixed size. Runtimes cannot work that out beside a size of 0. */
function withOpenSizeFilled(b: Builder, x: Value, shape: Value, result: Shape): Value | undefined {
  const size = result[contents(shape).indexOf(-1)];
  const parts = producedBy(shape, "concat")?.inputs;
  if (typeof size !== "number" || !parts?.some(({ constant }) => constant?.numbers().includes(-1))) return undefined;
  const filled = parts.map((part) => (part.constant ? b.select(b.equal(part, -1), size, part) : part));
  return b.reshape(x, b.concat(filled, 0));
}

function unitAxes(
  map: Axes<Attributes["squeeze"]>,
  infer: (shape: Shape, axes: readonly number[]) => Shape,
): Definition<Attributes["squeeze"]> {
  return {
    operands: ["x"],
    axes: map,
    moves: true,
    infer: ([x], { axes }) => ({ dtype: sharedDType(x), shape: infer(x.shape, axes) }),
    evaluate: ([x], _, { shape }) => x.reshape(shape),
    simplify(b, [x], { axes }, { shape }) {
      if (axes.length === 0) return x;
      const earlier = beforeReshape(x);
      if (!earlier) return undefined;
      return sameShape(earlier.shape, shape) || constantTarget(earlier.shape, shape)
        ? b.reshape(earlier, shape)
        : undefined;
    },
    decompose(b, [x], { axes }) {
      const shape = infer(x.shape, axes);
      // The builder would take a computed shape for what it is, and give the op back.
      return constantTarget(x.shape, shape) && b.reshape(x, shape);
    },
  };
}

function random(draw: () => number): Definition<Attributes["random_uniform"]> {
  return {
    operands: ["shape"],
    axes: UNMAPPED,
    random: true,
    data: [],
    infer: ([shape], { dtype }) => ({ dtype, shape: sizesIn(shape) }),
    evaluate: (_, { dtype }, { shape }) => Tensor.generate(dtype, shape, draw),
  };
}

function rangeLength(start: Value, limit: Value, step: Value): D.Dim {
  const stride = step.constant?.numeric[0];
  ensure(stride !== 0, "a range has a step of 0");
  if (stride === undefined) return D.UNKNOWN;
  if (start.constant && limit.constant) {
    const steps = (limit.constant.numeric[0] - start.constant.numeric[0]) / stride;
    const length = Math.max(Math.ceil(start.dtype === "float32" ? Math.fround(steps) : steps), 0);
    ensure(D.isKnown(length), "a range has no end");
    return length;
  }
  if (start.dtype !== "int32" && start.dtype !== "int64") return D.UNKNOWN;
  const distance = D.mul(D.sub(contents(limit)[0], contents(start)[0]), Math.sign(stride));
  return D.max(D.ceilDiv(distance, Math.abs(stride)), 0);
}

export const reshapingOps: Family<keyof Attributes> = {
  /** The operand's shape, as int64. */
  shape: {
    operands: ["x"],
    axes: UNMAPPED,
    infer([x]) {
      sharedDType(x);
      return { dtype: "int64", shape: [x.rank], symbolic: x.shape };
    },
    evaluate: ([x]) => Tensor.of("int64", [x.shape.length], x.shape),
  },
  /** One size may be -1; 0 means 0. */
  reshape: {
    operands: ["x", "shape"],
    axes: reshapeAxes(reshaped),
    moves: true,
    data: ["x"],
    infer([x, shape]) {
      ensureSizes(1, shape);
      return { dtype: sharedDType(x), shape: reshaped(x.shape, contents(shape)) };
    },
    evaluate: ([x], _, { shape }) => x.reshape(shape),
    simplify: (b, inputs, attrs, result) =>
      simplifyReshape(b, inputs, attrs, result) ?? reshapeStored(b, inputs[0], result.shape),
  },
  squeeze: unitAxes(squeezeAxes, (shape, axes) => {
    ensureAxes(axes, shape.length);
    const possible = axes.every((axis) => D.unify(shape[axis], 1) !== undefined);
    ensure(possible, () => `axes [${axes}] of ${formatShape(shape)} are not of size 1`);
    return withoutAxes(shape, axes);
  }),
  unsqueeze: unitAxes(unsqueezeAxes, (shape, axes) => {
    ensureAxes(axes, shape.length + axes.length);
    let next = 0;
    return indices(shape.length + axes.length).map((axis) => (axes.includes(axis) ? 1 : shape[next++]));
  }),
  transpose: {
    operands: ["x"],
    axes: transposeAxes,
    moves: true,
    infer([x], { perm }) {
      ensure(perm.length === x.rank, () => `[${perm}] is no order for ${x.rank} axes`);
      ensureAxes(perm, x.rank);
      return { dtype: sharedDType(x), shape: permute(x.shape, perm) };
    },
    evaluate: ([x], { perm }, { shape }) => strided(x, shape, permute(stridesOf(x.shape), perm)),
    simplify(b, [x], { perm }) {
      if (isIdentity(perm)) return x;
      const earlier = producedBy(x, "transpose");
      if (earlier) return b.transpose(earlier.inputs[0], permute(earlier.attrs.perm, perm));
      return transposeStored(b, x, perm);
    },
  },
  /** `x` and `shape` are broadcast against each other. */
  broadcast: {
    operands: ["x", "shape"],
    axes: broadcastAxes,
    moves: true,
    data: ["x"],
    infer: ([x, shape]) => ({ dtype: sharedDType(x), shape: broadcastShapes(x.shape, sizesIn(shape)) }),
    evaluate: ([x], _, { shape }) => broadcastTensor(x, shape),
    simplify(b, [x, shape], _, result) {
      const added = result.shape.length - x.rank;
      if (sameShape([...repeated(1, added), ...x.shape], result.shape)) return b.unsqueeze(x, indices(added));
      if (!result.shape.every(D.isKnown)) return undefined;
      const fill = x.rank > 0 ? splatOf(x) : undefined;
      if (fill !== undefined) return b.full(result.shape, fill, x.dtype);
      return isStatic(result.shape) && !sameShape(contents(shape), result.shape)
        ? b.broadcast(x, result.shape)
        : undefined;
    },
    decompose(b, [x, shape]) {
      const rank = Math.max(x.rank, contents(shape).length);
      const aligned = b.unsqueeze(x, indices(rank - x.rank));
      const sizes = b.concat([b.dims(repeated(1, rank - contents(shape).length)), shape], 0);
      const known = contents(sizes).map((size, axis) => {
        const own = aligned.shape[axis];
        if (own === 1) return size;
        const spansAlready = typeof own === "number" || size === 1 || D.same(own, size);
        return spansAlready ? 1 : D.UNKNOWN;
      });
      return b.tile(aligned, known.every(D.isKnown) ? known : b.select(b.equal(b.shape(aligned), 1), sizes, 1));
    },
  },
  tile: {
    operands: ["x", "repeats"],
    axes: tileAxes,
    moves: true,
    data: ["x"],
    infer([x, repeats]) {
      const counts = sizesIn(repeats);
      ensure(counts.length === x.rank, () => `${counts.length} repeats do not suit rank ${x.rank}`);
      return { dtype: sharedDType(x), shape: x.shape.map((size, axis) => D.mul(size, counts[axis])) };
    },
    evaluate([x, repeats], _, { shape }) {
      const counts = repeats.numeric;
      const strides = stridesOf(x.shape);
      const view = x.shape.flatMap((size, axis) => [counts[axis], size]);
      const steps = strides.flatMap((stride) => [0, stride]);
      return strided(x, view, steps).reshape(shape);
    },
    simplify: (_, [x, repeats]) => (contents(repeats).every((count) => count === 1) ? x : undefined),
    decompose: (b, [x, repeats]) =>
      contents(repeats).reduce((tiled: Value, count, axis) => {
        if (count === 1) return tiled;
        const size = b.size(x, axis);
        return b.gather(tiled, b.op("rem", [b.range(b.mul(size, b.gather(repeats, axis))), b.max(size, 1)]), axis);
      }, x),
  },
  /** From scalars. */
  range: {
    operands: ["start", "limit", "step"],
    axes: UNMAPPED,
    infer([start, limit, step]) {
      const dtype = sharedDType(start, limit, step);
      ensure(isNumeric(dtype) && start.rank + limit.rank + step.rank === 0, "a range takes three numbers");
      return { dtype, shape: [rangeLength(start, limit, step)] };
    },
    evaluate([start, , step], _, { dtype, shape }) {
      const first = start.data[0];
      const stride = step.data[0];
      return Tensor.generate(dtype, shape, (i) =>
        typeof first === "bigint" ? first + BigInt(i) * BigInt(stride) : Number(first) + i * Number(stride),
      );
    },
  },
  random_uniform: random(Math.random),
  random_normal: {
    ...random(() => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random())),
    /** The Box-Muller transform. */
    decompose(b, inputs, attrs) {
      const draw = () => b.op("random_uniform", inputs, attrs);
      return b.mul(b.sqrt(b.mul(b.log(b.sub(1, draw())), -2)), b.op("cos", [b.mul(draw(), 2 * Math.PI)]));
    },
  },
};
