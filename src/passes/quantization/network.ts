/**
 * A graph as quantisation sees it. **Kernels** are what computes, in one precision or another. **Sites** lie between them:
 * each is a set of values that share a grid, because only moves or a loop's steps separate them.
 */
import { allNodes, type Graph, isControl, type Node, splatOf, Uses, type Value } from "../../graph/graph.js";
import { whileOperands } from "../../ops/control.js";
import { definitionOf } from "../../ops/index.js";
import { dataOperands } from "../../ops/operands.js";
import type { IntegerScheme } from "./scheme.js";
import { findWeights, type WeightsByNode } from "./weights.js";

export interface Site {
  /** Where its elements come about. Calibration looks at these, and they are what is rounded. */
  readonly origins: readonly Value[];
  readonly values: readonly Value[];
}

export interface Kernel {
  /**
   * - `compute`: its operands and its result each have a grid of their own.
   * - `join`: it puts elements of several operands side by side, which therefore share the result's grid.
   * - `carry`: one value that a loop hands from step to step.
   * - `port`: an input or output that is an integer.
   */
  readonly kind: "compute" | "join" | "carry" | "port";
  readonly node?: Node;
  readonly inputs: readonly Value[];
  /** Behind the activation, if the kernel applies one. */
  readonly outputs: readonly Value[];
}

/** The positions of an input, and of the output that it takes on the next call. */
export interface StateLink {
  readonly input: number;
  readonly output: number;
}

const isActivationValue = (value: Value) => value.dtype === "float32" && !value.constant && !value.list;

/** These average, and stay on their operand's grid. */
const averages = ({ op }: Node) => op === "average_pool" || op === "resize";

const keepsGrid = (node: Node) => averages(node) || !!definitionOf(node).moves || !!definitionOf(node).picks;

const TAKES_PART = new Set<Node["op"]>(["slice", "split", "gather", "gather_nd"]);
const HAS_ACTIVATION = new Set<Node["op"]>(["conv", "conv_transpose", "linear", "add", "sub", "mul"]);

/** A padding of zeros lies on every grid. One that no maximum picks may be the lowest level as well. */
const padsHarmlessly = ({ inputs: [, , fill] }: Node) => splatOf(fill) === 0 || (splatOf(fill) ?? 0) < -1e38;

/** Whether a node gives its one operand's elements on, in whatever precision it gets them. */
function follows(node: Node): boolean {
  if (node.op === "relu" || !keepsGrid(node) || !node.outputs.every(isActivationValue)) return false;
  const [first, ...others] = dataOperands(node);
  return !!first && isActivationValue(first) && (node.op === "pad" ? padsHarmlessly(node) : others.length === 0);
}

export class Network {
  readonly nodes: readonly Node[];
  readonly uses: Uses;
  readonly weights: WeightsByNode;
  readonly kernels: Kernel[] = [];
  readonly sites: readonly Site[];
  /** The nodes that take the precision of their operand. */
  readonly followers = new Set<Node>();
  /** Each activation that is part of the kernel before it. */
  readonly fused = new Map<Node, Kernel>();
  /** What goes in, and what comes back in its place, for each loop and each state. */
  readonly cycles: { readonly from: Value; readonly to: Value }[] = [];
  readonly #parents = new Map<Value, Value>();
  readonly #derived = new Set<Value>();
  readonly #sites = new Map<Value, Site>();

  constructor(
    readonly graph: Graph,
    readonly scheme: IntegerScheme,
    { states, integerPorts }: { states: readonly StateLink[]; integerPorts: boolean },
  ) {
    this.nodes = allNodes(graph);
    this.uses = new Uses(graph);
    this.weights = findWeights(graph, scheme);
    for (const node of this.nodes) this.#add(node);
    for (const { input, output } of states) this.cycles.push({ from: graph.inputs[input], to: graph.outputs[output] });
    if (integerPorts) this.#addPorts(states);
    this.sites = this.#gatherSites();
  }

  siteOf(value: Value): Site {
    const site = this.#sites.get(this.#rootOf(value));
    if (!site) throw new Error("A value belongs to no kernel");
    return site;
  }

  givenBy({ kind, outputs }: Kernel): readonly Value[] {
    return kind === "port" ? outputs.filter(({ producer }) => !producer) : outputs;
  }

  /** What a kernel takes, as other kernels gave it before any followers. */
  takenBy({ kind, inputs, outputs }: Kernel): Value[] {
    return (kind === "port" ? outputs : inputs).map((taken) => {
      let x = taken;
      while (x.producer && this.followers.has(x.producer)) [x] = x.producer.inputs;
      return x;
    });
  }

  #add(node: Node): void {
    if (isControl(node)) this.#addLoop(node);
    else if (follows(node)) this.#addFollower(node);
    else if (!this.fused.has(node)) this.#addKernel(node);
  }

  #addFollower(node: Node): void {
    this.followers.add(node);
    // A part may have a far smaller range than the whole.
    if (TAKES_PART.has(node.op)) return;
    for (const y of node.outputs) {
      this.#join(node.inputs[0], y);
      if (!averages(node)) this.#derived.add(y);
    }
  }

  #addKernel(node: Node): void {
    const activation = this.#activationAfter(node);
    const inputs = dataOperands(node).filter(isActivationValue);
    const outputs = (activation ?? node).outputs.filter(isActivationValue);
    if (inputs.length + outputs.length === 0) return;
    const kernel: Kernel = { kind: keepsGrid(node) && node.op !== "relu" ? "join" : "compute", node, inputs, outputs };
    this.kernels.push(kernel);
    if (activation) this.fused.set(activation, kernel);
    if (node.op === "update_slice" && isActivationValue(node.inputs[0])) this.#join(node.inputs[0], outputs[0]);
  }

  #activationAfter(node: Node): Node | undefined {
    const reader = HAS_ACTIVATION.has(node.op) ? this.uses.only(node.outputs[0]) : undefined;
    const isClamp = reader?.op === "relu" || (reader?.op === "clip" && reader.attrs.min <= 0 && reader.attrs.max > 0);
    return isClamp ? reader : undefined;
  }

  #addLoop(node: Node): void {
    if (node.op !== "while") return;
    const { body, carried } = node.attrs;
    const { initial, whole } = whileOperands(node.inputs, node.attrs);
    for (const [i, operand] of [...initial, ...whole].entries()) {
      const parameter = body.inputs[i];
      if (!isActivationValue(parameter)) continue;
      const ends = i < carried ? [body.outputs[1 + i], node.outputs[i]] : [];
      if (i < carried) this.cycles.push({ from: parameter, to: ends[0] });
      if (!this.scheme.carriesIntegers) continue;
      for (const value of [operand, ...ends].filter(isActivationValue)) this.#join(parameter, value);
      for (const value of [parameter, ...ends.slice(1)]) this.#derived.add(value);
      this.kernels.push({ kind: "carry", node, inputs: [], outputs: [parameter] });
    }
  }

  /** A state and its next value are one port, so they get one type and one scale. */
  #addPorts(states: readonly StateLink[]): void {
    const { inputs, outputs } = this.graph;
    const pairs = states.map(({ input, output }) => [inputs[input], outputs[output]]);
    const singles = [...inputs, ...outputs].filter((value) => !pairs.flat().includes(value)).map((value) => [value]);
    for (const ends of [...pairs, ...singles].filter((values) => values.every(isActivationValue))) {
      for (const end of ends) this.#join(ends[0], end);
      this.kernels.push({ kind: "port", inputs: [], outputs: ends });
    }
  }

  #rootOf(value: Value): Value {
    let root = value;
    for (let parent = this.#parents.get(root); parent; parent = this.#parents.get(root)) root = parent;
    return root;
  }

  #join(first: Value, second: Value): void {
    const root = this.#rootOf(first);
    const other = this.#rootOf(second);
    if (root !== other) this.#parents.set(other, root);
  }

  #gatherSites(): Site[] {
    const ends = this.kernels.flatMap(({ inputs, outputs }) => [...inputs, ...outputs]);
    const members = new Map<Value, Value[]>();
    for (const value of new Set([...ends, ...this.#parents.keys(), ...this.#parents.values()])) {
      const values = members.get(this.#rootOf(value)) ?? [];
      values.push(value);
      members.set(this.#rootOf(value), values);
    }
    for (const [root, values] of members) {
      const origins = values.filter((value) => !this.#derived.has(value));
      this.#sites.set(root, { origins: origins.length > 0 ? origins : [root], values });
    }
    return [...this.#sites.values()];
  }
}
