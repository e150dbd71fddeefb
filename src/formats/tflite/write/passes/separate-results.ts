/**
 * Gives each result of a subgraph a computed tensor of its own.
 *
 *   outputs: y, y, a constant, an input   →   y, CAST(y), CAST(the constant), CAST(the input)
 *
 * A tensor has one name, runtimes hand out only those that they allocate, and a loop copies each result over its
 * parameter in turn. An input may stay where it means itself: in its own place in a loop, or under its own name.
 */
import { editSubgraphs } from "../../operators/edit.js";
import {
  allOperators,
  calledSubgraphs,
  isOneOf,
  type OperatorGraph,
  type OperatorPass,
} from "../../operators/graph.js";

/** The position of the input that an output of a subgraph may be. */
type Twin = (subgraph: number, output: number) => number | undefined;

function twinsOf(graph: OperatorGraph): Twin {
  const inLoops = new Set(allOperators(graph).filter(isOneOf("WHILE")).flatMap(calledSubgraphs));
  return (subgraph, output) => {
    if (inLoops.has(subgraph)) return output;
    const signature = graph.signatures.find((candidate) => candidate.subgraph === subgraph);
    const name = signature?.outputs.find(({ position }) => position === output)?.name;
    return signature?.inputs.find((input) => input.name === name)?.position;
  };
}

export const separateResults: OperatorPass = {
  name: "separate results",
  run(graph) {
    const twinOf = twinsOf(graph);
    return editSubgraphs(graph, (editor, index) => {
      const { inputs, outputs } = editor.subgraph;
      const taken = new Set(inputs);
      for (const [position, output] of outputs.entries()) {
        const producer = editor.producer(output);
        const isStored = (producer?.name === "DEQUANTIZE" ? producer.inputs[0] : output)?.data !== undefined;
        const isShared = isStored || taken.has(output);
        taken.add(output);
        if (!isShared || output === inputs[twinOf(index, position) ?? -1]) continue;
        editor.setOutput(position, editor.atEnd().copy(output));
      }
    });
  },
};
