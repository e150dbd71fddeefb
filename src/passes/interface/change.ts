/** A change to the types in which a model takes and gives some of its tensors. What it computes stays. */
import { type Model, nextState, type Value } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import type { Type } from "../../graph/type.js";
import { Builder } from "../../ops/builder/builder.js";

export type Conversion = (b: Builder, x: Value) => Value;

export interface InputChange {
  /** What the model takes now. */
  readonly type: Type;
  /** Makes of that what it took before. */
  readonly restore: Conversion;
}

/** By the names of the inputs and outputs. */
export interface InterfaceChange {
  readonly inputs: ReadonlyMap<string, InputChange>;
  readonly outputs: ReadonlyMap<string, Conversion>;
  readonly notes: readonly string[];
}

export function changeInterface(model: Model, { inputs, outputs, notes }: InterfaceChange): Model {
  const noted = { ...model, notes: [...model.notes, ...notes] };
  if (inputs.size + outputs.size === 0) return noted;
  const { graph } = model;
  const b = new Builder({ after: graph });
  const operands = graph.inputs.map((input, i) => {
    const change = inputs.get(model.inputs[i]);
    b.origin = model.inputs[i];
    return change ? change.restore(b, b.input(change.type)) : b.input(input, input.name);
  });
  const results = b.inline(graph, operands).map((y, i) => {
    b.origin = model.outputs[i];
    return outputs.get(model.outputs[i])?.(b, y) ?? y;
  });
  const starts = Array.from(model.starts ?? [], ([name, start]): [string, Tensor] => {
    const { dtype, shape } = inputs.get(name)?.type ?? start;
    // A start changes as the state's next value does. A scalar fills any shape.
    const moved = start.shape.length > 0 ? outputs.get(nextState(name))?.(b, b.constant(start)) : undefined;
    const changed = b.cast(moved ?? b.constant(start), dtype);
    const fitted = isStatic(shape) && changed.rank > 0 ? b.reshape(changed, shape) : changed;
    return [name, fitted.constant ?? start];
  });
  return { ...noted, graph: b.finish(results), starts: new Map(starts) };
}
