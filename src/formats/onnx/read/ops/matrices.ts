import { isFloat } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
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
  const product = attrs.transposeA || attrs.transposeB ? b.op("matmul", [x, y], attrs) : b.matmul(x, y);
  return scaled(b, product, node.float("alpha", 1));
}

export function gemm(b: Builder, node: OnnxNode): Value {
  const product = scaledProduct(b, node, node.ranked(0, 2), node.ranked(1, 2));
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

export const matrixOps: Translators = {
  Det: (b, { x }) => determinant(b, x),
  Einsum: (b, node) => einsum(b, node.string("equation"), node.inputs()),
  Gemm: gemm,
  MatMul: matMul,
};
