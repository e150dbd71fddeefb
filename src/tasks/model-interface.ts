import { describeStart, type StateStart } from "../formats/starts.js";
import * as D from "../graph/dim.js";
import type { DType } from "../graph/dtype.js";
import { type Model, nextState } from "../graph/graph.js";
import { portGrids } from "../passes/quantization/integer-ports.js";

/** An input or output. A dynamic size is its name, a formula of names, or "?". */
export interface Port {
  name: string;
  dtype: DType;
  shape: readonly (number | string)[];
  /** For integers that stand for floats: real = scale · (integer - zeroPoint). */
  scale?: number;
  zeroPoint?: number;
}

export interface ModelInterface {
  inputs: Port[];
  outputs: Port[];
  /** What the source kept between calls: feed each `output` back as its `input`, from `start` or else from zeros. */
  state: { input: string; output: string; start?: StateStart }[];
}

/** The source's own states, and the inputs that are named as such. */
export const namedStates = ({ inputs, outputs }: Model): string[] =>
  inputs.filter((name) => outputs.includes(nextState(name)));

export function interfaceOf({ graph, inputs, outputs, states, starts }: Model): ModelInterface {
  const size = (dim: D.Dim) =>
    typeof dim === "number" ? dim : (D.nameOf(dim) ?? (dim.key.includes("?") ? "?" : `${D.asDeclared(dim)}`));
  const grids = portGrids(graph);
  const ports = (names: readonly string[], side: "inputs" | "outputs") =>
    graph[side].map(({ dtype, shape }, index) => {
      const grid = grids[side][index];
      return {
        name: names[index],
        dtype,
        shape: shape.map(size),
        ...(grid && { scale: grid.scale, zeroPoint: grid.zero }),
      };
    });
  return {
    inputs: ports(inputs, "inputs"),
    outputs: ports(outputs, "outputs"),
    state: [...new Set([...states, ...(starts?.keys() ?? [])])].map((input) => {
      const start = starts?.get(input);
      return { input, output: nextState(input), ...(start && { start: describeStart(start) }) };
    }),
  };
}
