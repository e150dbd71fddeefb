/** A rewrite as a pattern, a condition and a replacement, and the pass that applies a list of them. */
import { allNodes, type Call, type Graph, isControl, type Node, type OpName, Uses, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Pass } from "../capabilities.js";
import { valuesOnEdge } from "../on-edge.js";
import { rewrite } from "../rewrite.js";
import type { Pattern, Surroundings } from "./pattern.js";

/** Where a rule is tried: the root's node in the graph that is being rewritten, and who reads what there. */
export interface Site {
  readonly node: Node;
  readonly uses: Uses;
  /** Whether the last bit of the root's result can move a later one by a whole step. */
  isOnEdge(): boolean;
}

/** The root's results, or a call that takes the root's place and on which the rules are tried in turn. */
export type Replacement = Value | readonly Value[] | Call;

interface RuleParts<C extends object> {
  /** Sees the operands as the pass has left them, so that rules build on each other's results. */
  readonly match: Pattern<C>;
  readonly when?: (captures: C, site: Site) => boolean;
  readonly replace: (b: Builder, captures: C, site: Site) => Replacement;
}

export interface NamedRule {
  readonly name: string;
  readonly roots: readonly OpName[];
  holds(call: Call, site: Site, around: Surroundings): boolean;
  apply(b: Builder, call: Call, site: Site, around: Surroundings): Replacement | undefined;
}

/** The first match that meets the condition is replaced. */
export function rule<C extends object>(name: string, { match, when, replace }: RuleParts<C>): NamedRule {
  if (match.roots.length === 0) throw new Error(`The rule "${name}" has no op at its root`);
  const find = (call: Call, site: Site, around: Surroundings) =>
    match.match(call, around).find((captures) => when?.(captures, site) ?? true);
  return {
    name,
    roots: match.roots,
    holds: (call, site, around) => find(call, site, around) !== undefined,
    apply(b, call, site, around) {
      const found = find(call, site, around);
      return found && replace(b, found, site);
    },
  };
}

/** Gives the site of each of a graph's nodes. */
function sitesIn(graph: Graph): (node: Node) => Site {
  const uses = new Uses(graph);
  let onEdge: ReadonlySet<Value> | undefined;
  return (node) => ({
    node,
    uses,
    isOnEdge() {
      onEdge ??= valuesOnEdge(graph);
      return onEdge.has(node.outputs[0]);
    },
  });
}

export interface PatternPass extends Pass {
  readonly rules: readonly NamedRule[];
}

const isCall = (replacement: Replacement): replacement is Call =>
  !(replacement instanceof Value) && "op" in replacement;

/**
 * Tries on each node the rules that have its op at their root, in order. The pass leaves alone a graph in which no
 * node is `worthwhile`, which by default is one with such an op, or in which no rule holds.
 */
export function patternPass(
  name: string,
  rules: readonly NamedRule[],
  worthwhile: (node: Node) => boolean = ({ op }) => rules.some(({ roots }) => roots.includes(op)),
): PatternPass {
  const byRoot = new Map<OpName, NamedRule[]>();
  for (const each of rules) {
    for (const root of each.roots) byRoot.set(root, [...(byRoot.get(root) ?? []), each]);
  }

  function replaced(b: Builder, call: Call, site: Site, around: Surroundings): Value | readonly Value[] | undefined {
    for (const each of byRoot.get(call.op) ?? []) {
      const replacement = each.apply(b, call, site, around);
      if (!replacement) continue;
      return isCall(replacement) ? (replaced(b, replacement, site, around) ?? b.emit(replacement)) : replacement;
    }
    return undefined;
  }

  /** A pattern in a region may reach the values around it, which shows only as the graph is built. */
  function mayHold(site: Site): boolean {
    const { node, uses } = site;
    const around = { isShared: (value: Value) => uses.count(value) > 1 };
    return isControl(node) || !!byRoot.get(node.op)?.some((each) => each.holds(node, site, around));
  }

  function run(graph: Graph): Graph {
    if (!allNodes(graph).some(worthwhile)) return graph;
    const siteOf = sitesIn(graph);
    if (!graph.nodes.some((node) => mayHold(siteOf(node)))) return graph;
    // New values that stand for old ones with several readers.
    const shared = new Set<Value>();
    return rewrite(graph, (b, call, node) => {
      const site = siteOf(node);
      for (const [i, old] of node.inputs.entries()) if (site.uses.count(old) > 1) shared.add(call.inputs[i]);
      // A value from outside a region is computed there whatever becomes of its reader.
      return replaced(b, call, site, { isShared: (value) => shared.has(value) || b.isOuter(value) });
    });
  }

  return { name, run, rules };
}
