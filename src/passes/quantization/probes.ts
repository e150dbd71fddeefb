/** A graph in which any one group of suspects is rounded, and all else is exact. Its last input says which. */
import { type Call, type Graph, isControl, type Node, type Value } from "../../graph/graph.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Rule } from "../../ops/builder/regions.js";
import { type Calibration, gridFor } from "./calibration.js";
import { roundTo } from "./grid.js";
import { roundDynamically, withRoundedWeights } from "./layers.js";
import type { Network } from "./network.js";
import type { Suspect } from "./plan.js";

export function probed(network: Network, calibration: Calibration, groups: readonly (readonly Suspect[])[]): Graph {
  const { graph, scheme } = network;
  const groupOf = new Map(groups.flatMap((group, index) => group.map((suspect) => [suspect, index] as const)));
  const siteAt = new Map(network.sites.flatMap((site) => site.origins.map((origin) => [origin, site] as const)));
  const kernelOf = new Map(network.kernels.map((kernel) => [kernel.node, kernel]));

  const b = new Builder({ after: graph });
  const inputs = graph.inputs.map((input) => b.input(input, input.name));
  const chosen = b.input({ dtype: "int32", shape: [] });

  function whenChosen(suspect: Suspect | undefined, rounded: () => readonly Value[], exact: () => readonly Value[]) {
    const group = suspect && groupOf.get(suspect);
    return group === undefined ? exact() : b.if(b.equal(chosen, group), rounded, exact);
  }

  function atSite(old: Value, x: Value): Value {
    const site = siteAt.get(old);
    if (!site) return x;
    const rounded = () => [roundTo(b, x, gridFor(network, calibration, site, "int8"))];
    return whenChosen(site, rounded, () => [x])[0];
  }

  function compute(call: Call, node: Node): readonly Value[] {
    const weights = network.weights.get(node);
    if (!weights) return b.emit(call);
    const [x] = call.inputs;
    const span = scheme.dynamicSpan?.(node);
    const [operand] = span
      ? whenChosen(
          kernelOf.get(node),
          () => [roundDynamically(b, x, span)],
          () => [x],
        )
      : [x];
    const taken = { ...call, inputs: call.inputs.with(0, operand) } as Call;
    const withSlots = ([first, ...rest]: readonly (readonly [number, Suspect])[]): readonly Value[] => {
      if (!first) return b.emit(taken);
      const own = new Map([...weights].filter(([slot]) => slot === first[0]));
      const rounded = () => withRoundedWeights(b, taken, node, calibration, { weights: own });
      return whenChosen(first[1], rounded, () => withSlots(rest));
    };
    return withSlots([...weights]);
  }

  const inline = (region: Graph, parameters: readonly Value[]): readonly Value[] =>
    b.inline(
      region,
      parameters.map((x, i) => atSite(region.inputs[i], x)),
      rule,
    );
  const rule: Rule = (_, call, node) => {
    const results = isControl(call) ? b.rebuild(call, inline) : compute(call, node);
    return results.map((y, i) => atSite(node.outputs[i], y));
  };
  return b.finish(inline(graph, inputs));
}
