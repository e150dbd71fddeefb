import { InvalidModelError } from "../../../graph/errors.js";
import type { NodeDef } from "../schema/generated/tensorflow_pb.js";
import { Attributes } from "./attributes.js";
import { refuseUnknownAttributes } from "./structural.js";

/** One output of a node. A graph writes it `node:index`, and a function `node:argument:index`. */
export interface Port {
  /** The same for every spelling: `x` and `x:0` are one port. */
  readonly key: string;
  readonly node: string;
  readonly argument?: string;
  readonly index: number;
}

export interface SourceNode {
  readonly name: string;
  readonly op: string;
  readonly inputs: readonly Port[];
  /** The nodes that run first, though none of their outputs is read. */
  readonly after: readonly string[];
  readonly attrs: Attributes;
  /** For a node that stands for a TF1 loop or branch: what its function attributes would name. */
  readonly routines?: ReadonlyMap<string, Routine>;
}

export type NodeLookup = (name: string) => SourceNode | undefined;

/** A function, or the part of a graph that lies between some tensors and others. */
export interface Routine {
  readonly nodes: NodeLookup;
  readonly params: readonly Port[];
  readonly results: readonly Port[];
  /** The nodes that run for their effect on variables and tables. */
  readonly effects: readonly string[];
}

export function parsePort(text: string): Port {
  const [node, ...rest] = text.split(":");
  const index = Number(rest.pop() ?? 0);
  const [argument] = rest;
  return { key: argument === undefined ? `${node}:${index}` : text, node, argument, index };
}

/** A node that is not in the file, and that takes the place of some that are. */
export function madeNode(
  name: string,
  op: string,
  inputs: readonly Port[],
  rest: Partial<SourceNode> = {},
): SourceNode {
  return { name, op, inputs, after: [], attrs: new Attributes(name, []), ...rest };
}

export function parseNodes(definitions: readonly NodeDef[]): Map<string, SourceNode> {
  const nodes = new Map<string, SourceNode>();
  for (const { name, op, input, attr } of definitions) {
    if (nodes.has(name)) throw new InvalidModelError(`Two nodes are named "${name}"`);
    const inputs = input.filter((text) => !text.startsWith("^")).map(parsePort);
    const after = input.filter((text) => text.startsWith("^")).map((text) => text.slice(1));
    const node = { name, op, inputs, after, attrs: new Attributes(name, attr) };
    refuseUnknownAttributes(node);
    nodes.set(name, node);
  }
  return nodes;
}

/** The nodes that a routine runs, each after those that it depends on. */
export function schedule({ nodes, params, results, effects }: Routine): SourceNode[] {
  const fedPorts = new Set(params.map((port) => port.key));
  const fedNodes = new Set(params.map((port) => port.node));
  const needs = (ports: readonly Port[], after: readonly string[]) =>
    [
      ...ports.filter((port) => !fedPorts.has(port.key)).map((port) => port.node),
      ...after.filter((name) => !fedNodes.has(name)),
    ].values();

  const order: SourceNode[] = [];
  const finished = new Map<string, boolean>();
  const stack: { node?: SourceNode; pending: Iterator<string> }[] = [{ pending: needs(results, effects) }];
  while (stack.length > 0) {
    const { node, pending } = stack[stack.length - 1];
    const { done, value: name } = pending.next();
    if (done) {
      stack.pop();
      if (!node) continue;
      finished.set(node.name, true);
      order.push(node);
    } else if (finished.get(name) === false) {
      throw new InvalidModelError(`Node "${name}" depends on itself`);
    } else if (!finished.has(name)) {
      const next = nodes(name);
      if (!next)
        throw new InvalidModelError(`${node ? `Node "${node.name}"` : "A result"} needs "${name}", which is missing`);
      finished.set(name, false);
      stack.push({ node: next, pending: needs(next.inputs, next.after) });
    }
  }
  return order;
}
