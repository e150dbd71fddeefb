/**
 * XNNPACK fails on a matrix product with no rows, columns or terms, or leaves out its bias. So each dynamic size that
 * may be 0 gets one more position, of zeros, and the result loses those again.
 *
 *   matmul(x[m, k], y[k, 5])   →   matmul(pad(x)[m + 1, k + 1], pad(y)[k + 1, 5])[:-1]
 *
 * A size that a softmax or a window runs over is left, since the model cannot run without it anyway. So attention
 * and convolutional models pay nothing.
 */
import * as D from "../../../../../graph/dim.js";
import { allNodes, type Call, type Graph, type Value } from "../../../../../graph/graph.js";
import { indices, repeated, type Shape } from "../../../../../graph/shape.js";
import { rolesOf } from "../../../../../ops/axes/queries.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { Pass } from "../../../../../passes/capabilities.js";
import { rewrite } from "../../../../../passes/rewrite.js";

type Product = Call<"matmul" | "linear">;
type MayBeEmpty = (size: D.Dim) => boolean;

const isProduct = (call: Call): call is Product => call.op === "matmul" || call.op === "linear";

/** The sizes without which a node fails. */
function neededSizes(call: Call): Shape {
  const [x] = call.inputs;
  if (call.op === "softmax") return [x.shape[call.attrs.axis]];
  return rolesOf(call, 0).flatMap((role, axis) => (role === "windowed" ? [x.shape[axis]] : []));
}

function emptinessIn(graph: Graph): MayBeEmpty {
  // Inputs that name a dimension alike are meant to agree on it.
  const keysOf = (size: D.Dim) => D.symbolsOf(size).map(({ name, key }) => name ?? key);
  const needed = new Set(allNodes(graph).flatMap(neededSizes).flatMap(keysOf));
  return (size) => !D.atMost(1, size) && !(typeof size !== "number" && keysOf(size).every((key) => needed.has(key)));
}

/** Where the rows, terms and columns stand in the operands, and which of them may be empty. */
function emptyAxesOf(call: Product, mayBeEmpty: MayBeEmpty) {
  const [x, y] = call.inputs;
  const matrixAxes = ({ rank }: Value, transposed: boolean) =>
    transposed ? [rank - 1, rank - 2] : [rank - 2, rank - 1];
  const [rows, termsOfX] = matrixAxes(x, call.op === "matmul" && call.attrs.transposeA);
  const [termsOfY, columns] = matrixAxes(y, call.attrs.transposeB);
  // FULLY_CONNECTED minds only the terms.
  const lacksRows = call.op === "matmul" && mayBeEmpty(x.shape[rows]);
  const lacksColumns = call.op === "matmul" && mayBeEmpty(y.shape[columns]);
  const lacksTerms = mayBeEmpty(x.shape[termsOfX]) && mayBeEmpty(y.shape[termsOfY]);
  return {
    left: [...(lacksRows ? [rows] : []), ...(lacksTerms ? [termsOfX] : [])],
    right: [...(lacksTerms ? [termsOfY] : []), ...(lacksColumns ? [columns] : [])],
    result: [...(lacksRows ? [-2] : []), ...(lacksColumns ? [-1] : [])],
  };
}

function lengthened(b: Builder, x: Value, axes: readonly number[]): Value {
  const after = indices(x.rank).map((axis) => (axes.includes(axis) ? 1 : 0));
  return axes.length === 0 ? x : b.pad(x, repeated(0, x.rank), after);
}

export const padEmptyProducts: Pass = {
  name: "pad empty products",
  run(graph) {
    const mayBeEmpty = emptinessIn(graph);
    const planned = allNodes(graph).flatMap((node) => {
      const axes = isProduct(node) ? emptyAxesOf(node, mayBeEmpty) : undefined;
      return axes && axes.left.length + axes.right.length > 0 ? [[node, axes] as const] : [];
    });
    if (planned.length === 0) return graph;
    const plans = new Map<Call, ReturnType<typeof emptyAxesOf>>(planned);
    return rewrite(graph, (b, call, node) => {
      const axes = plans.get(node);
      if (!axes) return undefined;
      const [x, y, ...bias] = call.inputs;
      const inputs = [lengthened(b, x, axes.left), lengthened(b, y, axes.right), ...bias];
      return axes.result.reduce((product, axis) => b.slice(product, axis, 0, -1), b.emit({ ...call, inputs })[0]);
    });
  },
};
