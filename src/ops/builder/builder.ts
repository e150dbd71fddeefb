import * as D from "../../graph/dim.js";
import { type DType, isFloat } from "../../graph/dtype.js";
import { ensure } from "../../graph/errors.js";
import { type NoAttributes, type OpAttributes, type OpName, Value } from "../../graph/graph.js";
import { fixedSize, repeated, resolveAxes, resolveAxis } from "../../graph/shape.js";
import { type Element, Tensor } from "../../graph/tensor.js";
import type { ReduceKind } from "../reductions.js";
import { END, type PadMode } from "../slicing.js";
import { type Size, SizeBuilder, type Sizes } from "./sizes.js";

export type { Size, Sizes };

/** The ops that have no attributes. */
export type PlainOp = { [K in OpName]: OpAttributes[K] extends NoAttributes ? K : never }[OpName];

/** A value, or a literal that takes the dtype of the other operand. */
export type Operand = Value | number | bigint | boolean;

/**
 * Builds a graph so that the code reads like the maths: `c = b.add(b.mul(f, c), b.mul(i, g))`.
 * These methods take axes that count from the end, literals and symbolic sizes; `op` and `ops` add any op exactly.
 */
export class Builder extends SizeBuilder {
  protected get builder(): Builder {
    return this;
  }

  scalar(value: Element | boolean, dtype: DType = "int64"): Value {
    if (typeof value !== "number" || Object.is(value, -0)) return this.constant(Tensor.scalar(dtype, value));
    return this.remember(`${dtype} ${value}`, () => this.constant(Tensor.scalar(dtype, value)));
  }

  vector(values: readonly (Element | boolean)[], dtype: DType = "int64"): Value {
    return this.constant(Tensor.of(dtype, [values.length], values));
  }

  full(shape: Sizes, fill: Operand, dtype: DType = "float32"): Value {
    return this.broadcast(fill instanceof Value ? fill : this.scalar(fill, dtype), shape);
  }

  zeros(shape: Sizes, dtype: DType): Value {
    return this.full(shape, this.#zero(dtype));
  }

  /** `range(n)`, or `range(start, limit, step)`, in int64. */
  range(first: Size, limit?: Size, step: Size = 1): Value {
    const bounds = limit === undefined ? [0, first, step] : [first, limit, step];
    return this.op(
      "range",
      bounds.map((bound) => this.dim(bound)),
    );
  }

  readonly add = this.#binary("add");
  readonly sub = this.#binary("sub");
  readonly mul = this.#binary("mul");
  readonly div = this.#binary("div");
  readonly mod = this.#binary("mod");
  readonly pow = this.#binary("pow");
  readonly max = this.#binary("max");
  readonly min = this.#binary("min");
  readonly equal = this.#binary("equal");
  readonly notEqual = this.#binary("not_equal");
  readonly less = this.#binary("less");
  readonly lessEqual = this.#binary("less_equal");
  readonly greater = (x: Operand, y: Operand): Value => this.less(y, x);
  readonly greaterEqual = (x: Operand, y: Operand): Value => this.lessEqual(y, x);
  readonly and = this.#binary("and");
  readonly or = this.#binary("or");
  readonly not = this.#unary("not");
  readonly neg = this.#unary("neg");
  readonly abs = this.#unary("abs");
  readonly floor = this.#unary("floor");
  readonly sqrt = this.#unary("sqrt");
  readonly exp = this.#unary("exp");
  readonly log = this.#unary("log");
  readonly tanh = this.#unary("tanh");
  readonly sigmoid = this.#unary("sigmoid");
  readonly relu = this.#unary("relu");

  /** For floats, the floor of the quotient as `div` rounds it. */
  floorDiv(x: Operand, y: Operand): Value {
    const operands = this.#pair(x, y);
    return isFloat(operands[0].dtype) ? this.floor(this.op("div", operands)) : this.op("floor_div", operands);
  }

  clip(x: Value, min: number, max: number): Value {
    return this.op("clip", [x], { min, max });
  }

  select(condition: Value, x: Operand, y: Operand): Value {
    return this.op("select", [condition, ...this.#pair(x, y)]);
  }

  cast(x: Value, to: DType): Value {
    return x.dtype === to && !x.list ? x : this.op("cast", [x], { to });
  }

  reshape(x: Value, shape: Sizes): Value {
    // Loop conditions and counts come here as scalars, and need no node even in a verbatim graph.
    if (x.rank === 0 && !x.list && !(shape instanceof Value) && shape.length === 0) return x;
    return this.#hasShape(x, shape) ? this.own(x) : this.op("reshape", [x, this.dims(shape)]);
  }

  /** Tells that a reshape would be dropped, before any node is built for its sizes. */
  #hasShape(x: Value, sizes: Sizes): boolean {
    if (this.verbatim || x.list || sizes instanceof Value || sizes.length !== x.rank) return false;
    return sizes.every((size, axis) => {
      const known = size instanceof Value ? size.symbolic?.[0] : size;
      return known !== undefined && D.same(known, x.shape[axis]);
    });
  }

  squeeze(x: Value, axes: readonly number[]): Value {
    return this.op("squeeze", [x], { axes: resolveAxes(axes, x.rank) });
  }

  unsqueeze(x: Value, axes: readonly number[]): Value {
    return this.op("unsqueeze", [x], { axes: resolveAxes(axes, x.rank + axes.length) });
  }

  transpose(x: Value, perm: readonly number[]): Value {
    return this.op("transpose", [x], { perm });
  }

  broadcast(x: Value, shape: Sizes): Value {
    return this.op("broadcast", [x, this.dims(shape)]);
  }

  tile(x: Value, repeats: Sizes): Value {
    return this.op("tile", [x, this.dims(repeats)]);
  }

  concat(parts: readonly Value[], axis: number): Value {
    ensure(parts.length > 0, "there is nothing to concatenate");
    return this.op("concat", parts, { axis: resolveAxis(axis, parts[0].rank) });
  }

  /** Joins along a new axis. */
  stack(parts: readonly Value[], axis: number): Value {
    return this.concat(
      parts.map((part) => this.unsqueeze(part, [axis])),
      axis,
    );
  }

  /** Splits into parts of these sizes, or into this many equal parts of an axis of fixed size. */
  split(x: Value, axis: number, parts: number | readonly number[]): readonly Value[] {
    const along = resolveAxis(axis, x.rank);
    if (typeof parts !== "number") return this.ops("split", [x], { axis: along, sizes: parts });
    const size = fixedSize(x.shape[along], "the size of the axis to split");
    ensure(parts > 0 && size % parts === 0, () => `${size} does not split into ${parts} equal parts`);
    return this.split(x, along, repeated(size / parts, parts));
  }

  /** x[start:end:step] along one axis, as in Python, with a positive step. */
  slice(x: Value, axis: number, start: Size, end: Size = END, step = 1): Value {
    return this.op("slice", [x, this.dims([start]), this.dims([end])], {
      axes: [resolveAxis(axis, x.rank)],
      steps: [step],
    });
  }

  reverse(x: Value, axes: readonly number[]): Value {
    return this.op("reverse", [x], { axes: resolveAxes(axes, x.rank) });
  }

  /** Pads every axis. `fill` counts only in the constant mode, and is zero if absent. */
  pad(x: Value, before: readonly Size[], after: readonly Size[], fill?: Operand, mode: PadMode = "constant"): Value {
    const value = fill === undefined ? this.#zero(x.dtype) : this.#pair(x, fill)[1];
    return this.op("pad", [x, this.dims([...before, ...after]), value], { mode });
  }

  /** A literal index drops the axis, and may count from the end. Computed ones may not: see the op's `negative`. */
  gather(x: Value, indices: Value | number, axis = 0): Value {
    const literal = typeof indices === "number";
    const attrs = { axis: resolveAxis(axis, x.rank), negative: literal && indices < 0 };
    return this.op("gather", [x, literal ? this.scalar(indices) : indices], attrs);
  }

  reduce(kind: ReduceKind, x: Value, axes: readonly number[], keepDims = false): Value {
    return this.op(`reduce_${kind}`, [x], { axes: resolveAxes(axes, x.rank), keepDims });
  }

  sum(x: Value, axes: readonly number[], keepDims = false): Value {
    return this.reduce("sum", x, axes, keepDims);
  }

  mean(x: Value, axes: readonly number[], keepDims = false): Value {
    return this.reduce("mean", x, axes, keepDims);
  }

  /** As NumPy's: a vector on either side counts as a matrix, and loses that axis again. */
  matmul(x: Value, y: Value): Value {
    if (y.rank === 1) return this.squeeze(this.matmul(x, this.unsqueeze(y, [1])), [-1]);
    if (x.rank === 1) return this.squeeze(this.matmul(this.unsqueeze(x, [0]), y), [-2]);
    return this.op("matmul", [x, y], { transposeA: false, transposeB: false });
  }

  #zero(dtype: DType): Value {
    return this.scalar(dtype === "string" ? "" : 0, dtype);
  }

  /** Two literals are int64. */
  #pair(x: Operand, y: Operand): Value[] {
    const dtype = [x, y].find((operand) => operand instanceof Value)?.dtype ?? "int64";
    return [x, y].map((operand) =>
      typeof operand === "object" || operand === undefined ? operand : this.scalar(operand, dtype),
    );
  }

  #unary(op: PlainOp): (x: Value) => Value {
    return (x) => this.op(op, [x]);
  }

  #binary(op: PlainOp): (x: Operand, y: Operand) => Value {
    return (x, y) => this.op(op, this.#pair(x, y));
  }
}
