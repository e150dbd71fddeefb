/** For a runtime that does not time its nodes: how the arithmetic of one call is spread over them. */
import type { Span, Tensors } from "../engines/engine.js";
import { runInInterpreter } from "../engines/interpreter.js";
import type { Model } from "../graph/graph.js";
import { Tensor } from "../graph/tensor.js";
import { workOf } from "./samples/work.js";

/** One span for each run of a node. Together they last `milliseconds`. The interpreter finds the sizes and the steps. */
export function spansByWork(model: Model, feed: Tensors, milliseconds: number): Span[] {
  const runs: { name: string; op: string; work: number }[] = [];
  runInInterpreter(model, feed, {
    observe(node, [result], inputs) {
      const isOnTensors = result instanceof Tensor && inputs.every((input) => input instanceof Tensor);
      const work = isOnTensors ? workOf(node, inputs, result, (size) => (typeof size === "number" ? size : 1)).time : 0;
      runs.push({ name: node.name, op: node.op, work });
    },
  });
  const scale = milliseconds / (runs.reduce((sum, { work }) => sum + work, 0) || 1);
  let end = 0;
  return runs.map(({ name, op, work }) => {
    const start = end;
    end += scale * work;
    return { name, op, start, milliseconds: scale * work };
  });
}
