/** Matrix products. */

import * as D from "../graph/dim.js";
import { isInteger, isWide } from "../graph/dtype.js";
import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { broadcastShapes, formatShape, indices, movingAxis, unifyShapes } from "../graph/shape.js";
import { allocate, countOf, type Elements, Tensor } from "../graph/tensor.js";
import type { Type } from "../graph/type.js";
import type { AxisMap } from "./axes/map.js";
import { lastStrands, rolesWith } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { type Family, isNumeric, sharedDType } from "./definition.js";
import { broadcastTensor, copyRun } from "./strided.js";

interface Attributes {
  /** matmul(x, y) of rank 2 or more, with the leading axes broadcast. The flags swap an operand's last two axes. */
  matmul: { readonly transposeA: boolean; readonly transposeB: boolean };
  /** linear(x[…, K], w[K, N], bias[N]) = x·w + bias; `w` is [N, K] with `transposeB`. Passes form it for targets that have it. */
  linear: { readonly transposeB: boolean };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

const lastTwo = <T>(shape: readonly T[], swapped: boolean) => (swapped ? shape.slice(-2).reverse() : shape.slice(-2));

export const transposeMatrices = (b: Builder, x: Value): Value =>
  b.transpose(x, movingAxis(x.rank, x.rank - 1, x.rank - 2));

function inferProduct([x, y]: readonly Type[], { transposeA, transposeB }: Attributes["matmul"]): Type {
  const misfit = () => `${formatShape(x.shape)} and ${formatShape(y.shape)} cannot be multiplied as matrices`;
  ensure(isNumeric(sharedDType(x, y)) && x.shape.length >= 2 && y.shape.length >= 2, misfit);
  const [rows, inner] = lastTwo(x.shape, transposeA);
  const [depth, columns] = lastTwo(y.shape, transposeB);
  ensure(D.unify(inner, depth) !== undefined, misfit);
  return { dtype: x.dtype, shape: [...broadcastShapes(x.shape.slice(0, -2), y.shape.slice(0, -2)), rows, columns] };
}

/** The strands are the batch axes, the rows, the columns and the depth that is summed over. */
function productAxes([x, y]: readonly Value[], { transposeA, transposeB }: Attributes["matmul"]): AxisMap {
  const rows = Math.max(x.rank, y.rank) - 2;
  const columns = rows + 1;
  const depth = rows + 2;
  const batchOf = ({ rank }: Value) => lastStrands(rows, rank - 2);
  return {
    roles: rolesWith(depth + 1, "reduced", [depth]),
    operands: [
      [...batchOf(x), ...lastTwo([rows, depth], transposeA)],
      [...batchOf(y), ...lastTwo([depth, columns], transposeB)],
    ],
    results: [indices(depth)],
  };
}

function linearAxes(inputs: readonly Value[], { transposeB }: Attributes["linear"]): AxisMap {
  const product = productAxes(inputs, { transposeA: false, transposeB });
  return { ...product, operands: [...product.operands, product.results[0].slice(-1)] };
}

/** One row of a float product, four columns at a time; the last four may overlap. It sees one array type, and so is fast. */
function floatRow(
  sums: Float64Array,
  x: Float32Array,
  xStart: number,
  xStep: number,
  y: Float32Array,
  yStart: number,
  yStep: number,
  yColumn: number,
  depth: number,
): void {
  for (let next = 0; next < sums.length; next += 4) {
    const j = Math.min(next, sums.length - 4);
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let k = 0, at = yStart + j * yColumn; k < depth; k++, at += yStep) {
      const factor = x[xStart + k * xStep];
      a += factor * y[at];
      b += factor * y[at + yColumn];
      c += factor * y[at + 2 * yColumn];
      d += factor * y[at + 3 * yColumn];
    }
    sums[j] = a;
    sums[j + 1] = b;
    sums[j + 2] = c;
    sums[j + 3] = d;
  }
}

export const productOps: Family<keyof Attributes> = {
  matmul: {
    operands: ["x", "y"],
    weights: ["x", "y"],
    axes: ({ inputs, attrs }) => productAxes(inputs, attrs),
    infer: inferProduct,
    cost: ([x], { transposeA }, { shape }) => D.mul(D.product(shape), lastTwo(x.shape, transposeA)[1]),
    evaluate(inputs, { transposeA, transposeB }, { dtype, shape }) {
      const batch = shape.slice(0, -2);
      // The operators serve bigints as they do numbers.
      const [x, y] = inputs.map((m) => broadcastTensor(m, [...batch, ...m.shape.slice(-2)]).data as Elements<number>);
      const [rows, depth] = lastTwo(inputs[0].shape, transposeA);
      const columns = shape[shape.length - 1];
      const [xRow, xStep] = transposeA ? [1, rows] : [depth, 1];
      const [yColumn, yStep] = transposeB ? [depth, 1] : [1, columns];
      const product = allocate(dtype, countOf(shape));
      const sums = allocate(isWide(dtype) ? dtype : "float64", columns) as Elements<number>;
      const zero = (isWide(dtype) ? 0n : 0) as number;
      // A product of two 32-bit integers has more bits than a number holds.
      const times = isInteger(dtype) && !isWide(dtype) ? Math.imul : (p: number, q: number) => p * q;
      for (let row = 0; row * columns < product.length; row++) {
        const matrix = Math.floor(row / rows);
        const xStart = matrix * rows * depth + (row % rows) * xRow;
        const yStart = matrix * depth * columns;
        if (x instanceof Float32Array && y instanceof Float32Array && sums instanceof Float64Array && columns >= 4) {
          floatRow(sums, x, xStart, xStep, y, yStart, yStep, yColumn, depth);
        } else {
          for (let j = 0; j < columns; j++) {
            sums[j] = zero;
            for (let k = 0; k < depth; k++) {
              sums[j] += times(x[xStart + k * xStep], y[yStart + k * yStep + j * yColumn]);
            }
          }
        }
        copyRun(sums, 0, 1, product, row * columns, columns);
      }
      return Tensor.wrap(dtype, shape, product);
    },
    decompose(b, [x, y], { transposeA, transposeB }) {
      if (transposeA || transposeB) {
        return b.matmul(transposeA ? transposeMatrices(b, x) : x, transposeB ? transposeMatrices(b, y) : y);
      }
      return b.sum(b.mul(b.unsqueeze(x, [-1]), b.unsqueeze(y, [-3])), [-2]);
    },
  },
  linear: {
    operands: ["x", "w", "bias"],
    weights: ["w"],
    axes: ({ inputs, attrs }) => linearAxes(inputs, attrs),
    infer([x, w, bias], { transposeB }) {
      ensure(w.rank === 2, "the weights are no matrix");
      const { shape } = inferProduct([x, w], { transposeA: false, transposeB });
      unifyShapes(bias.shape, shape.slice(-1));
      return { dtype: sharedDType(x, bias), shape };
    },
    cost: ([x], _, { shape }) => D.mul(D.product(shape), x.shape[x.shape.length - 1]),
    decompose: (b, [x, w, bias], { transposeB }) =>
      b.add(b.op("matmul", [x, w], { transposeA: false, transposeB }), bias),
  },
};
