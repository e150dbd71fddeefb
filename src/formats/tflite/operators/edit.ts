import {
  type Operator,
  type OperatorGraph,
  type OperatorPass,
  type OperatorTensor,
  operandsOf,
  type Subgraph,
  tensorsByOperator,
} from "./graph.js";
import { OperatorList } from "./list.js";

interface Links {
  readonly producers: ReadonlyMap<OperatorTensor, Operator>;
  readonly readers: ReadonlyMap<OperatorTensor, readonly Operator[]>;
  readonly outputs: ReadonlySet<OperatorTensor>;
}

function linksOf({ operators, outputs }: Subgraph): Links {
  const producers = new Map<OperatorTensor, Operator>();
  const readers = new Map<OperatorTensor, Operator[]>();
  for (const operator of operators) {
    for (const result of operator.outputs) producers.set(result, operator);
    for (const operand of operandsOf(operator)) {
      const known = readers.get(operand);
      if (known) known.push(operator);
      else readers.set(operand, [operator]);
    }
  }
  return { producers, readers, outputs: new Set(outputs) };
}

function usedTensors({ inputs, operators, outputs }: Omit<Subgraph, "tensors">): Set<OperatorTensor> {
  const used = new Set([...inputs, ...outputs]);
  for (const operator of operators) {
    for (const tensor of [...operandsOf(operator), ...operator.outputs]) used.add(tensor);
  }
  return used;
}

/**
 * Collects changes to one subgraph, which `finish` makes all at once. Until then, every question is answered
 * about the subgraph as it was given.
 */
export class Editor {
  #links?: Links;
  #changed = false;
  readonly #inputs: OperatorTensor[];
  readonly #outputs: OperatorTensor[];
  readonly #inserted = new Map<Operator | "start" | "end", OperatorList>();
  /** `undefined` for one that is removed. */
  readonly #replaced = new Map<Operator, Operator | undefined>();
  readonly #redirected = new Map<OperatorTensor, OperatorTensor>();

  constructor(readonly subgraph: Subgraph) {
    this.#inputs = [...subgraph.inputs];
    this.#outputs = [...subgraph.outputs];
  }

  get operators(): readonly Operator[] {
    return this.subgraph.operators;
  }

  private get links(): Links {
    this.#links ??= linksOf(this.subgraph);
    return this.#links;
  }

  producer(tensor: OperatorTensor | undefined): Operator | undefined {
    return tensor && this.links.producers.get(tensor);
  }

  /** An operator stands here once for each time that it takes the tensor. */
  readers(tensor: OperatorTensor): readonly Operator[] {
    return this.links.readers.get(tensor) ?? [];
  }

  /** How often the tensor is read, with one more if it is an output of the subgraph. */
  uses(tensor: OperatorTensor): number {
    return this.readers(tensor).length + (this.links.outputs.has(tensor) ? 1 : 0);
  }

  /** Where to add operators that run just before this one. Their results are named after its own. */
  before(operator: Operator): OperatorList {
    return this.listAt(operator, operator.outputs.at(0));
  }

  atStart(): OperatorList {
    return this.listAt("start", this.#inputs.at(-1));
  }

  atEnd(): OperatorList {
    return this.listAt("end", this.operators.at(-1)?.outputs.at(0));
  }

  private listAt(place: Operator | "start" | "end", namesake: OperatorTensor | undefined): OperatorList {
    const list = this.#inserted.get(place) ?? new OperatorList(namesake?.name ?? "parameter");
    this.#inserted.set(place, list);
    this.#changed = true;
    return list;
  }

  /** Replaces the given parts of an operator. */
  update<O extends Operator>(operator: O, parts: Partial<O>): void {
    const current: Operator = this.#replaced.get(operator) ?? operator;
    const changes: object = parts;
    this.#replaced.set(operator, { ...current, ...changes });
    this.#changed = true;
  }

  /** Removes an operator whose results nothing reads. */
  remove(operator: Operator): void {
    this.#replaced.set(operator, undefined);
    this.#changed = true;
  }

  /** Removes an operator. Whatever read its results reads `results` instead. */
  replace(operator: Operator, results: readonly OperatorTensor[]): void {
    this.remove(operator);
    for (const [i, old] of operator.outputs.entries()) this.#redirected.set(old, results[i]);
  }

  addInput(tensor: OperatorTensor): void {
    this.#inputs.push(tensor);
    this.#changed = true;
  }

  setOutput(position: number, tensor: OperatorTensor): void {
    this.#outputs[position] = tensor;
    this.#changed = true;
  }

  /** New tensors are numbered where their operators stand. Those that the changes leave unused go. */
  finish(): Subgraph {
    const { subgraph } = this;
    if (!this.#changed) return subgraph;
    const tensors = new Set(this.#inputs);
    const operators: Operator[] = [];
    const append = (some: Iterable<Operator>, theirs: Iterable<OperatorTensor>) => {
      for (const operator of some) operators.push(this.rewired(operator));
      for (const tensor of theirs) tensors.add(tensor);
    };
    const appendInserted = (place: Operator | "start" | "end") => {
      const list = this.#inserted.get(place);
      if (list) append(list.operators, list.tensors);
    };

    appendInserted("start");
    const own = tensorsByOperator(subgraph);
    for (const [i, old] of subgraph.operators.entries()) {
      appendInserted(old);
      const operator = this.#replaced.has(old) ? this.#replaced.get(old) : old;
      append([], own[i]);
      if (operator) append([operator], [...operandsOf(operator), ...operator.outputs]);
    }
    appendInserted("end");
    append([], [...subgraph.tensors, ...this.#outputs]);

    const outputs = this.#outputs.map((output) => this.resolve(output));
    const edited = { name: subgraph.name, inputs: this.#inputs, operators, outputs };
    const usedBefore = usedTensors(subgraph);
    const usedAfter = usedTensors(edited);
    return { ...edited, tensors: [...tensors].filter((tensor) => usedAfter.has(tensor) || !usedBefore.has(tensor)) };
  }

  private resolve(tensor: OperatorTensor): OperatorTensor {
    const next = this.#redirected.get(tensor);
    return next ? this.resolve(next) : tensor;
  }

  private rewired(operator: Operator): Operator {
    if (this.#redirected.size === 0) return operator;
    return { ...operator, inputs: operator.inputs.map((input) => input && this.resolve(input)) };
  }
}

/** Gives `change` an editor for each subgraph in turn. */
export function editSubgraphs(graph: OperatorGraph, change: (editor: Editor, index: number) => void): OperatorGraph {
  const subgraphs = graph.subgraphs.map((subgraph, index) => {
    const editor = new Editor(subgraph);
    change(editor, index);
    return editor.finish();
  });
  return subgraphs.every((subgraph, i) => subgraph === graph.subgraphs[i]) ? graph : { ...graph, subgraphs };
}

/** A pass that looks at one subgraph at a time. */
export function subgraphPass(name: string, change: (editor: Editor, index: number) => void): OperatorPass {
  return { name, run: (graph) => editSubgraphs(graph, change) };
}

/** The subgraph with each tensor replaced by what `change` makes of it, wherever it stands. */
export function mapTensors(
  subgraph: Subgraph,
  change: (tensor: OperatorTensor, number: number) => OperatorTensor,
): Subgraph {
  const changed = new Map(subgraph.tensors.map((tensor, number) => [tensor, change(tensor, number)]));
  const map = (tensor: OperatorTensor) => changed.get(tensor) ?? tensor;
  return {
    name: subgraph.name,
    tensors: [...changed.values()],
    inputs: subgraph.inputs.map(map),
    operators: subgraph.operators.map((operator) => ({
      ...operator,
      inputs: operator.inputs.map((input) => input && map(input)),
      outputs: operator.outputs.map(map),
    })),
    outputs: subgraph.outputs.map(map),
  };
}
