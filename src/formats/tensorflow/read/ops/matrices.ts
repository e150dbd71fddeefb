import * as D from "../../../../graph/dim.js";
import { ensure } from "../../../../graph/errors.js";
import { contents, type Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { transposeMatrices } from "../../../../ops/products.js";
import {
  type Band,
  bandPart,
  fromDiagonals,
  mainDiagonal,
  readDiagonals,
  writeDiagonals,
} from "../../../../ops/recipes/diagonals.js";
import { einsum } from "../../../../ops/recipes/einsum.js";
import { determinant, solve } from "../../../../ops/recipes/elimination.js";
import { fixedNumber, fixedNumbers } from "../../../../ops/recipes/operands.js";
import { alike, type OpNode, type OpTable } from "./table.js";

const zero = (b: Builder, { dtype }: Value) => b.scalar(0, dtype);

const square = (b: Builder, diagonal: Value) => fromDiagonals(b, diagonal, mainDiagonal, [-1, -1], zero(b, diagonal));

const batchMatMul = ({ b, attrs }: OpNode, x: Value, y: Value) =>
  b.op("matmul", [x, y], { transposeA: attrs.bool("adj_x", false), transposeB: attrs.bool("adj_y", false) });

const adjoint = ({ b, attrs }: OpNode, x: Value) => (attrs.bool("adjoint", false) ? transposeMatrices(b, x) : x);

/** The V2 ops put all padding behind; the V3 ops have an attribute, whose default differs. */
function bandOps(version: "V2" | "V3"): OpTable {
  const bandOf = ({ attrs }: OpNode, k: Value): Band => {
    const [low, high = low] = fixedNumbers(k, "the diagonal's number");
    ensure(low <= high, () => `there are no diagonals from ${low} to ${high}`);
    const align =
      version === "V2" ? "LEFT_LEFT" : attrs.choice("align", "RIGHT_LEFT", "RIGHT_RIGHT", "LEFT_LEFT", "LEFT_RIGHT");
    return { low, high, padded: [align.startsWith("RIGHT"), align.endsWith("RIGHT")] };
  };
  const sizeOf = (size: Value) => {
    const [known] = contents(size);
    return known instanceof D.Expr && D.isKnown(known) ? known : fixedNumber(size, "the matrix's size");
  };
  return {
    [`MatrixDiag${version}`]: (node, x, k, rows, columns, padding) =>
      fromDiagonals(node.b, x, bandOf(node, k), [sizeOf(rows), sizeOf(columns)], padding),
    [`MatrixDiagPart${version}`]: (node, x, k, padding) => readDiagonals(node.b, x, bandOf(node, k), padding),
    [`MatrixSetDiag${version}`]: (node, x, diagonals, k) => writeDiagonals(node.b, x, diagonals, bandOf(node, k)),
  };
}

export const matrixOps: OpTable = {
  MatMul: ({ b, attrs }, x, y) =>
    b.op("matmul", [x, y], {
      transposeA: attrs.bool("transpose_a", false),
      transposeB: attrs.bool("transpose_b", false),
    }),
  ...alike(["BatchMatMul", "BatchMatMulV2"], batchMatMul),
  BatchMatMulV3: (node, x, y) =>
    batchMatMul(node, node.b.cast(x, node.attrs.dtype("Tout")), node.b.cast(y, node.attrs.dtype("Tout"))),
  Einsum: ({ b, attrs }, ...operands) => einsum(b, attrs.string("equation"), operands),
  Cross({ b }, x, y) {
    const turned = (v: Value, by: number) => b.gather(v, b.vector([0, 1, 2].map((i) => (i + by) % 3)), -1);
    return b.sub(b.mul(turned(x, 1), turned(y, 2)), b.mul(turned(x, 2), turned(y, 1)));
  },

  MatrixBandPart: ({ b }, x, below, above) => bandPart(b, x, below, above),
  MatrixDiag: ({ b }, x) => square(b, x),
  MatrixDiagPart: ({ b }, x) => readDiagonals(b, x, mainDiagonal, zero(b, x)),
  MatrixSetDiag: ({ b }, x, diagonal) => writeDiagonals(b, x, diagonal, mainDiagonal),
  ...bandOps("V2"),
  ...bandOps("V3"),
  Diag: ({ b }, x) => b.reshape(square(b, b.reshape(x, [-1])), [...x.shape, ...x.shape]),
  DiagPart({ b }, x) {
    const half = x.shape.slice(0, x.rank / 2);
    return b.reshape(readDiagonals(b, b.reshape(x, [b.count(half), b.count(half)]), mainDiagonal, zero(b, x)), half);
  },

  MatrixDeterminant: ({ b }, x) => determinant(b, x),
  MatrixInverse: (node, x) =>
    solve(node.b, adjoint(node, x), square(node.b, node.b.full(x.shape.slice(0, -1), 1, x.dtype))),
  MatrixSolve: (node, x, right) => solve(node.b, adjoint(node, x), right),
};
