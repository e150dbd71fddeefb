/** Kernels and optimisers fail or give wrong values on operands without elements. Where that is known, so is the result. */
import * as D from "../../graph/dim.js";
import { extremes, isFloat } from "../../graph/dtype.js";
import type { Node } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { inferTypes } from "../../ops/infer.js";
import { rulePass } from "../rewrite.js";

/** ONNX Runtime's optimiser takes a constant without elements for a 0 or a 1, and removes the op. */
const hasEmptyConstant = ({ op, inputs }: Node) =>
  ["add", "sub", "mul", "div"].includes(op) && inputs.some(({ constant }) => constant?.size === 0);

function emptyResult(node: Node): number | bigint | undefined {
  if (hasEmptyConstant(node)) return 0;
  const { op } = node;
  const [x] = node.inputs;
  const [y] = node.outputs;
  if (op === "matmul" && node.inputs.some(({ shape }) => shape.includes(0))) return 0;
  if (!x?.shape.includes(0) || !isStatic(y.shape)) return undefined;
  if (op === "reduce_sum" || op === "reduce_any") return 0;
  // This can only stand where nothing runs it. A runtime that folds constants would fail on it all the same.
  if (op === "gather" && !y.shape.includes(0) && y.dtype !== "string") return 0;
  if (op === "reduce_prod" || op === "reduce_all") return 1;
  if (op === "reduce_mean") return isFloat(x.dtype) ? Number.NaN : 0;
  const [lowest, highest] = extremes(x.dtype);
  if (op === "reduce_max") return lowest;
  return op === "reduce_min" ? highest : undefined;
}

export const foldEmptyOperands = rulePass(
  "fold empty operands",
  (node) => emptyResult(node) !== undefined,
  () => (b, call, node) => {
    const fill = emptyResult(node);
    if (fill === undefined) return undefined;
    const [{ shape, dtype }] = inferTypes(call);
    return shape.every(D.isKnown) ? b.full(shape, fill, dtype) : undefined;
  },
);
