import { isFloat } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { transposeMatrices } from "../../../../ops/products.js";
import { einsum } from "../../../../ops/recipes/einsum.js";
import { determinant } from "../../../../ops/recipes/elimination.js";
import type { OnnxNode, Translators } from "../node.js";

function scaled(b: Builder, x: Value, factor: number): Value {
  if (!isFloat(x.dtype) && !Number.isInteger(factor)) refuse("integers cannot be scaled by a fraction");
  return b.mul(x, factor);
}

/** alpha·x·y, with the transposes that the node asks for. */
export function scaledProduct(b: Builder, node: OnnxNode, x: Value, y: Value): Value {
  const attrs = { transposeA: node.flag("transA") && x.rank > 1, transposeB: node.flag("transB") && y.rank > 1 };
  const plain = () =>
    b.matmul(attrs.transposeA ? transposeMatrices(b, x) : x, attrs.transposeB ? transposeMatrices(b, y) : y);
  const isFused = (attrs.transposeA || attrs.transposeB) && x.rank > 1 && y.rank > 1;
  const product = isFused ? b.op("matmul", [x, y], attrs) : plain();
  return scaled(b, product, node.float("alpha", 1));
}

export function gemm(b: Builder, node: OnnxNode): Value {
  const x = node.opset < 29 ? node.ranked(0, 2) : node.x;
  const product = scaledProduct(b, node, x, node.ranked(1, 2));
  const c = node.optional(2);
  const beta = node.float("beta", 1);
  return c && beta !== 0 ? b.add(product, scaled(b, c, beta)) : product;
}

/** Language models multiply by the transpose of their embedding table. Folding that would store the table twice. */
function matMul(b: Builder, node: OnnxNode): Value {
  const [x, y] = node.inputs(2);
  const table = x.rank > 1 && node.storedTranspose(1);
  return table ? b.op("matmul", [x, table], { transposeA: false, transposeB: true }) : b.matmul(x, y);
}

/** Row m meets the matrices that groups[m] picks: [M, K], [G, K, N] and [M, S] give [M, S, N]. */
function groupedMatMul(b: Builder, node: OnnxNode): Value {
  const groups = node.ranked(2, 2);
  const rows = b.unsqueeze(node.ranked(0, 2), [1, 2]);
  const attrs = { transposeA: false, transposeB: node.flag("transB") };
  const product = b.squeeze(b.op("matmul", [rows, b.gather(node.ranked(1, 3), groups)], attrs), [2]);
  const bias = node.optional(3);
  return bias ? b.add(product, b.gather(bias, groups)) : product;
}

export const matrixOps: Translators = {
  Det: (b, { x }) => determinant(b, x),
  Einsum: (b, node) => einsum(b, node.string("equation"), node.inputs()),
  Gemm: gemm,
  GroupedMatMul: groupedMatMul,
  MatMul: matMul,
};
