/** A rewrite as a pattern, a condition and a replacement, and the pass that applies a list of them. */
import { allNodes, type Call, type Graph, type Node, type OpName, Uses, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Pass } from "../capabilities.js";
import { valuesOnEdge } from "../on-edge.js";
import { type Rule, rulePass } from "../rewrite.js";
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
  apply(b: Builder, call: Call, site: Site, around: Surroundings): Replacement | undefined;
}

/** The first match that meets the condition is replaced. */
export function rule<C extends object>(name: string, { match, when, replace }: RuleParts<C>): NamedRule {
  if (match.roots.length === 0) throw new Error(`The rule "${name}" has no op at its root`);
  return {
    name,
    roots: match.roots,
    apply(b, call, site, around) {
      const found = match.match(call, around).find((captures) => when?.(captures, site) ?? true);
      return found && replace(b, found, site);
    },
  };
}

export interface PatternPass extends Pass {
  readonly rules: readonly NamedRule[];
}

const isCall = (replacement: Replacement): replacement is Call =>
  !(replacement instanceof Value) && "op" in replacement;

/**
 * Tries on each node the rules that have its op at their root, in order. The pass leaves alone a graph in which no
 * node is `worthwhile`, which by default is one with such an op.
 */
export function patternPass(
  name: string,
  rules: readonly NamedRule[],
  worthwhile?: (node: Node) => boolean,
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

  function ruleFor(graph: Graph): Rule {
    const uses = new Uses(graph);
    // New values that stand for old ones with several readers.
    const shared = new Set<Value>();
    let onEdge: ReadonlySet<Value> | undefined;
    return (b, call, node) => {
      const isOnEdge = () => {
        onEdge ??= valuesOnEdge(allNodes(graph));
        return onEdge.has(node.outputs[0]);
      };
      for (const [i, old] of node.inputs.entries()) if (uses.count(old) > 1) shared.add(call.inputs[i]);
      // A value from outside a region is computed there whatever becomes of its reader.
      return replaced(
        b,
        call,
        { node, uses, isOnEdge },
        { isShared: (value) => shared.has(value) || b.isOuter(value) },
      );
    };
  }

  return { ...rulePass(name, worthwhile ?? ((node) => byRoot.has(node.op)), ruleFor), rules };
}
