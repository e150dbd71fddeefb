import type { Editor } from "./edit.js";
import type { Operator, OperatorTensor } from "./graph.js";

/**
 * Gives a function that pins a tensor: it adds a SHAPE of it, whose result nothing reads. That costs no time, and as
 * a second reader, which XNNPACK never takes, it keeps the tensor from being fused away or written over.
 */
export function pinner(editor: Editor): (tensor: OperatorTensor, before?: Operator) => void {
  const pinned = new Set<OperatorTensor>();
  const isPin = ({ name, outputs }: Operator) => name === "SHAPE" && outputs[0].type === "INT32";
  return (tensor, before) => {
    if (pinned.has(tensor) || editor.readers(tensor).some(isPin)) return;
    pinned.add(tensor);
    const place = before ? editor.before(before) : editor.atEnd();
    place.shape(tensor);
  };
}
