/**
 * Removes the CASTs that only put a scale on a tensor or take it off, where the tensor can have that scale itself.
 *
 *   DEQUANTIZE(CAST(CAST(QUANTIZE(x))))   →   DEQUANTIZE(QUANTIZE(x))
 *
 * Loops and branches copy bytes, so their two sides need not agree on a scale. Any other operator on integers would take one
 * for a reason to compute differently.
 */
import { Editor, mapTensors } from "../../operators/edit.js";
import {
  calledSubgraphs,
  type Operator,
  type OperatorPass,
  type OperatorTensor,
  type Subgraph,
} from "../../operators/graph.js";
import { gridOfTensor, isOnGrid } from "./kernels.js";

const isRelabel = ({ name, inputs: [x], outputs: [y] }: Operator) =>
  name === "CAST" && x?.type === y.type && !x.quantization !== !y.quantization;

const isControl = (operator: Operator) => calledSubgraphs(operator).length > 0;

function withoutRelabels(subgraph: Subgraph): Subgraph {
  const relabels = subgraph.operators.filter(isRelabel);
  if (relabels.length === 0) return subgraph;
  const editor = new Editor(subgraph);
  const labels = new Map<OperatorTensor, OperatorTensor["quantization"]>();
  const bareTensors = relabels.flatMap(({ inputs: [x], outputs: [y] }) => (y.quantization ? (x ?? []) : y));
  for (const bare of new Set(bareTensors)) {
    const producer = editor.producer(bare);
    const source = producer && isRelabel(producer) ? producer.inputs[0] : undefined;
    const readers = editor.readers(bare);
    const labelled = source ?? readers.find(isRelabel)?.outputs[0];
    const grid = labelled && gridOfTensor(labelled);
    if (!grid) continue;
    const agreeing = readers.filter((reader) => isRelabel(reader) && isOnGrid(reader.outputs[0], grid));
    const isFree = readers.every((reader) => agreeing.includes(reader) || isControl(reader));
    const canHold = isFree && (!producer || isControl(producer));
    if (canHold) labels.set(bare, labelled.quantization);
    if (source || canHold) for (const reader of agreeing) editor.replace(reader, [source ?? bare]);
    if (source && producer && isFree) editor.replace(producer, [source]);
  }
  return mapTensors(editor.finish(), (tensor) =>
    labels.has(tensor) ? { ...tensor, quantization: labels.get(tensor) } : tensor,
  );
}

export const dropRelabels: OperatorPass = {
  name: "drop relabels",
  run(graph) {
    const subgraphs = graph.subgraphs.map(withoutRelabels);
    return subgraphs.every((subgraph, i) => subgraph === graph.subgraphs[i]) ? graph : { ...graph, subgraphs };
  },
};
