/** Reads one subgraph into the builder's current region. */

import { ensure, UsageError } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import { MAX_NESTING } from "../../../graph/limits.js";
import { type Blocked, isBlocked } from "../../reading/blocked.js";
import type { FileOperator, FileSubGraph } from "../schema/decode.js";
import type { Memory, Resource } from "./memory.js";
import { placeOf, supportedName, translate } from "./operators.js";
import type { FileReading } from "./reading.js";
import { Step } from "./step.js";
import { declaredShape, dtypeOf, scalingOf } from "./tensors.js";

export type Slot = Value | Resource;

export class Frame {
  readonly graph: FileSubGraph;
  readonly #slots = new Map<number, Slot | Blocked>();

  /** `path` ends with this subgraph's index, after those of its callers. */
  constructor(
    readonly reading: FileReading,
    readonly path: readonly number[],
    readonly memory: Memory,
    readonly initialising = false,
  ) {
    this.graph = reading.file.subgraphs[path[path.length - 1]];
  }

  get b() {
    return this.reading.b;
  }

  /** Reads what the tensors `outputs` need, given `args` for the tensors `inputs`. */
  run(inputs: readonly number[], args: readonly Slot[], outputs: readonly number[]): Slot[] {
    ensure(args.length === inputs.length, () => `a subgraph takes ${inputs.length} inputs, and gets ${args.length}`);
    for (const [i, tensor] of inputs.entries()) this.#slots.set(tensor, args[i]);
    const given = new Set(inputs);
    const [blocked] = this.#needed(given, outputs)
      .map((operator) => this.#apply(operator, given))
      .filter(isBlocked);
    if (blocked) {
      this.reading.reached(outputs.map((tensor) => this.#slots.get(tensor)));
      throw blocked;
    }
    return outputs.map((tensor) => this.read(tensor));
  }

  subgraph(index: number): FileSubGraph {
    const { subgraphs } = this.reading.file;
    ensure(index >= 0 && index < subgraphs.length, () => `there is no subgraph ${index}`);
    ensure(!this.path.includes(index), () => `subgraph ${index} calls itself`);
    ensure(this.path.length < MAX_NESTING, `subgraphs nest more than ${MAX_NESTING} deep`);
    return subgraphs[index];
  }

  call(index: number, args: readonly Slot[], memory: Memory): Slot[] {
    const { inputs, outputs } = this.subgraph(index);
    return new Frame(this.reading, [...this.path, index], memory, this.initialising).run(inputs, args, outputs);
  }

  read(index: number): Slot {
    const tensor = this.graph.tensors[index];
    if (tensor.isVariable && !this.#slots.has(index)) return this.load(this.#variableOf(index));
    const slot = this.#slots.get(index) ?? this.reading.constant(tensor);
    if (isBlocked(slot)) throw slot;
    if (!slot && this.path.length === 1 && this.graph.inputs.includes(index)) {
      throw new UsageError(`The outputs need the input "${tensor.name}", which --inputs leaves out`);
    }
    ensure(slot, () => `the tensor "${tensor.name}" has no data, and nothing computes it before it is read`);
    return slot;
  }

  write(index: number, slot: Slot): void {
    if (slot instanceof Value && slot.producer) slot.name ??= this.graph.tensors[index].name || undefined;
    if (this.graph.tensors[index].isVariable && slot instanceof Value) this.store(this.#variableOf(index), slot);
    else this.#slots.set(index, slot);
  }

  load(variable: Resource): Value {
    return this.memory.get(variable) ?? this.reading.atStart(variable);
  }

  store(variable: Resource, value: Value): void {
    this.reading.resources.recordAssignment(variable, this.path);
    this.memory.set(variable, value);
  }

  /** A fused op's state is kept in floats even where the file quantises it, so that it starts from zeros. */
  #variableOf(index: number): Resource {
    const tensor = this.graph.tensors[index];
    const variable = this.reading.resources.get(`tensor ${this.path.at(-1)} ${index}`, tensor.name);
    variable.type ??= { dtype: scalingOf(tensor) ? "float32" : dtypeOf(tensor.type), shape: declaredShape(tensor) };
    return variable;
  }

  /** All the operators, unless a part is cut out of the model: then those that it needs, and that assign its variables. */
  #needed(given: ReadonlySet<number>, outputs: readonly number[]): readonly FileOperator[] {
    const { operators } = this.graph;
    this.reading.spend(operators.length + 1);
    if (this.graph !== this.reading.cut) return operators;
    const wanted = new Set(outputs);
    const isWanted = (tensor: number) => wanted.has(tensor) && !given.has(tensor);
    const needed = new Set<FileOperator>();
    for (let known = -1; known < needed.size; ) {
      known = needed.size;
      for (const operator of operators.toReversed()) {
        const effective = operator.outputs.length === 0 && operator.inputs.slice(0, 1).every(isWanted);
        if (!effective && !operator.outputs.some(isWanted)) continue;
        needed.add(operator);
        for (const tensor of operator.inputs) wanted.add(tensor);
      }
      this.reading.spend(operators.length);
    }
    return operators.filter((operator) => needed.has(operator));
  }

  /** Where the operator cannot be read, gives what its outputs then hold. */
  #apply(operator: FileOperator, given: ReadonlySet<number>): Blocked | undefined {
    const { file, customOps } = this.reading;
    const outcome = this.reading.node(placeOf(file, this.graph, operator), () => {
      const results = translate(
        new Step(this, supportedName(file.operatorCodes[operator.opcodeIndex], customOps), operator),
      );
      ensure(
        results.length === operator.outputs.length,
        () => `it has ${operator.outputs.length} outputs, not ${results.length}`,
      );
      for (const [i, tensor] of operator.outputs.entries()) if (!given.has(tensor)) this.write(tensor, results[i]);
    });
    if (!isBlocked(outcome)) return undefined;
    this.reading.reached(operator.inputs.map((tensor) => this.#slots.get(tensor)));
    for (const tensor of operator.outputs) this.#slots.set(tensor, outcome);
    return outcome;
  }
}
