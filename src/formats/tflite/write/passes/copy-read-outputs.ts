/**
 * `onert` reuses the memory of a model's output once the last operator has read it, and the GPU accelerator fuses it
 * away. So an output that is read is a copy.
 *
 *   outputs: y, NEG(y)   →   CAST(y), NEG(y)
 */
import { subgraphPass } from "../../operators/edit.js";

export const copyReadOutputs = subgraphPass("copy read outputs", (editor, index) => {
  if (index > 0) return;
  for (const [position, output] of editor.subgraph.outputs.entries()) {
    if (!editor.producer(output) || editor.readers(output).length === 0) continue;
    editor.setOutput(position, editor.atEnd().copy(output));
  }
});
