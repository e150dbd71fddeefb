/** Finds the layers whose channels can each be scaled, because all that follows passes a factor on to depthwise layers. */
import { allNodes, type Graph, type Node, splatOf, Uses, type Value } from "../../graph/graph.js";
import { sameShape } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import { rolesOf } from "../../ops/axes/queries.js";
import { depthAxisOf, featureAxisOf, isLayer } from "./weights.js";

export interface Chain {
  readonly layer: Node<"conv" | "linear">;
  /** The layer's result, and all that has its factors. */
  readonly values: readonly Value[];
  /** The layers that take the factors back. */
  readonly takers: readonly Node<"conv" | "linear">[];
  /** Nodes that need the layer's true result, as the sigmoid of x·σ(x) does. */
  readonly gates: readonly Node[];
}

const PASSING = new Set<Node["op"]>(["relu", "leaky_relu", "max_pool", "average_pool", "reduce_mean", "pad"]);

function passesFactors(node: Node, x: Value, axis: number): boolean {
  const [y] = node.outputs;
  if (node.op === "mul") return node.inputs[0] !== node.inputs[1] && sameShape(x.shape, y.shape);
  if (!PASSING.has(node.op) || y.rank !== x.rank || y.shape[axis] !== x.shape[axis]) return false;
  return node.op === "pad" ? splatOf(node.inputs[2]) === 0 : rolesOf(node, 0)[axis] === "through";
}

const isDepthwise = (layer: Node) => layer.op === "conv" && layer.inputs[1].shape[depthAxisOf(layer, 1) ?? 0] === 1;

const isGate = ({ op, inputs }: Node) =>
  op === "sigmoid" || op === "hard_swish" || (op === "add" && inputs.some((x) => splatOf(x) !== undefined));

/** With `hasGates`, a chain may cost one more multiplication. */
export function channelChains(graph: Graph, { hasGates }: { hasGates: boolean }): Chain[] {
  const nodes = allNodes(graph);
  const uses = new Uses(graph);
  const readings = new Map<Tensor | undefined, number>();
  for (const { constant } of nodes.flatMap(({ inputs }) => inputs))
    readings.set(constant, (readings.get(constant) ?? 0) + 1);
  const isScalable = (node: Node): node is Node<"conv" | "linear"> =>
    isLayer(node) && node.op !== "conv_transpose" && readings.get(node.inputs[1].constant) === 1;

  const claimed = new Set<Value>();
  function chainFrom(layer: Node<"conv" | "linear">): Chain[] {
    const axis = featureAxisOf(layer);
    const values = [...layer.outputs];
    const takers: Node<"conv" | "linear">[] = [];
    const gates: Node[] = [];
    for (const x of values) {
      if (uses.isResult(x) || claimed.has(x) || values.indexOf(x) !== values.lastIndexOf(x)) return [];
      for (const reader of uses.readers(x)) {
        if (isScalable(reader) && isDepthwise(reader) && featureAxisOf(reader) === axis) takers.push(reader);
        else if (passesFactors(reader, x, axis)) values.push(reader.outputs[0]);
        else if (hasGates && x === values[0] && isGate(reader)) gates.push(reader);
        else return [];
      }
      // Its gate is inside it, and its result has the factors.
      if (x === values[0])
        values.push(...gates.filter(({ op }) => op === "hard_swish").flatMap(({ outputs }) => outputs));
    }
    if (takers.length === 0) return [];
    for (const x of values) claimed.add(x);
    return [{ layer, values, takers, gates }];
  }
  return nodes.filter(isScalable).flatMap(chainFrom);
}
