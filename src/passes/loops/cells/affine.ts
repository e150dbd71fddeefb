/** Sees a gate's input as Σ termᵢ·matrixᵢ + bias, however the source spread it over products, sums, splits and concats. */
import { contents, producedBy, type Value } from "../../../graph/graph.js";
import { isStatic, sameShape } from "../../../graph/shape.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { clampBound } from "../../../ops/slicing.js";
import { op } from "../../match/ops.js";
import { type Constant, constant, either, isConstant, matches, value } from "../../match/pattern.js";
import { isModestBias } from "../../rounding.js";

/** A value of [batch, width] in a sum. One without a matrix is added as it is. */
export interface Term {
  readonly term: Value;
  readonly matrix?: Value;
}

export interface Affine {
  readonly terms: readonly Term[];
  readonly bias: Value;
}

/** More sums than any cell has in one gate. */
const MAX_DEPTH = 12;

export const widthOf = (value: Value): number | undefined =>
  value.rank === 2 && typeof value.shape[1] === "number" ? value.shape[1] : undefined;

/** A run of the columns of a matrix. */
export interface Columns {
  readonly of: Value;
  readonly start: number;
}

const splitOff = op("split", [value("of")], ({ attrs }) => attrs.axis === 1)
  .call("split")
  .as("part")
  .with(({ split, part }) => {
    const before = split.attrs.sizes.slice(0, part.producer?.outputs.indexOf(part));
    return { start: before.reduce((sum, size) => sum + size, 0) };
  });

const slicedOff = op(
  "slice",
  [value("of"), value("starts")],
  ({ attrs }) => sameShape(attrs.axes, [1]) && attrs.steps[0] === 1,
).with(({ of, starts }) => {
  const start = clampBound(contents(starts)[0], of.shape[1]);
  return typeof start === "number" ? { start } : undefined;
});

const cutOff = either(splitOff, slicedOff);

/** Where a value comes from, if it is cut from a wider matrix. */
export const cutFrom = (part: Value): Columns | undefined => matches(cutOff, part)[0];

const byWeights = op("matmul", [value("x"), constant("weights")], ({ attrs }) => !attrs.transposeA).call("product");

/** The sum is regrouped, which is safe where each constant in it is a modest bias. */
export function affineOf(b: Builder, gate: Columns, width: number): Affine | undefined {
  const terms: Term[] = [];
  let bias = b.zeros([width], gate.of.dtype);
  const columns = (x: Value, start: number) => b.slice(x, -1, start, start + width);

  function addBias(addend: Constant, start: number): boolean {
    const differsByRow = addend.rank === 2 && addend.shape[0] !== 1;
    if (differsByRow || !isModestBias(addend.constant.numeric)) return false;
    const row = b.reshape(addend, [-1]);
    bias = b.add(bias, addend.constant.size === 1 ? row : columns(row, start));
    return true;
  }

  /** A product of a concatenation is a term for each part. */
  function addProduct(x: Value, matrix: Value): boolean {
    const joined = producedBy(x, "concat");
    const parts = joined?.attrs.axis === 1 ? joined.inputs : [x];
    const sizes = parts.map((part) => part.shape[1]);
    if (!isStatic(sizes)) return false;
    terms.push(...b.split(matrix, 0, sizes).map((rows, i) => ({ term: parts[i], matrix: rows })));
    return true;
  }

  /** Adds `width` columns of a value, from `start` on. */
  function collect(addend: Value, start: number, depth: number): boolean {
    if (isConstant(addend)) return addBias(addend, start);
    if (widthOf(addend) === undefined || depth > MAX_DEPTH) return false;
    const sum = producedBy(addend, "add");
    if (sum)
      return sum.inputs.every((x) => (x.constant || widthOf(x) === widthOf(addend)) && collect(x, start, depth + 1));
    const cut = cutFrom(addend);
    if (cut) return collect(cut.of, start + cut.start, depth + 1);
    const [weighted] = matches(byWeights, addend);
    if (weighted) {
      const { x, weights, product } = weighted;
      return addProduct(x, columns(product.attrs.transposeB ? b.transpose(weights, [1, 0]) : weights, start));
    }
    terms.push({ term: addend });
    return start === 0 && widthOf(addend) === width;
  }

  return collect(gate.of, gate.start, 0) ? { terms, bias } : undefined;
}
