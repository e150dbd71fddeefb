/**
 * Turns the branches of TF1 into `If` nodes. A `Switch` sends its input to one of two outputs, only the nodes that
 * depend on that output run, and a `Merge` passes on whichever of its two inputs was computed:
 *
 *     x ─ Switch(p) ┬ false ─ … ┬ Merge        →        If(p, x)
 *                   └ true ── … ┘
 *
 * Merges whose branches share a node become one `If`. Branches inside a branch are left for when that is read.
 */
import { isOp } from "./frames.js";
import { madeNode, type Port, parsePort, type Routine, type SourceNode, schedule } from "./routine.js";

/** A value is computed only if the outermost of the `depth` Switches above it takes `side`. */
interface Guard {
  readonly predicate: Port;
  readonly side: boolean;
  readonly depth: number;
}

interface Branching {
  readonly predicate: Port;
  readonly members: SourceNode[];
  /** Each Merge with its input from the true side and from the false side. */
  readonly merges: [SourceNode, Port, Port][];
}

/** Sets of names that can be joined. */
class Groups {
  private readonly parents = new Map<string, string>();

  leader(name: string): string {
    const path: string[] = [];
    let leader = name;
    for (let up = this.parents.get(leader); up !== undefined; up = this.parents.get(leader)) {
      path.push(leader);
      leader = up;
    }
    for (const step of path) this.parents.set(step, leader);
    return leader;
  }

  join(one: string, other: string): void {
    const a = this.leader(one);
    const b = this.leader(other);
    if (a !== b) this.parents.set(a, b);
  }
}

/** `gates` are the outermost Switches. */
function findBranchings(order: readonly SourceNode[]): { branchings: Branching[]; gates: Map<string, SourceNode> } {
  const gates = new Map<string, SourceNode>();
  const guards = new Map<string, Guard>();
  const origins = new Map<string, Port>();
  const origin = (port: Port) => origins.get(port.node) ?? port;
  const guardOf = (port: Port): Guard | undefined => {
    const gate = gates.get(port.node);
    const side = port.index === 1 || port.argument === "output_true";
    return gate ? { predicate: origin(gate.inputs[1]), side, depth: 1 } : guards.get(port.node);
  };
  const groups = new Groups();
  const members: SourceNode[] = [];
  const merges: [Port, SourceNode, Port, Port][] = [];

  for (const node of order) {
    const { name, inputs } = node;
    if (node.op === "Identity" && inputs.length === 1) origins.set(name, origin(inputs[0]));
    const above = [...inputs.map(guardOf), ...node.after.map((other) => guards.get(other))].filter((guard) => !!guard);
    if (above.length === 0) {
      if (isOp(node, "Switch") && inputs.length === 2) gates.set(name, node);
      continue;
    }
    for (const other of [...inputs.map((port) => port.node), ...node.after]) {
      if (guards.has(other)) groups.join(name, other);
    }
    const deepest = above.reduce((a, b) => (b.depth > a.depth ? b : a));
    const closes = isOp(node, "Merge") && inputs.length === 2;
    let { depth } = deepest;
    if (isOp(node, "Switch")) depth++;
    if (closes) depth--;
    if (depth > 0) {
      guards.set(name, { ...deepest, depth });
      members.push(node);
      continue;
    }
    const [first, second] = inputs.map(guardOf);
    if (first && second && first.side !== second.side && first.predicate.key === second.predicate.key) {
      merges.push([first.predicate, node, inputs[first.side ? 0 : 1], inputs[first.side ? 1 : 0]]);
    }
  }

  const branchings = new Map<string, Branching>();
  for (const [predicate, ...merge] of merges) {
    const leader = groups.leader(merge[0].name);
    const branching = branchings.get(leader) ?? { predicate, members: [], merges: [] };
    branching.merges.push(merge);
    branchings.set(leader, branching);
  }
  for (const node of members) branchings.get(groups.leader(node.name))?.members.push(node);
  // A Switch on another predicate cannot be read as a plain input. Left as it is, it is refused by name.
  const consistent = ({ predicate, members, merges }: Branching) =>
    [...members, ...merges.map(([merge]) => merge)]
      .flatMap((node) => node.inputs.map(guardOf))
      .every((guard) => !guard || guard.predicate.key === predicate.key);
  return { branchings: [...branchings.values()].filter(consistent), gates };
}

/** The `If`, and what takes the place of each Merge. */
function ifNodes({ predicate, members, merges }: Branching, gates: ReadonlyMap<string, SourceNode>): SourceNode[] {
  const name = `${merges[0][0].name} (branch)`;
  const names = new Set(members.map((node) => node.name));
  const captured = new Map<string, Port>();
  const after = new Set(merges.flatMap(([merge]) => merge.after).filter((other) => !names.has(other)));
  const capture = (port: Port) => {
    if (names.has(port.node)) return port;
    const gate = gates.get(port.node);
    for (const other of gate?.after ?? []) after.add(other);
    const source = gate?.inputs[0] ?? port;
    captured.set(source.key, source);
    return source;
  };
  const inside = new Map<string, SourceNode>();
  for (const node of members) {
    for (const other of node.after) if (!names.has(other)) after.add(other);
    const inner = node.after.filter((other) => names.has(other));
    inside.set(node.name, { ...node, inputs: node.inputs.map(capture), after: inner });
  }
  const onTrue = merges.map(([, port]) => capture(port));
  const onFalse = merges.map(([, , port]) => capture(port));
  const params = [...captured.values()];
  const routine = (results: Port[]): Routine => ({ nodes: (key) => inside.get(key), params, results, effects: [] });
  const routines = new Map([
    ["then_branch", routine(onTrue)],
    ["else_branch", routine(onFalse)],
  ]);
  return [
    madeNode(name, "If", [predicate, ...params], { routines, after: [...after] }),
    ...merges.map(([merge], index) => madeNode(merge.name, "Identity", [parsePort(`${name}:${index}`)])),
  ];
}

/** Like `schedule`, with each outermost branching as one `If` node. */
export function scheduleWithoutSwitches(routine: Routine): SourceNode[] {
  const order = schedule(routine);
  if (!order.some((node) => isOp(node, "Merge"))) return order;
  const { branchings, gates } = findBranchings(order);
  const made = new Map(branchings.flatMap((branching) => ifNodes(branching, gates)).map((node) => [node.name, node]));
  return schedule({ ...routine, nodes: (name) => made.get(name) ?? routine.nodes(name) });
}
