import { countOps, type OpCount } from "../formats/op-counts.js";
import { type DType, isFloat } from "../graph/dtype.js";
import { allNodes, type Graph, type Node } from "../graph/graph.js";

export interface Census {
  nodes: number;
  /** Core ops, the most frequent first. Those in a loop count once. */
  ops: OpCount[];
  /** Elements of the float and quantised constants that are not scalars. */
  parameters: number;
  tables: { name: string; keys: DType; values: DType; size: number }[];
}

export function census(graph: Graph): Census {
  const nodes = allNodes(graph);
  const tables = nodes.filter((node) => node.op === "lookup");
  return {
    nodes: nodes.length,
    ops: countOps(nodes.map(({ op }) => op)),
    parameters: countParameters(nodes),
    tables: tables.map(({ name, inputs: [, keys, values] }) => ({
      name,
      keys: keys.dtype,
      values: values.dtype,
      size: keys.constant?.size ?? 0,
    })),
  };
}

function countParameters(nodes: readonly Node[]): number {
  const weights = nodes.flatMap(({ op, inputs }) =>
    inputs.filter(({ dtype, rank }, index) => rank > 0 && (op === "dequantize" ? index === 0 : isFloat(dtype))),
  );
  return [...new Set(weights.map(({ constant }) => constant))].reduce((sum, tensor) => sum + (tensor?.size ?? 0), 0);
}
