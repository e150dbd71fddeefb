/** Finds the constants that training gave, and says how each is laid out. */
import { allNodes, type Call, type Graph, type Node, type Value } from "../../graph/graph.js";
import type { Tensor } from "../../graph/tensor.js";
import { rolesOf } from "../../ops/axes/queries.js";
import { holdsWeights } from "../../ops/operands.js";
import { scaledAxisOf } from "../compress-weights.js";
import type { IntegerScheme } from "./scheme.js";

/** One tensor of weights, for all the nodes that read it along the same axis. */
export interface Weights {
  readonly tensor: Tensor;
  /** Each position along it is a channel that the layer gives, or a row of an embedding. */
  readonly axis: number;
  /** The axis that the layer sums over, besides those of a window. */
  readonly depthAxis: number | undefined;
  readonly readers: readonly Node[];
  readonly sharesScale: boolean;
  readonly addsPairs: boolean;
}

type LayerOp = "conv" | "conv_transpose" | "linear";

/** A product of its first operand with constant weights, plus a constant bias. */
export const isLayer = <C extends Call>(call: C): call is C & Call<LayerOp> =>
  (call.op === "conv" || call.op === "conv_transpose" || call.op === "linear") &&
  !!call.inputs[1].constant &&
  !!call.inputs[2]?.constant;

const isRecurrent = ({ op }: Call) => op === "lstm" || op === "gru" || op === "rnn";

/** A smaller table is no embedding, and its values may have to be exact. */
const SMALLEST_TABLE = 1024;

const isTable = ({ op, inputs: [table] }: Call) => op === "gather" && (table.constant?.size ?? 0) >= SMALLEST_TABLE;

function isQuantizable({ constant }: Value): boolean {
  if (constant?.dtype !== "float32" || constant.size === 0) return false;
  for (const element of constant.transient().numeric) if (!Number.isFinite(element)) return false;
  return true;
}

/** The weights among each node's operands, by slot. */
export type WeightsByNode = ReadonlyMap<Node, ReadonlyMap<number, Weights>>;

export function findWeights(graph: Graph, scheme: IntegerScheme): WeightsByNode {
  const known = new Map<Tensor, (Weights & { readers: Node[] })[]>();
  const byNode = new Map<Node, Map<number, Weights>>();
  for (const node of allNodes(graph).filter((each) => isLayer(each) || isRecurrent(each) || isTable(each))) {
    for (const [slot, operand] of node.inputs.entries()) {
      const tensor = operand.constant;
      const axis = holdsWeights(node, slot) ? scaledAxisOf(node, slot) : undefined;
      if (!tensor || axis === undefined) continue;
      const forms = known.get(tensor) ?? [];
      if (forms.length === 0 && !isQuantizable(operand)) continue;
      const weights = forms.find((form) => form.axis === axis) ?? {
        tensor,
        axis,
        readers: [],
        ...traitsOf(node, slot),
      };
      known.set(tensor, forms.includes(weights) ? forms : [...forms, weights]);
      // A table that is also a layer's weights is rounded as that layer needs it.
      if (!isTable(node)) Object.assign(weights, traitsOf(node, slot));
      weights.readers.push(node);
      byNode.set(node, (byNode.get(node) ?? new Map<number, Weights>()).set(slot, weights));
    }
  }
  return byNode;

  function traitsOf(node: Node, slot: number) {
    const depthAxis = depthAxisOf(node, slot);
    return { depthAxis, sharesScale: !!scheme.sharesScale?.(node), addsPairs: !!scheme.addsPairs?.(node) };
  }
}

/** A window's axes are summed over too, so a convolution's layout says which one holds the channels. */
export function depthAxisOf(call: Call, slot: number): number | undefined {
  if (call.op === "conv") return call.attrs.layout === "channels_first" ? 1 : call.inputs[slot].rank - 1;
  if (call.op === "conv_transpose") return 0;
  const axis = rolesOf(call, slot).indexOf("reduced");
  return axis < 0 ? undefined : axis;
}

export const allWeights = (byNode: WeightsByNode): Weights[] => [
  ...new Set([...byNode.values()].flatMap((slots) => [...slots.values()])),
];

/** The axis of a layer's first operand, and of its result, that holds the channels. */
export const featureAxisOf = (layer: Call<LayerOp>): number =>
  layer.op !== "linear" && layer.attrs.layout === "channels_first" ? 1 : layer.inputs[0].rank - 1;
