/** A Circle graph may pass a dynamic size along, but can neither compute with it nor carry it through a loop. */
import { refuse } from "../../../graph/errors.js";
import { allNodes, type Node } from "../../../graph/graph.js";
import { fixedSize, isStatic, type Shape } from "../../../graph/shape.js";
import type { Lowering, Pass } from "../../../passes/capabilities.js";
import { refuseNamedSizes } from "../../../passes/lowerings/interface.js";

const LOOPS = new Set<Node["op"]>(["while", "scan", "lstm", "gru", "rnn"]);

/** The sizes that a node could not work without knowing. */
function neededSizes({ op, inputs, outputs }: Node): Shape {
  const passesSizesOn = outputs.every(({ symbolic }) => symbolic);
  const computed = passesSizesOn ? [] : inputs.flatMap(({ symbolic }) => symbolic ?? []);
  if (LOOPS.has(op)) return [...computed, ...inputs.flatMap(({ shape }) => shape)];
  return op === "if" ? [...computed, ...outputs.flatMap(({ shape }) => shape)] : computed;
}

/** Names all the input dimensions that have to be fixed, in one error, before anything else fails for want of them. */
export const requireFixedSizes: Pass = {
  name: "require fixed sizes",
  run(graph) {
    if ([...graph.inputs, ...graph.outputs].some(({ shape }) => shape.includes(0)))
      refuse("Circle's runtime takes no input or output without elements");
    refuseNamedSizes("Circle", allNodes(graph).flatMap(neededSizes));
    return graph;
  },
};

/** For sizes that only lowering turns out to need, and those that depend on the data. */
export const refuseDynamicSizes: Lowering = (_, { op, inputs }, { outputs }) => {
  if (op === "shape") for (const size of inputs[0].shape) fixedSize(size, "in Circle, a size that the model reads");
  if (op === "range") {
    const length = fixedSize(outputs[0].shape[0], "in Circle, the length of a range");
    refuse(`Circle takes a range only as a constant, and this one of ${length} elements is none, or too long for one`);
  }
  if ((LOOPS.has(op) || op === "if") && !outputs.every(({ shape }) => isStatic(shape))) {
    refuse(
      "Circle needs the results of loops and branches to have fixed sizes, and these are known only when the model runs",
    );
  }
  return undefined;
};
