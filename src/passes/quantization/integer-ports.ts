/** Inputs and outputs that are integers, and stand for floats. */
import { refuse } from "../../graph/errors.js";
import { type Graph, type Model, type Node, Uses, type Value } from "../../graph/graph.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Rule } from "../../ops/builder/regions.js";
import { fromLevels, type Grid, gridOfCall, sameGrid, toLevels } from "./grid.js";

const MOVES = ["reshape", "squeeze", "unsqueeze", "transpose", "slice"] as const;

/** Whether a node gives on the elements of its first operand as they are. */
export const isPlainMove = (node: Node | undefined): node is Node<(typeof MOVES)[number]> =>
  MOVES.some((op) => op === node?.op);

type Scaling = "quantize" | "dequantize";

/** The one grid with which all that reads the value, behind any moves and inside any loop, applies `op`. */
function gridAhead(value: Value, op: Scaling, uses: Uses): Grid | undefined {
  const reached = new Set([value]);
  const grids: (Grid | undefined)[] = [];
  for (const x of reached) {
    for (const reader of uses.readers(x)) {
      if (isPlainMove(reader)) reached.add(reader.outputs[0]);
      else if (reader.op === "while") reached.add(reader.attrs.body.inputs[reader.inputs.indexOf(x) - 1]);
      else if (reader.op !== "shape") grids.push(reader.op === op ? gridOfCall(reader) : undefined);
    }
  }
  const [first] = grids;
  return first && grids.every((grid) => sameGrid(first, grid)) ? first : undefined;
}

function gridBehind(value: Value, op: Scaling): Grid | undefined {
  const { producer } = value;
  if (producer?.op === "while") return gridBehind(producer.attrs.body.outputs[1 + producer.outputs.indexOf(value)], op);
  if (isPlainMove(producer)) return gridBehind(producer.inputs[0], op);
  return producer?.op === op ? gridOfCall(producer) : undefined;
}

export interface PortGrids {
  readonly inputs: readonly (Grid | undefined)[];
  readonly outputs: readonly (Grid | undefined)[];
}

function gridsOf(graph: Graph, atInputs: Scaling, atOutputs: Scaling): PortGrids {
  const uses = new Uses(graph);
  return {
    inputs: graph.inputs.map((x) => gridAhead(x, atInputs, uses)),
    outputs: graph.outputs.map((y) => gridBehind(y, atOutputs)),
  };
}

/** What the integers of each input and output stand for, where the graph says so. */
export const portGrids = (graph: Graph): PortGrids => gridsOf(graph, "dequantize", "quantize");

/** Leaves it to the app to round the model's float inputs, and to scale its outputs. */
export function withIntegerPorts(model: Model): Model {
  const { graph } = model;
  const grids = gridsOf(graph, "quantize", "dequantize");
  const uses = new Uses(graph);
  const floats = (["inputs", "outputs"] as const).flatMap((side) =>
    model[side].filter(
      (_, i) => graph[side][i].dtype === "float32" && !grids[side][i] && uses.count(graph[side][i]) > 0,
    ),
  );
  if (floats.length > 0) refuse(`the model does not round ${floats.join(", ")} to one scale, as an integer would need`);

  const b = new Builder({ after: graph });
  const inputs = graph.inputs.map(({ dtype, shape, name }, i) => {
    const grid = grids.inputs[i];
    const x = b.input({ dtype: grid?.dtype ?? dtype, shape }, name);
    return grid ? fromLevels(b, x, grid) : x;
  });
  const skipRounded: Rule = (_, call) => {
    const grid = call.op === "quantize" ? gridOfCall(call) : undefined;
    return grid && toLevels(b, call.inputs[0], grid);
  };
  const results = b.inline(graph, inputs, skipRounded).map((y, i) => {
    const grid = grids.outputs[i];
    return grid ? toLevels(b, y, grid) : y;
  });
  return { ...model, graph: b.finish(results) };
}
