import * as D from "../graph/dim.js";
import type { DType } from "../graph/dtype.js";
import type { Model, Value } from "../graph/graph.js";

/** An input or output. A dynamic size is its name, a formula of names, or "?". */
export interface Port {
  name: string;
  dtype: DType;
  shape: readonly (number | string)[];
}

export interface ModelInterface {
  inputs: Port[];
  outputs: Port[];
  /** What the source kept between calls: feed each `output` back as its `input`. */
  state: { input: string; output: string }[];
}

export const nextState = (name: string): string => `${name}_next`;

export function interfaceOf({ graph, inputs, outputs, states }: Model): ModelInterface {
  const size = (dim: D.Dim) =>
    typeof dim === "number" ? dim : (D.nameOf(dim) ?? (dim.key.includes("?") ? "?" : `${D.asDeclared(dim)}`));
  const ports = (names: readonly string[], values: readonly Value[]) =>
    values.map(({ dtype, shape }, index) => ({ name: names[index], dtype, shape: shape.map(size) }));
  return {
    inputs: ports(inputs, graph.inputs),
    outputs: ports(outputs, graph.outputs),
    state: states.map((input) => ({ input, output: nextState(input) })),
  };
}
