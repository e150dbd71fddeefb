/** Removes the operators whose results nothing reads, such as a cast to int64 that its readers have looked through. */
import { subgraphPass } from "../../operators/edit.js";
import { calledSubgraphs, operandsOf } from "../../operators/graph.js";

export const dropUnread = subgraphPass("drop unread operators", (editor) => {
  const read = new Set(editor.subgraph.outputs);
  for (const operator of editor.operators.toReversed()) {
    const isNeeded = operator.outputs.some((y) => read.has(y)) || calledSubgraphs(operator).length > 0;
    if (isNeeded) for (const x of operandsOf(operator)) read.add(x);
    else editor.remove(operator);
  }
});
