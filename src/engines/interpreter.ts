import { EvaluationError } from "../graph/errors.js";
import type { Model, Node } from "../graph/graph.js";
import { type InterpreterOptions, interpret } from "../interpreter/interpreter.js";
import { type Session, type Span, type Tensors, timeCalls } from "./engine.js";

export const INTERPRETER = "the built-in interpreter";

export function runInInterpreter(model: Model, feed: Tensors, options?: InterpreterOptions): Tensors {
  const inputs = model.inputs.map((name) => {
    const tensor = feed.get(name);
    if (!tensor) throw new EvaluationError(`The input ${name} is missing`);
    return tensor;
  });
  return new Map(interpret(model.graph, inputs, options).map((tensor, index) => [model.outputs[index], tensor]));
}

export function interpreterSession(model: Model): Session {
  return {
    engine: INTERPRETER,
    inputs: model.inputs,
    run: async (feed) => runInInterpreter(model, feed),
    time: (feed, calls) => timeCalls(() => runInInterpreter(model, feed), calls),
    async trace(feed) {
      const spans: Span[] = [];
      let start = performance.now();
      const observe = ({ name, op }: Node) => {
        const end = performance.now();
        spans.push({ name, op, start, milliseconds: end - start });
        start = end;
      };
      runInInterpreter(model, feed, { observe });
      return spans;
    },
    close: async () => {},
  };
}
