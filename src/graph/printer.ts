import { Graph, type Value } from "./graph.js";
import { formatType } from "./type.js";

const ELEMENTS_SHOWN = 8;

/** The graph as text, one node to a line: `%3: float32[batch, 4] = add(%1, %2)`. */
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
        ...node.inputs.map(mention),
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

/** Text that differs for any two attribute values that differ. */
export function formatAttribute(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(formatAttribute).join(", ")}]`;
  const entries = (value instanceof Map ? [...value] : Object.entries(value)).filter(([, item]) => item !== undefined);
  const fields = entries.map(([key, item]) => `${key}: ${formatAttribute(item)}`);
  return `{${fields.sort().join(", ")}}`;
}
