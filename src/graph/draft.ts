import { type Call, type Node, Value } from "./graph.js";
import type { Type } from "./type.js";

/**
 * A graph or region that is still being built, and the only maker of nodes. Its nodes may use the values of the drafts
 * around it, until `capture` closes it. Only the builder may import this file, since it alone knows the ops' types.
 */
export class Draft {
  readonly #inputs: Value[] = [];
  #nodes: Node[] = [];
  #outputs: readonly Value[] = [];

  get inputs(): readonly Value[] {
    return this.#inputs;
  }

  get nodes(): readonly Node[] {
    return this.#nodes;
  }

  get outputs(): readonly Value[] {
    return this.#outputs;
  }

  addInput(type: Type): Value {
    const parameter = new Value(type);
    this.#inputs.push(parameter);
    return parameter;
  }

  append({ op, attrs, inputs }: Call, types: readonly Type[], name: string): readonly Value[] {
    const outputs: Value[] = [];
    const node = { op, attrs, inputs, outputs, name } as Node;
    for (const type of types) outputs.push(new Value(type, undefined, node));
    this.#nodes.push(node);
    return outputs;
  }

  /** A draft with these results, and with those of this one's nodes that `keep` picks. */
  giving(outputs: readonly Value[], keep: (nodes: readonly Node[]) => Node[]): Draft {
    const draft = new Draft();
    for (const input of this.#inputs) draft.#inputs.push(input);
    draft.#nodes = keep(this.#nodes);
    draft.#outputs = outputs;
    return draft;
  }

  /** The values of outer drafts that this one uses. */
  freeValues(): Value[] {
    const own = new Set([...this.#inputs, ...this.#nodes.flatMap((node) => node.outputs)]);
    const used = new Set([...this.#nodes.flatMap((node) => node.inputs), ...this.#outputs]);
    return [...used].filter((value) => !value.constant && !own.has(value));
  }

  /** Takes each of these outer values through one more parameter. */
  capture(values: readonly Value[]): void {
    const parameters = new Map(values.map((value) => [value, this.addInput(value)]));
    const inner = (value: Value) => parameters.get(value) ?? value;
    // No finished graph holds these nodes yet.
    for (const node of this.#nodes) Object.assign(node, { inputs: node.inputs.map(inner) });
    this.#outputs = this.#outputs.map(inner);
  }
}
