import { formatAttribute } from "../../src/graph/attributes.js";
import { allNodes, Graph, type Model, type Node, type Value } from "../../src/graph/graph.js";
import { formatType } from "../../src/graph/type.js";
import { operandNames } from "../../src/ops/operands.js";
import { layerNamer } from "../../src/tasks/layers.js";

/** A graph as plain data without weights, which a worker can hand to the page. */
export type Diagram = readonly Box[];

export interface Box {
  readonly kind: "input" | "node" | "output";
  readonly title: string;
  readonly subtitle: string;
  /** The source's name for the node, and the layer that it belongs to. */
  readonly name: string;
  readonly layer: string;
  readonly details: readonly string[];
  /** Positions in the same diagram. Links would make copying to the page recurse as deep as the graph. */
  readonly sources: readonly number[];
  /** The regions of a loop or branch. */
  readonly inside: Diagram;
}

function detailsOf(node: Node): string[] {
  const { inputs, outputs, attrs } = node;
  const describe = (value: Value) => `${value.constant ? "constant " : ""}${formatType(value)}`;
  const settings = Object.entries(attrs).filter(([, value]) => value !== undefined && !(value instanceof Graph));
  return [
    ...operandNames(node).map((name, slot) => `${name}: ${describe(inputs[slot])}`),
    `out: ${outputs.map(formatType).join(", ")}`,
    ...settings.map(([key, value]) => `${key}: ${formatAttribute(value).slice(0, 200)}`),
  ];
}

/** Leaves out the arithmetic on dynamic sizes, which would crowd the picture and shows in the types anyway. */
function withoutSizes({ nodes, outputs: results }: Graph): Node[] {
  const sizes = new Set<Value>();
  return nodes.filter(({ op, inputs, outputs }) => {
    const isFromSizes = op === "shape" || inputs.every((value) => value.constant || sizes.has(value));
    if (!isFromSizes || outputs.some((value) => value.rank > 1 || results.includes(value))) return true;
    for (const value of outputs) sizes.add(value);
    return false;
  });
}

export function diagramOf({ graph, inputs, outputs }: Model): Diagram {
  const layerOf = layerNamer(allNodes(graph).map(({ name }) => name));

  function draw(graph: Graph, portName: (kind: "input" | "output", index: number) => string, boxes: Box[]): Box[] {
    const origins = new Map<Value, number>();
    const sourcesOf = (values: readonly Value[]) => [...new Set(values.flatMap((value) => origins.get(value) ?? []))];
    const port = (kind: "input" | "output", value: Value, index: number): Box => {
      const title = portName(kind, index);
      const subtitle = formatType(value);
      return {
        kind,
        title,
        subtitle,
        name: title,
        layer: "",
        details: [subtitle],
        sources: sourcesOf([value]),
        inside: [],
      };
    };
    for (const [i, value] of graph.inputs.entries()) origins.set(value, boxes.push(port("input", value, i)) - 1);
    for (const node of withoutSizes(graph)) {
      const inside: Box[] = [];
      for (const [region, value] of Object.entries(node.attrs)) {
        if (value instanceof Graph) draw(value, (kind, index) => `${region} ${kind} ${index}`, inside);
      }
      const { op: title, name } = node;
      const [subtitle = ""] = node.outputs.map(formatType);
      const layer = layerOf(name);
      const details = detailsOf(node);
      const sources = sourcesOf(node.inputs);
      for (const value of node.outputs) origins.set(value, boxes.length);
      boxes.push({ kind: "node", title, subtitle, name, layer, details, sources, inside });
    }
    for (const [i, value] of graph.outputs.entries()) boxes.push(port("output", value, i));
    return boxes;
  }

  return draw(graph, (kind, index) => (kind === "input" ? inputs : outputs)[index], []);
}
