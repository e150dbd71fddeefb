/** A change to the types in which a model takes and gives some of its tensors. What it computes stays. */
import type { Model, Value } from "../../graph/graph.js";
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
  return { ...noted, graph: b.finish(results) };
}
