/**
 * XNNPACK takes SUM(x)/n and SUM(x)·(1/n) for a mean where n is the number of terms. It counts those at the sizes that
 * the model was first prepared with, takes n/SUM(x) for a mean too, and drops any axes that only n has.
 *
 *   DIV(4, SUM(x[2, 4]))   →   DIV(4, CAST(SUM(x)))
 *   DIV(SUM(x[n]), 2)      →   DIV(CAST(SUM(x)), 2)
 */
import * as D from "../../../../../graph/dim.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type Operator, operandsOf } from "../../../operators/graph.js";
import { isolate, scalarOf } from "../isolate.js";

function termsOf(sum: Operator): D.Dim {
  const [x, axes] = operandsOf(sum);
  return D.product(axes.data?.numbers().map((axis) => x.shape[axis]) ?? [D.UNKNOWN]);
}

function makesFalseMean(sum: Operator, reader: Operator): boolean {
  if (reader.name !== "MUL" && reader.name !== "DIV") return false;
  const [total] = sum.outputs;
  const factor = scalarOf(reader.inputs.find((operand) => operand !== total));
  if (factor === undefined) return false;
  const terms = termsOf(sum);
  if (typeof terms !== "number") return true;
  const looksLikeMean = factor === Math.fround(reader.name === "DIV" ? terms : 1 / terms);
  const isDivisor = reader.name === "DIV" && reader.inputs[1] === total;
  const gainsAxes = reader.outputs[0].shape.length > total.shape.length;
  return looksLikeMean && (isDivisor || gainsAxes);
}

export const isolateSums = subgraphPass("isolate sums", (editor) => {
  for (const sum of editor.operators.filter(isOneOf("SUM"))) {
    const [total] = sum.outputs;
    if (total.type !== "FLOAT32") continue;
    if (editor.readers(total).some((reader) => makesFalseMean(sum, reader))) isolate(editor, sum);
  }
});
