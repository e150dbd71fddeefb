import type { ModelFile } from "../../src/formats/model-file.js";
import type { Diagram } from "../graph/diagram.js";

/** The diagram of a file's own operators, for the formats that have an operator graph. */
export async function diagramOfFile({ descriptor, source, options }: ModelFile): Promise<Diagram | undefined> {
  if (!descriptor.operators) return undefined;
  const { operatorGraphIn } = await import("../../src/formats/tflite/file-operators.js");
  const { operatorDiagram } = await import("../graph/diagrams/operators.js");
  return operatorDiagram(operatorGraphIn(source), options.signature);
}
