/**
 * `onert` has many kernels only for uint8, and rounds floats to int8 as if that were uint8. It moves levels between the two
 * types rightly, so those operators work on uint8.
 *
 *   MEAN(x: int8)     →   QUANTIZE(MEAN(QUANTIZE(x): uint8)): int8
 *   QUANTIZE(floats)  →   QUANTIZE(QUANTIZE(floats): uint8): int8
 */
import { subgraphPass } from "../../tflite/operators/edit.js";
import type { Operator, OperatorTensor, ShapedType } from "../../tflite/operators/graph.js";
import { gridOfTensor, onGrid } from "../../tflite/write/integers/kernels.js";
import { unsignedConstant } from "../../tflite/write/integers/layers.js";
import { ONLY_UNSIGNED } from "../integers.js";

function unsignedType(x: OperatorTensor | undefined): ShapedType | undefined {
  const grid = x && gridOfTensor(x);
  return x && grid?.dtype === "int8" ? onGrid(x, { ...grid, dtype: "uint8", zero: grid.zero + 128 }) : undefined;
}

const needsUnsigned = ({ name, inputs: [x], outputs: [y] }: Operator) =>
  !!unsignedType(y) && (ONLY_UNSIGNED.includes(name) || (name === "QUANTIZE" && x?.type === "FLOAT32"));

export const computeUnsigned = subgraphPass("compute unsigned", (editor) => {
  /** The same values in uint8, where some operator has them so. */
  const twins = new Map<OperatorTensor | undefined, OperatorTensor>();
  for (const operator of editor.operators) {
    const twin = twins.get(operator.inputs[0]);
    if (operator.name === "DEQUANTIZE" && twin) editor.update(operator, { inputs: [twin] });
    if (!needsUnsigned(operator)) continue;
    const list = editor.before(operator);
    const inputs = operator.inputs.map((x) => {
      const type = unsignedType(x);
      if (!x || !type) return x;
      const unsigned = twins.get(x) ?? (x.data ? unsignedConstant(x) : list.op("QUANTIZE", [x], type));
      twins.set(x, unsigned);
      return unsigned;
    });
    const results = list.ops(
      operator.name,
      inputs,
      operator.outputs.map((y) => unsignedType(y) ?? y),
      operator.options,
    );
    for (const [i, y] of operator.outputs.entries()) twins.set(y, results[i]);
    editor.replace(
      operator,
      operator.outputs.map((y, i) => list.op("QUANTIZE", [results[i]], y)),
    );
  }
});
