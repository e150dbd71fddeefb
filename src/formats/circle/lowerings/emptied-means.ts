/**
 * `onert` crashes on a mean or a norm over an axis that a slice has emptied, and padding would change their results.
 * So they become sums, which can be padded. Circle computes no sizes, so the terms are counted:
 *
 *   mean(x[2:])   →   sum(x[2:]) / sum(x[2:] = x[2:])
 */
import { isFloat } from "../../../graph/dtype.js";
import { allNodes, type Call, type Graph, type Node, type OpName } from "../../../graph/graph.js";
import { axisMapOf } from "../../../ops/axes/queries.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { definitionOf } from "../../../ops/index.js";
import type { Pass } from "../../../passes/capabilities.js";
import { type Rule, rewrite } from "../../../passes/rewrite.js";
import { emptiedSizes, isAmong } from "./emptied-axes.js";

type Replacement = (b: Builder, call: Call) => ReturnType<Rule>;

const NORMS = new Set<OpName>(["layer_norm", "rms_norm", "instance_norm"]);

const isNorm = ({ op }: Node) => NORMS.has(op);
const isMean = ({ op, inputs }: Node) => op === "reduce_mean" && isFloat(inputs[0].dtype);

function combinedSizes(node: Node) {
  const map = axisMapOf(node);
  return node.inputs[0].shape.filter((_, axis) => map?.roles[map.operands[0]?.[axis] ?? -1] !== "through");
}

/** Replaces the nodes of a kind that combine the positions of an emptied axis. */
function overEmptiedAxes(graph: Graph, isKind: (node: Node) => boolean, replace: Replacement): Graph {
  const isEmptied = isAmong(emptiedSizes(graph));
  const found = new Set(allNodes(graph).filter((node) => isKind(node) && combinedSizes(node).some(isEmptied)));
  if (found.size === 0) return graph;
  return rewrite(graph, (b, call, node) => (found.has(node) ? replace(b, call) : undefined));
}

const spelledOut: Replacement = (b, call) => definitionOf(call).decompose?.(b, call.inputs, call.attrs);

/** A NaN is not counted, but makes the sum NaN anyway. */
const asQuotient: Replacement = (b, call) => {
  if (call.op !== "reduce_mean") return undefined;
  const [x] = call.inputs;
  const ones = b.cast(b.equal(x, x), x.dtype);
  return b.div(b.op("reduce_sum", [x], call.attrs), b.op("reduce_sum", [ones], call.attrs));
};

export const countEmptiedMeans: Pass = {
  name: "count emptied means",
  run: (graph) => overEmptiedAxes(overEmptiedAxes(graph, isNorm, spelledOut), isMean, asQuotient),
};
