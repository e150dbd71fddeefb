/**
 * LiteRT's matrix products fail, or end the process, on an operand without elements. So a dynamic size that may be 0 gets one
 * more position, of zeros, and the result loses it again. Unlike the filling of `empties/fill.ts`, this computes no size.
 *
 *   matmul(x[m, k], y[k, 5])   →   matmul(pad(x)[m + 1, k + 1], pad(y)[k + 1, 5])[:-1]
 *
 * An empty batch of matrices does harm only where the other operand is broadcast along it, so that is spread out.
 *
 * All this costs copies, which ordinary models are spared. A size that a softmax or a window runs over is left to
 * `allowEmpty`, and so is the batch of a softmax or of images.
 */
import { allNodes, type Call, type Graph, type Node, type Value } from "../../../../../graph/graph.js";
import { indices, repeated } from "../../../../../graph/shape.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { Pass } from "../../../../../passes/capabilities.js";
import { Emptiness } from "../../../../../passes/empties/emptiness.js";
import { rewrite } from "../../../../../passes/rewrite.js";

/** The axes of each operand that get one more position, and those of the result that then have one too many. */
interface Plan {
  readonly operands: readonly (readonly number[])[];
  readonly result: readonly number[];
  /** The operands of a product that are first broadcast to the whole batch. */
  readonly spread?: readonly number[];
}

/** Axes count from the end here, as those of the operands' batches line up there. */
function productPlan(call: Call<"matmul" | "linear">, sizes: Emptiness): Plan {
  const [x, y] = call.inputs;
  const sizeAt = ({ shape }: Value, axis: number) => shape.at(axis) ?? 1;
  const matrixAxes = (transposed: boolean) => (transposed ? [-1, -2] : [-2, -1]);
  const [rows, termsOfX] = matrixAxes(call.op === "matmul" && call.attrs.transposeA);
  const [termsOfY, columns] = matrixAxes(call.attrs.transposeB);
  const left: number[] = [];
  const right: number[] = [];
  const result: number[] = [];
  if (sizes.mayBeEmpty(sizeAt(x, termsOfX)) && sizes.mayBeEmpty(sizeAt(y, termsOfY))) {
    left.push(termsOfX);
    right.push(termsOfY);
  }
  // FULLY_CONNECTED minds only the terms.
  if (call.op === "linear") return { operands: [left, right], result };

  if (sizes.mayBeEmpty(sizeAt(x, rows))) {
    left.push(rows);
    result.push(-2);
  }
  if (sizes.mayBeEmpty(sizeAt(y, columns))) {
    right.push(columns);
    result.push(-1);
  }
  const batchAxes = indices(Math.max(x.rank, y.rank) - 2).map((i) => -3 - i);
  const meetsEmptyBatch = (own: Value, other: Value) =>
    batchAxes.some((axis) => sizeAt(own, axis) === 1 && sizes.mayBeEmptyBatch(sizeAt(other, axis)));
  const spread = [0, 1].filter((i) => meetsEmptyBatch(call.inputs[i], call.inputs[1 - i]));
  return { operands: [left, right], result, spread };
}

function lengthened(b: Builder, x: Value, axes: readonly number[] = []): Value {
  const after = indices(x.rank).map((axis) => (axes.includes(axis) || axes.includes(axis - x.rank) ? 1 : 0));
  return axes.length === 0 ? x : b.pad(x, repeated(0, x.rank), after);
}

function plansFor(graph: Graph): Map<Node, Plan> {
  const nodes = allNodes(graph);
  const sizes = new Emptiness(nodes);
  const plans = new Map<Node, Plan>();
  for (const node of nodes) {
    if (node.op !== "matmul" && node.op !== "linear") continue;
    const plan = productPlan(node, sizes);
    if (plan.operands.flat().length > 0 || plan.spread?.length) plans.set(node, plan);
  }
  return plans;
}

export const padEmpties: Pass = {
  name: "pad empties",
  run(graph) {
    const plans = plansFor(graph);
    if (plans.size === 0) return graph;
    return rewrite(graph, (b, call, node) => {
      const plan = plans.get(node);
      if (!plan) return undefined;
      const inputs = call.inputs.map((x, i) => {
        const whole = plan.spread?.includes(i) ? b.broadcast(x, [...call.inputs[1 - i].shape.slice(0, -2), 1, 1]) : x;
        return lengthened(b, whole, plan.operands[i]);
      });
      const [longer] = b.emit({ ...call, inputs });
      return plan.result.reduce((y, axis) => b.slice(y, axis, 0, -1), longer);
    });
  },
};
