/** Finds the floats that are only computed in order to be rounded. */
import { type Grid, sameGrid } from "../../../../passes/quantization/grid.js";
import type { Editor } from "../../operators/edit.js";
import { isOneOf, type Operator, type OperatorTensor } from "../../operators/graph.js";
import { floatOperands, gridOfTensor, hasKernel, type IntegerKernels, moves } from "./kernels.js";

/** Rounding the operand of these would round far more than their result. */
const picksFew = isOneOf("GATHER", "GATHER_ND", "SPLIT", "SPLIT_V");

/** For each such tensor, the grid to which all its readers round it, at once or behind moves. */
export function wantedGrids(editor: Editor, kernels: IntegerKernels): Map<OperatorTensor, Grid> {
  const wanted = new Map<OperatorTensor, Grid>();
  function askedBy(reader: Operator): Grid | undefined {
    if (reader.name === "QUANTIZE") return gridOfTensor(reader.outputs[0]);
    const grid = moves(reader) && !picksFew(reader) ? wanted.get(reader.outputs[0]) : undefined;
    return grid && hasKernel(kernels, reader, grid) ? grid : undefined;
  }
  for (const { outputs } of editor.operators.toReversed()) {
    for (const y of outputs.filter(({ type }) => type === "FLOAT32")) {
      const readers = editor.readers(y);
      const [first, ...others] = readers.filter(({ name }) => name !== "SHAPE").map(askedBy);
      const isOutput = editor.uses(y) > readers.length;
      if (first && !isOutput && others.every((grid) => sameGrid(first, grid))) wanted.set(y, first);
    }
  }
  return wanted;
}

/** Whether the move is to work on integers, even if that means rounding its operands first. */
export const roundsFirst = (move: Operator): boolean => !picksFew(move) && floatOperands(move).length > 0;
