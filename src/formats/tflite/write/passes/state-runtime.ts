/** Writes `min_runtime_version`: the oldest release of TensorFlow Lite that has all the operators' versions. */
import { allOperators, type OperatorPass } from "../../operators/graph.js";
import { versionOf } from "../versions.js";

/** Tools expect a buffer of this size, filled up with zeros. */
const FIELD_BYTES = 16;

function inOrder(a: string, b: string): number {
  const [first, second] = [a, b].map((release) => release.split(".").map(Number));
  return first[0] - second[0] || first[1] - second[1];
}

export const stateRuntime: OperatorPass = {
  name: "state the runtime",
  run(graph) {
    const releases = new Set(allOperators(graph).map((operator) => versionOf(operator).release));
    const newest = [...releases].sort(inOrder).at(-1) ?? "1.5";
    const data = new TextEncoder().encode(`${newest}.0`.padEnd(FIELD_BYTES, "\0"));
    return { ...graph, metadata: [{ name: "min_runtime_version", data }] };
  },
};
