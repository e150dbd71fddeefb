import { formatAttribute } from "../graph/attributes.js";
import { Graph, type Value } from "../graph/graph.js";
import { formatType } from "../graph/type.js";
import { operandNames } from "./operands.js";

const ELEMENTS_SHOWN = 8;

/** The graph as text, one node to a line: `%3: float32[batch, 4] = add(x=%1, y=%2)`. */
export function printGraph(graph: Graph): string {
  const ids = new Map<Value, string>();
  const lines: string[] = [];

  const define = (value: Value) => {
    ids.set(value, `%${ids.size}`);
    return `${ids.get(value)}: ${formatType(value)}${value.symbolic ? ` {${value.symbolic.join(", ")}}` : ""}`;
  };
  const mention = (value: Value) => {
    const { constant } = value;
    if (!constant) return ids.get(value) ?? "%undefined";
    if (constant.size > ELEMENTS_SHOWN) return formatType(value);
    const elements = Array.from(constant.data, (x) => (typeof x === "string" ? JSON.stringify(x) : x));
    return value.rank ? `${formatType(value)}{${elements.join(", ")}}` : `${value.dtype}{${elements}}`;
  };
  const print = (label: string, { inputs, nodes, outputs }: Graph, indent: string) => {
    lines.push(`${indent}${label}(${inputs.map(define).join(", ")}) {`);
    for (const node of nodes) {
      const attributes = Object.entries(node.attrs).filter(([, value]) => value !== undefined);
      const plain = attributes.filter(([, value]) => !(value instanceof Graph));
      const operands = [
        ...operandNames(node).map((name, slot) => `${name}=${mention(node.inputs[slot])}`),
        ...plain.map(([key, value]) => `${key}=${formatAttribute(value)}`),
      ];
      const origin = node.name && `  # ${JSON.stringify(node.name)}`;
      lines.push(`${indent}  ${node.outputs.map(define).join(", ")} = ${node.op}(${operands.join(", ")})${origin}`);
      for (const [key, value] of attributes) if (value instanceof Graph) print(key, value, `${indent}    `);
    }
    lines.push(`${indent}  return ${outputs.map(mention).join(", ")}`, `${indent}}`);
  };

  print("graph", graph, "");
  return lines.join("\n");
}
