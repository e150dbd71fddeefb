/**
 * Turns the loops of TF1 into `While` nodes. Each variable of such a loop is a cycle in the graph:
 *
 *     Enter ─ Merge ─ Switch(LoopCond) ─ false ─ Exit
 *               │        └ true ─ body ─ NextIteration ┐
 *               └──────────────────────────────────────┘
 *
 * The Enters of one loop share a frame name. An Enter that feeds no Merge brings in a value that never changes.
 */
import { InvalidModelError } from "../../../graph/errors.js";
import { madeNode, type NodeLookup, type Port, parsePort, type Routine, type SourceNode } from "./routine.js";

/** Each of these ops has a twin for references to variables. */
export const isOp = (node: SourceNode | undefined, op: string): node is SourceNode =>
  node?.op === op || node?.op === `Ref${op}`;

interface LoopVariable {
  readonly merge: SourceNode;
  readonly next: Port;
  readonly switches: SourceNode[];
  readonly exits: SourceNode[];
}

interface Frame {
  readonly enters: SourceNode[];
  /** By the name of the Enter. */
  readonly variables: Map<string, LoopVariable>;
  condition?: Port;
}

function findFrames(nodes: ReadonlyMap<string, SourceNode>): Map<string, Frame> {
  const frames = new Map<string, Frame>();
  const all = (op: string) => [...nodes.values()].filter((node) => isOp(node, op));
  const producer = (node: SourceNode, index: number) => nodes.get(node.inputs.at(index)?.node ?? "");
  const frameOf = (enter: SourceNode) => {
    const name = enter.attrs.string("frame_name");
    const frame: Frame = frames.get(name) ?? { enters: [], variables: new Map() };
    frames.set(name, frame);
    return frame;
  };
  for (const enter of all("Enter")) {
    if (enter.inputs.length !== 1) throw new InvalidModelError(`Enter "${enter.name}" does not have one input`);
    frameOf(enter).enters.push(enter);
  }

  const owners = new Map<SourceNode | undefined, [Frame, LoopVariable]>();
  for (const merge of all("Merge")) {
    const sources = merge.inputs.map((port) => nodes.get(port.node));
    const enter = sources.find((node) => isOp(node, "Enter"));
    const next = merge.inputs.find((_, index) => isOp(sources[index], "NextIteration"));
    if (!enter || !next) continue;
    const variable = { merge, next, switches: [], exits: [] };
    frameOf(enter).variables.set(enter.name, variable);
    owners.set(merge, [frameOf(enter), variable]);
  }
  for (const node of all("Switch")) {
    const owner = owners.get(producer(node, 0));
    if (!owner || producer(node, 1)?.op !== "LoopCond") continue;
    owner[0].condition = node.inputs[1];
    owner[1].switches.push(node);
    owners.set(node, owner);
  }
  for (const exit of all("Exit")) owners.get(producer(exit, 0))?.[1].exits.push(exit);
  return frames;
}

/** The graph's nodes, with each Exit reading from a `While` that holds the rest of its loop. */
export function withoutFrames(nodes: ReadonlyMap<string, SourceNode>): NodeLookup {
  const outside = new Map<string, SourceNode>();
  const lookup: NodeLookup = (name) => outside.get(name) ?? nodes.get(name);
  for (const [frameName, { enters, variables, condition }] of findFrames(nodes)) {
    if (!condition) continue;
    const name = `${frameName} (frame)`;
    const params = enters.map((enter) => parsePort(enter.name));
    const inside = new Map<string, SourceNode>();
    const nexts = enters.map((enter, index) => {
      const variable = variables.get(enter.name);
      const param = params[index];
      if (!variable) return param;
      for (const node of [variable.merge, ...variable.switches]) {
        inside.set(node.name, madeNode(node.name, "IdentityN", [param, param]));
      }
      const result = { key: `${name}:${index}`, node: name, index };
      for (const exit of variable.exits) outside.set(exit.name, madeNode(exit.name, "IdentityN", [result]));
      return variable.next;
    });
    // In a function, an Enter is read as `name:output:0`.
    for (const [index, enter] of enters.entries()) {
      inside.set(enter.name, madeNode(enter.name, "IdentityN", [params[index]]));
    }
    const routine = (results: Port[]): Routine => ({
      nodes: (key) => inside.get(key) ?? lookup(key),
      params,
      results,
      effects: [],
    });
    const routines = new Map([
      ["cond", routine([condition])],
      ["body", routine(nexts)],
    ]);
    const inputs = enters.map((enter) => enter.inputs[0]);
    outside.set(name, madeNode(name, "While", inputs, { routines, after: enters.flatMap((enter) => enter.after) }));
  }
  return lookup;
}
