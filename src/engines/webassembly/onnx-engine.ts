import { isFloat, isUnsigned } from "../../graph/dtype.js";
import { allNodes, type Model, type Node, producedBy } from "../../graph/graph.js";
import type { Engine } from "../engine.js";
import { onnxJob } from "../onnx-runtime.js";
import { onnxFiles } from "./files.js";
import { openInWebAssembly } from "./open.js";

export const onnxEngine: Engine = async (file, role) => {
  if (file.format !== "onnx") return undefined;
  const model = await file.modelIfSupported();
  return openInWebAssembly(file, role, {
    runtime: "ONNX Runtime",
    files: onnxFiles,
    obstacle: model && obstacleIn(model),
    limits: /is not a registered function\/op|bad_alloc|failed to allocate/i,
    job: () => onnxJob(file, role),
  });
};

function obstacleIn({ graph }: Model): string | undefined {
  const ports = [...graph.inputs, ...graph.outputs];
  if (ports.some(({ list }) => list)) return "it cannot pass lists in or out";
  if (ports.some(({ dtype }) => dtype === "bfloat16")) return "it cannot pass bfloat16 in or out";
  if (allNodes(graph).some(mayWrapNegativeFloats)) {
    return "it casts a negative float to an unsigned 0, where other builds wrap it";
  }
  return undefined;
}

/** The runtime joins a chain of casts into one, even with its optimiser off. */
function mayWrapNegativeFloats(node: Node): boolean {
  if (node.op !== "cast" || !isUnsigned(node.outputs[0].dtype)) return false;
  let [origin] = node.inputs;
  while (!isFloat(origin.dtype) && origin.producer?.op === "cast") [origin] = origin.producer.inputs;
  const unrounded = producedBy(origin, "round", "floor", "ceil")?.inputs[0] ?? origin;
  return isFloat(origin.dtype) && !producedBy(unrounded, "clip", "min", "max", "relu", "abs");
}
