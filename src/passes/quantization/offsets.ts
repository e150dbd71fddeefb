/**
 * Rounding an activation does not always average out. A channel that hardly varies is rounded the same way every time, and
 * the next layer may amplify that. This graph runs a plan beside the float model, and gives each layer's offset. It takes each
 * offset away as it goes, so that the later layers show only their own.
 */
import type { Graph, Node, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Rule } from "../../ops/builder/regions.js";
import { Application } from "./apply-plan.js";
import type { Calibration } from "./calibration.js";
import type { Network } from "./network.js";
import type { Plan } from "./plan.js";
import { featureAxisOf, isLayer } from "./weights.js";

/** The graph's one result has the mean offset of each channel, for one of the `layers` after the other. Loops are left out. */
export function offsetsGraph(network: Network, calibration: Calibration, plan: Plan): { graph: Graph; layers: Node[] } {
  const { graph } = network;
  const isRounded = (node: Node) =>
    [...(network.weights.get(node)?.values() ?? [])].some((each) => !plan.floatWeights.has(each));
  const outermost = new Set(graph.nodes.filter((node) => calibration.drifts.has(node) && isRounded(node)));
  const b = new Builder({ after: graph });
  const inputs = graph.inputs.map((input) => b.input(input, input.name));

  const exact = new Map<Node, Value>();
  const remember: Rule = (_, call, node) => {
    if (outermost.has(node)) exact.set(node, b.emit(call)[0]);
    return exact.get(node);
  };
  b.inline(graph, inputs, remember);

  const offsets = new Map<Node, Value>();
  function afterKernel(node: Node, y: Value): Value {
    const wanted = exact.get(node);
    if (!wanted || !isLayer(node)) return y;
    const others = indices(y.rank).filter((axis) => axis !== featureAxisOf(node));
    const offset = b.mean(b.sub(y, wanted), others, true);
    offsets.set(node, b.reshape(offset, [-1]));
    return b.sub(y, offset);
  }
  new Application(network, calibration, plan, { afterKernel }).inline(b, inputs);
  return {
    graph: b.finish([b.concat([b.zeros([0], "float32"), ...offsets.values()], 0)]),
    layers: [...offsets.keys()],
  };
}
