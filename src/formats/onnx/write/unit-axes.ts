/**
 * ONNX's recurrent layers have an axis for the direction, which the graph's lack. Where a model's states have it too, the
 * nodes that take it off and put it back are left out:
 *
 *   Unsqueeze(Squeeze(x, axes), axes)   →   x
 */
import { GraphWriter, type OnnxNode } from "./graph-writer.js";

/** The axes are an operand from opset 13 on, where equal constants share a name. */
const axesOf = ({ input, attributes }: OnnxNode) => input[1] ?? JSON.stringify(attributes.axes);

function rename({ nodes }: GraphWriter, names: ReadonlyMap<string, string>): void {
  for (const { input, output, attributes } of nodes) {
    for (const list of [input, output]) for (const [i, name] of list.entries()) list[i] = names.get(name) ?? name;
    for (const attribute of Object.values(attributes)) if (attribute instanceof GraphWriter) rename(attribute, names);
  }
}

export function cancelUnitAxes(graph: GraphWriter): void {
  const squeezes = new Map(
    graph.nodes.filter(({ opType }) => opType === "Squeeze").map((node) => [node.output[0], node]),
  );
  const names = new Map<string, string>();
  const touched = new Set<string>();
  graph.nodes = graph.nodes.filter((node) => {
    const earlier = node.opType === "Unsqueeze" ? squeezes.get(node.input[0]) : undefined;
    if (!earlier || axesOf(earlier) !== axesOf(node)) return true;
    const ends = [node.output[0], earlier.input[0]];
    // An input or an output keeps its name.
    const dropped = ends.find((name) => graph.computed.has(name));
    const kept = ends.find((name) => name !== dropped);
    if (dropped === undefined || kept === undefined || ends.some((name) => touched.has(name))) return true;
    names.set(dropped, kept);
    graph.computed.delete(dropped);
    for (const name of ends) touched.add(name);
    return false;
  });
  rename(graph, names);
}
