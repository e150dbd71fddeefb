/** Dynamic kernels: they round their operand over the range that they find, and multiply it by int8 weights. */
import * as D from "../../../graph/dim.js";
import { type Call, type Node, producedBy, Value } from "../../../graph/graph.js";
import type { Recipe } from "../../fragments.js";
import { dataTypes } from "../dtypes.js";
import type { Entry, GraphWriter } from "./graph-writer.js";

/** The integers and scales of weights that are meant for a dynamic kernel. */
export function dynamicWeights(weights: Value): { levels: Value; scales: Value } | undefined {
  const stored = producedBy(weights, "dequantize");
  return stored?.attrs.dynamic ? { levels: stored.inputs[0], scales: stored.inputs[1] } : undefined;
}

/** Whether the call is written as a dynamic kernel, which takes its weights' integers. */
export const isDynamic = ({ op, inputs }: Call): boolean =>
  (op === "linear" || op === "matmul" || op === "lstm") && !!dynamicWeights(inputs[1]);

/** The greatest magnitude in each row, or a tiny number where that is 0. */
const rowPeaks: Recipe = (b, x) => b.max(b.reduce("max", b.abs(x), [-1], true), 2 ** -100);

/**
 * In standard ops, which ONNX Runtime joins into one. They take one range for the whole operand, in which one loud token would
 * drown all others. So each row is first divided by its own peak.
 */
function writeProduct(
  w: GraphWriter,
  { inputs: [rows, weights, bias], outputs: [y], attrs }: Node<"linear" | "matmul">,
): void {
  const peaks = D.product(rows.shape.slice(0, -1)) === 1 ? undefined : w.build([rows], rowPeaks);
  const x = peaks ? w.step("Div", [rows, peaks], rows) : rows;
  const stored = dynamicWeights(weights);
  if (!stored) throw new Error("A dynamic product has no integers");
  const matrix = attrs.transposeB ? w.build([stored.levels], (b, m) => b.transpose(m, [1, 0])) : stored.levels;
  const levels = new Value({ dtype: "uint8", shape: x.shape });
  const scale = new Value({ dtype: "float32", shape: [] });
  const zero = new Value({ dtype: "uint8", shape: [] });
  w.emit("DynamicQuantizeLinear", [x], [levels, scale, zero]);
  const sums = w.step("MatMulInteger", [levels, matrix, zero], { dtype: "int32", shape: y.shape });
  const operands = [
    w.step("Cast", [sums], y, { to: dataTypes.float32 }),
    w.step("Mul", [scale, stored.scales], stored.scales),
  ];
  const factors = peaks ? [w.step("Mul", operands, y), peaks] : operands;
  if (bias) w.emit("Add", [w.step("Mul", factors, y), bias], [y]);
  else w.emit("Mul", factors, [y]);
}

export const orDynamic = <K extends "linear" | "matmul">(entry: Entry<K>): Entry<K> => ({
  ...entry,
  write: (w, node) =>
    isDynamic(node as Node) ? writeProduct(w, node as Node<"linear" | "matmul">) : entry.write(w, node),
});
