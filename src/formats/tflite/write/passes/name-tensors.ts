/**
 * Gives each tensor a name that no other in its subgraph has. Callers find inputs and outputs by name, and Circle's
 * tools find every tensor so.
 *
 *   an input or output   →   its name in the signature
 *   any other, "conv"    →   "conv;12", with its number
 */
import { mapTensors } from "../../operators/edit.js";
import type { OperatorPass, OperatorTensor, Signature, Subgraph } from "../../operators/graph.js";

function named(subgraph: Subgraph, signature: Signature | undefined): Subgraph {
  const given = new Map<OperatorTensor, string>();
  for (const { name, position } of signature?.inputs ?? []) given.set(subgraph.inputs[position], name);
  for (const { name, position } of signature?.outputs ?? []) given.set(subgraph.outputs[position], name);
  const reserved = new Set(given.values());
  return mapTensors(subgraph, (tensor, number) => {
    let numbered = `${tensor.name};${number}`;
    while (reserved.has(numbered)) numbered += "_";
    return { ...tensor, name: given.get(tensor) ?? numbered };
  });
}

export const nameTensors: OperatorPass = {
  name: "name tensors",
  run(graph) {
    const signatureOf = (index: number) => graph.signatures.find(({ subgraph }) => subgraph === index);
    return { ...graph, subgraphs: graph.subgraphs.map((subgraph, index) => named(subgraph, signatureOf(index))) };
  },
};
