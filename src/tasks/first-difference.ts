import type { Tensors } from "../engines/engine.js";
import { runInInterpreter } from "../engines/interpreter.js";
import { EvaluationError } from "../graph/errors.js";
import type { Model, Node } from "../graph/graph.js";
import { Tensor } from "../graph/tensor.js";
import { compare } from "./judging/compare.js";

export interface FirstDifference {
  name: string;
  op: string;
  largestError: number;
}

/** An inner value may be near zero by chance. */
const FLOOR = 0.01;

/** The earliest value of the source that differs from the converted model's value of the same name. */
export function firstDifference(
  source: Model,
  converted: Model,
  feed: Tensors,
  tolerance: number,
): FirstDifference | undefined {
  const wanted = namedValues(source, feed);
  const found = namedValues(converted, feed);
  for (const [name, { op, tensor }] of wanted) {
    const other = found.get(name)?.tensor;
    if (!other || other.size !== tensor.size || other.dtype !== tensor.dtype) continue;
    const { problem, largestError } = compare(tensor, other.reshape(tensor.shape), { tolerance, floor: FLOOR });
    if (problem) return { name, op, largestError };
  }
  return undefined;
}

/** In the order of their computation. A value in a loop is taken at its first step. */
function namedValues(model: Model, feed: Tensors): Map<string, { op: string; tensor: Tensor }> {
  const values = new Map<string, { op: string; tensor: Tensor }>();
  const outputNames = new Map(model.graph.outputs.map((value, index) => [value, model.outputs[index]]));
  const observe = (node: Node, results: readonly unknown[]) => {
    for (const [index, value] of node.outputs.entries()) {
      const name = outputNames.get(value) ?? value.name;
      const tensor = results[index];
      if (name && tensor instanceof Tensor && !values.has(name)) values.set(name, { op: node.op, tensor });
    }
  };
  try {
    runInInterpreter(model, feed, { observe });
  } catch (error) {
    // What was computed before a failure can still be compared.
    if (!(error instanceof EvaluationError)) throw error;
  }
  return values;
}
