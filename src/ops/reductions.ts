/** Ops that combine or rank the elements along axes. */

import * as D from "../graph/dim.js";
import { type DType, extremes, isFloat, isInteger, isWide } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import { contents, type Value } from "../graph/graph.js";
import { indices, invert, movingAxis, permute, stridesOf, withoutAxes } from "../graph/shape.js";
import { countOf, type Element, Tensor } from "../graph/tensor.js";
import type { Axes } from "./axes/map.js";
import { alongAxis, droppingAxes, keepingAxes, restating, sortedPlacesIn } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import {
  type Definition,
  ensureAxes,
  ensureSizes,
  type Family,
  floatDType,
  isNumeric,
  sharedDType,
} from "./definition.js";
import { around, strided } from "./strided.js";

export type ReduceKind = "sum" | "mean" | "prod" | "max" | "min" | "any" | "all";

export interface ReduceAttributes {
  /** No axes means that nothing is reduced. */
  readonly axes: readonly number[];
  readonly keepDims: boolean;
}

export interface Along {
  readonly axis: number;
}

interface Attributes extends Record<`reduce_${ReduceKind}`, ReduceAttributes> {
  /** The first position of the extreme, as int64, without the axis. */
  arg_max: Along;
  arg_min: Along;
  cum_sum: Along & { readonly exclusive: boolean; readonly reverse: boolean };
  /** top_k(x, k) gives the values, sorted, and their int64 positions. Of equal values the earlier comes first. */
  top_k: Along & { readonly largest: boolean };
  softmax: Along;
  log_softmax: Along;
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

/** JavaScript's operators serve bigints as they do numbers, so lanes are typed as numbers whichever they hold. */
type Lane = number[];
const like = (dtype: DType, value: number | bigint) => (isWide(dtype) ? BigInt(value) : Number(value)) as number;

/** Maps each lane along `axis` to one of `length` elements. */
function mapLanes(x: Tensor, axis: number, dtype: DType, length: number, f: (lane: Lane) => Element[]): Tensor {
  const [outer, size, inner] = around(x.shape, axis);
  const { data } = x;
  const lanes = indices(outer * inner).map((lane) => {
    const start = Math.floor(lane / inner) * size * inner + (lane % inner);
    return f(indices(size).map((k) => data[start + k * inner] as number));
  });
  return Tensor.generate(dtype, x.shape.with(axis, length), (i) => {
    const lane = Math.floor(i / (length * inner)) * inner + (i % inner);
    return lanes[lane][Math.floor(i / inner) % length];
  });
}

const SYMBOLIC_FOLDS: Partial<Record<ReduceKind, typeof D.sum>> = { sum: D.sum, prod: D.product };

const reduceAxes: Axes<ReduceAttributes> = (call) => {
  const { axes, keepDims } = call.attrs;
  return {
    ...(keepDims ? keepingAxes : droppingAxes)(call.inputs[0], "reduced", axes),
    rearranging: restating(call, (order) => ({ axes: sortedPlacesIn(order, axes) })),
  };
};

function reduction(
  kind: ReduceKind,
  fold: (lane: Lane, dtype: DType) => Element,
  rest: Partial<Definition<ReduceAttributes>> = {},
): Definition<ReduceAttributes> {
  return {
    operands: ["x"],
    axes: reduceAxes,
    infer([x], { axes, keepDims }) {
      const logical = kind === "any" || kind === "all";
      ensure(logical ? sharedDType(x) === "bool" : isNumeric(sharedDType(x)), () => `the operand cannot be ${x.dtype}`);
      ensureAxes(axes, x.rank);
      const shape = keepDims
        ? x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size))
        : withoutAxes(x.shape, axes);
      const combine = SYMBOLIC_FOLDS[kind];
      const symbolic = combine && x.symbolic && axes.length === x.rank ? [combine(x.symbolic)] : undefined;
      return { dtype: x.dtype, shape, symbolic };
    },
    evaluate([x], { axes }, { dtype, shape }) {
      const perm = [...withoutAxes(indices(x.shape.length), axes), ...axes];
      const moved = strided(x, permute(x.shape, perm), permute(stridesOf(x.shape), perm));
      const lanes = moved.reshape([countOf(shape), countOf(permute(x.shape, axes))]);
      return mapLanes(lanes, 1, dtype, 1, (lane) => [fold(lane, dtype)]).reshape(shape);
    },
    simplify(b, [x], { axes, keepDims }) {
      if (!axes.every((axis) => x.shape[axis] === 1)) return undefined;
      return keepDims ? x : b.squeeze(x, axes);
    },
    ...rest,
  };
}

const total = (lane: Lane, dtype: DType) => lane.reduce((sum, x) => sum + x, like(dtype, 0));

/** Turns the order of the values round. For integers, -1 - x cannot overflow as -x can. */
const flipOrder = (b: Builder, x: Value) => (isFloat(x.dtype) ? b.neg(x) : b.op("bit_not", [x]));

function extremePosition(better: (x: number, y: number) => boolean): Definition<Along> {
  return {
    operands: ["x"],
    axes: (call) => ({
      ...droppingAxes(call.inputs[0], "reduced", [call.attrs.axis]),
      rearranging: restating(call, (order) => ({ axis: order.indexOf(call.attrs.axis) })),
    }),
    picks: true,
    infer([x], { axis }) {
      ensureAxes([axis], x.rank);
      ensure(isNumeric(sharedDType(x)) && x.shape[axis] !== 0, "there are no numbers to compare");
      return { dtype: "int64", shape: withoutAxes(x.shape, [axis]) };
    },
    evaluate: ([x], { axis }, { shape }) =>
      mapLanes(x, axis, "int64", 1, (lane) => [
        lane.reduce((best, v, i) => (better(v, lane[best]) ? i : best), 0),
      ]).reshape(shape),
  };
}

/** Applies an op that works on the last axis to another one. */
function onLastAxis(b: Builder, x: Value, axis: number, apply: (moved: Value) => readonly Value[]): Value[] {
  const perm = movingAxis(x.rank, axis, x.rank - 1);
  return apply(b.transpose(x, perm)).map((result) => b.transpose(result, invert(perm)));
}

/** Doubles the span that each element has summed until it covers the axis, so no product with a triangle is needed. */
function cumSumByShifts(b: Builder, x: Value, axis: number): Value {
  const size = x.shape[axis];
  if (typeof size === "number") {
    let sums = x;
    for (let span = 1; span < size; span *= 2) sums = b.add(sums, shifted(b, sums, axis, span));
    return sums;
  }
  const length = b.size(x, axis);
  const { carried } = b.while(b.less(1, length), [x, b.scalar(1)], ([sums, span]) => {
    const next = b.add(span, span);
    return { condition: b.less(next, length), carried: [b.add(sums, shifted(b, sums, axis, span)), next] };
  });
  return carried[0];
}

/** Moves the elements `distance` places on, with zeros behind them. */
function shifted(b: Builder, x: Value, axis: number, distance: number | Value): Value {
  const none = x.shape.map((): number | Value => 0);
  return b.reshape(b.slice(b.pad(x, none.with(axis, distance), none), axis, 0, x.shape[axis]), x.shape);
}

function normalizer(op: "softmax" | "log_softmax"): Definition<Along> {
  return {
    operands: ["x"],
    axes: alongAxis("mixed"),
    infer([x], { axis }) {
      ensureAxes([axis], x.rank);
      return { dtype: floatDType(x), shape: x.shape };
    },
    decompose(b, [x], { axis }) {
      const centred = b.sub(x, b.reduce("max", x, [axis], true));
      const sum = b.sum(b.exp(centred), [axis], true);
      return op === "softmax" ? b.div(b.exp(centred), sum) : b.sub(centred, b.log(sum));
    },
  };
}

export const reductionOps: Family<keyof Attributes> = {
  reduce_sum: reduction("sum", total),
  /** Integers truncate. */
  reduce_mean: reduction(
    "mean",
    (lane, dtype) => total(lane, dtype) / like(dtype, isFloat(dtype) ? lane.length : lane.length || 1),
    {
      decompose: (b, [x], { axes, keepDims }) =>
        b.div(b.sum(x, axes, keepDims), b.cast(b.count(permute(x.shape, axes)), x.dtype)),
    },
  ),
  reduce_prod: reduction("prod", (lane, dtype) =>
    lane.reduce(
      (product, x) => (isInteger(dtype) && !isWide(dtype) ? Math.imul(product, x) : product * x),
      like(dtype, 1),
    ),
  ),
  reduce_max: reduction(
    "max",
    (lane, dtype) =>
      lane.reduce((best, x) => (x > best || Number.isNaN(x) ? x : best), like(dtype, extremes(dtype)[0])),
    { picks: true },
  ),
  reduce_min: reduction(
    "min",
    (lane, dtype) =>
      lane.reduce((best, x) => (x < best || Number.isNaN(x) ? x : best), like(dtype, extremes(dtype)[1])),
    {
      picks: true,
      decompose: (b, [x], { axes, keepDims }) => flipOrder(b, b.reduce("max", flipOrder(b, x), axes, keepDims)),
    },
  ),
  reduce_any: reduction("any", (lane) => Number(lane.includes(1)), {
    decompose: (b, [x], { axes, keepDims }) => b.greater(b.sum(b.cast(x, "float32"), axes, keepDims), 0),
  }),
  reduce_all: reduction("all", (lane) => Number(!lane.includes(0)), {
    decompose: (b, [x], { axes, keepDims }) => b.not(b.reduce("any", b.not(x), axes, keepDims)),
  }),
  arg_max: {
    ...extremePosition((x, y) => x > y),
    decompose(b, [x], { axis }) {
      const positions = b.unsqueeze(b.range(x.shape[axis]), withoutAxes(indices(x.rank), [axis]));
      const isBest = b.not(b.less(x, b.reduce("max", x, [axis], true)));
      return b.reduce("min", b.select(isBest, positions, b.size(x, axis)), [axis]);
    },
  },
  arg_min: {
    ...extremePosition((x, y) => x < y),
    decompose: (b, [x], attrs) => b.op("arg_max", [flipOrder(b, x)], attrs),
  },
  cum_sum: {
    operands: ["x"],
    axes: alongAxis("scanned"),
    infer([x], { axis }) {
      ensureAxes([axis], x.rank);
      ensure(isNumeric(sharedDType(x)), () => `the operand cannot be ${x.dtype}`);
      return { dtype: x.dtype, shape: x.shape };
    },
    evaluate: ([x], { axis, exclusive, reverse }) =>
      mapLanes(x, axis, x.dtype, x.shape[axis], (lane) => {
        let sum = like(x.dtype, 0);
        const sums = (reverse ? lane.reverse() : lane).map((element) => {
          const before = sum;
          sum += element;
          return exclusive ? before : sum;
        });
        return reverse ? sums.reverse() : sums;
      }),
    simplify: (_, [x], { axis, exclusive }) => (x.shape[axis] === 1 && !exclusive ? x : undefined),
    decompose(b, [x], { axis, exclusive, reverse }) {
      const turned = reverse ? [axis] : [];
      const forward = b.reverse(x, turned);
      return b.reverse(cumSumByShifts(b, exclusive ? shifted(b, forward, axis, 1) : forward, axis), turned);
    },
  },
  top_k: {
    operands: ["x", "k"],
    axes: ({ inputs: [x], attrs }) => keepingAxes(x, "mixed", [attrs.axis]),
    picks: true,
    data: ["x"],
    infer([x, k], { axis }) {
      ensureAxes([axis], x.rank);
      ensureSizes(0, k);
      const [count] = contents(k);
      const fits = !D.atMost(count, -1) && !D.atMost(D.add(x.shape[axis], 1), count);
      ensure(fits && isNumeric(sharedDType(x)), () => `the top ${count} of ${x.shape[axis]} are asked for`);
      const shape = x.shape.with(axis, count);
      return [
        { dtype: x.dtype, shape },
        { dtype: "int64", shape },
      ];
    },
    evaluate([x], { axis, largest }, { shape }) {
      const sign = largest ? -1 : 1;
      const order = (lane: Lane) =>
        indices(lane.length).sort((i, j) => sign * (Number(lane[i] > lane[j]) - Number(lane[i] < lane[j])));
      const values = mapLanes(x, axis, x.dtype, shape[axis], (lane) => permute(lane, order(lane)));
      return [values, mapLanes(x, axis, "int64", shape[axis], order)];
    },
    decompose(b, [x, k], { axis, largest }) {
      const last = x.rank - 1;
      if (axis !== last) return onLastAxis(b, x, axis, (moved) => b.ops("top_k", [moved, k], { axis: last, largest }));
      if (largest) return undefined;
      const [values, positions] = b.ops("top_k", [flipOrder(b, x), k], { axis, largest: true });
      return [flipOrder(b, values), positions];
    },
  },
  softmax: normalizer("softmax"),
  log_softmax: normalizer("log_softmax"),
};
