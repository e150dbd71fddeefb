/** Small operator graphs, written and read as text. */
import { checkOperatorGraph } from "../../../src/formats/tflite/operators/check.js";
import type { OperatorGraph, OperatorPass, Subgraph } from "../../../src/formats/tflite/operators/graph.js";
import { constantTensor, OperatorList } from "../../../src/formats/tflite/operators/list.js";
import * as D from "../../../src/graph/dim.js";
import { Tensor } from "../../../src/graph/tensor.js";

/** `typed("FLOAT32[n, 3]")` */
export function typed(text: string) {
  const [type, ...sizes] = text.split(/[[\],\s]+/).filter(Boolean);
  return { type, shape: sizes.map((size) => (/^\d+$/.test(size) ? Number(size) : D.symbol(size))) };
}

export const filled = (dtype, shape: number[], value = 1) => constantTensor(Tensor.generate(dtype, shape, () => value));

/** `subgraph({ x: "FLOAT32[3]" }, (list, { x }) => [list.op("NEG", [x], x)])` */
export function subgraph(parameters: Record<string, string>, body): Subgraph {
  const list = new OperatorList("t");
  const inputs = Object.entries(parameters).map(([name, text]) => list.declare({ name, ...typed(text) }));
  const outputs = body(list, Object.fromEntries(inputs.map((input) => [input.name, input])));
  for (const output of outputs) list.declare(output);
  return { name: "test", tensors: [...list.tensors], inputs, operators: list.operators, outputs };
}

/** The main subgraph's outputs are called y0, y1… in the signature. */
export function graphOf(...subgraphs: Subgraph[]): OperatorGraph {
  const [{ inputs, outputs }] = subgraphs;
  const signature = {
    key: "serving_default",
    subgraph: 0,
    inputs: inputs.map(({ name }, position) => ({ name, position })),
    outputs: outputs.map((_, position) => ({ name: `y${position}`, position })),
  };
  return { identifier: "TFL3", version: 3, description: "", subgraphs, signatures: [signature] };
}

/** `%0 = ADD+RELU(x, const); %1 = NEG(%0); return %1` */
export function printed({ inputs, operators, outputs }: Subgraph): string {
  const results = operators.flatMap((operator) => operator.outputs);
  const nameOf = (tensor) => {
    if (inputs.includes(tensor)) return tensor.name;
    return tensor.data ? "const" : `%${results.indexOf(tensor)}`;
  };
  const names = (tensors) => tensors.map(nameOf).join(", ");
  const lines = operators.map(({ name, options, inputs, outputs }) => {
    const fused = options.fusedActivationFunction ? `+${options.fusedActivationFunction}` : "";
    return `${names(outputs)} = ${name}${fused}(${names(inputs)})`;
  });
  return [...lines, `return ${names(outputs)}`].join("; ");
}

/** Each subgraph after the pass, as text, or "unchanged". */
export function applied(pass: OperatorPass, ...subgraphs: Subgraph[]): string {
  const graph = graphOf(...subgraphs);
  checkOperatorGraph(graph);
  const result = pass.run(graph);
  checkOperatorGraph(result);
  return result === graph ? "unchanged" : result.subgraphs.map(printed).join("\n");
}
