import { InvalidModelError, Refusal, TypeMismatch } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import { MAX_NESTING } from "../../../graph/limits.js";
import type { Type } from "../../../graph/type.js";
import { asArray } from "../../../ops/definition.js";
import type { Folder, ReadOptions } from "../../format.js";
import { Blocked, isBlocked } from "../../reading/blocked.js";
import { Reading } from "../../reading/reading.js";
import type { Bundle } from "../bundle/bundle.js";
import type { OpDef } from "../schema/generated/tensorflow_pb.js";
import type { Library } from "./library.js";
import type { Port, Routine, SourceNode } from "./routine.js";
import type { Slot } from "./slots.js";
import { type Scope, Step, type StepTranslator } from "./step.js";
import { scheduleWithoutSwitches } from "./switches.js";
import { Handle, type Outputs } from "./translator.js";
import { carriesBlocked, findTranslator } from "./translators.js";
import { unknownOp } from "./unknown-ops.js";

/** Counts a function's nodes once for each call, since a few nested calls can stand for any number. */
const MAX_STEPS = 1_000_000;

/** What a tracer needs from the model that it reads. */
export interface Host {
  readonly folder: Folder;
  readonly options: ReadOptions;
  readonly library: Library;
  readonly definitions: readonly OpDef[];
  readonly bundle: Bundle | undefined;
  addInput(name: string, type: Type, replaced: Value): Value;
}

const isUnnamed = (outputs: Outputs<Slot>): outputs is Slot | readonly Slot[] =>
  outputs instanceof Value || outputs instanceof Handle || isBlocked(outputs) || Array.isArray(outputs);

function outputAt(outputs: Outputs<Slot>, { argument, index }: Port): Slot | undefined {
  if (isBlocked(outputs)) return outputs;
  if (isUnnamed(outputs)) return asArray<Slot>(outputs)[index];
  if (argument === undefined) return Object.values(outputs).flat()[index];
  return Object.hasOwn(outputs, argument) ? asArray<Slot>(outputs[argument])[index] : undefined;
}

/** Runs routines as TensorFlow would, but on a builder's values: calls are inlined, and variables become their values. */
export class Tracer extends Reading {
  initializing = true;
  private readonly resources = new Map<string, Handle>();
  /** The handles that are the same each time that their node is read. Only these can be written. */
  private readonly lasting = new Set<Slot>();
  private readonly schedules = new Map<Routine, SourceNode[]>();
  private steps = 0;

  constructor(readonly host: Host) {
    super("node", host.options.onProgress);
  }

  resource(key: string, create: () => Handle): Handle {
    const handle = this.resources.get(key) ?? create();
    this.resources.set(key, handle);
    this.lasting.add(handle);
    return handle;
  }

  schedule(routine: Routine): SourceNode[] {
    const order = this.schedules.get(routine) ?? scheduleWithoutSwitches(routine);
    this.schedules.set(routine, order);
    return order;
  }

  run(routine: Routine, args: readonly Slot[], outer: Scope): Slot[] {
    if (args.length !== routine.params.length) {
      throw new TypeMismatch(`a function of ${routine.params.length} arguments is given ${args.length}`);
    }
    const scope = { ...outer, depth: outer.depth + 1 };
    if (scope.depth > MAX_NESTING) {
      throw new InvalidModelError(`Calls, branches and loops are recursive or nested more than ${MAX_NESTING} deep`);
    }
    const order = this.schedule(routine);
    this.steps += order.length + args.length;
    if (this.steps > MAX_STEPS) {
      throw new InvalidModelError(`With its calls written out, the model has more than ${MAX_STEPS} nodes`);
    }

    const given = new Map(routine.params.map((port, index) => [port.key, args[index]]));
    const computed = new Map<string, Outputs<Slot>>();
    const read = (port: Port): Slot => {
      const slot = given.get(port.key) ?? outputAt(computed.get(port.node) ?? [], port);
      if (slot) return slot;
      const place = { op: routine.nodes(port.node)?.op ?? "", name: scope.prefix + port.node };
      return this.block(place, new Refusal(`output "${port.argument ?? port.index}" is not supported`));
    };
    for (const node of order)
      computed.set(node.name, this.translate(new Step(this, scope, node, node.inputs.map(read))));
    return routine.results.map(read);
  }

  private translate(step: Step): Outputs<Slot> {
    const { op, name, slots, scope } = step;
    const translator = findTranslator(op, this.host);
    const held = (slot: Slot) => (slot instanceof Handle ? scope.memory.read(slot) : slot);
    const routes = carriesBlocked(op, this.host);
    const causes = routes ? [] : slots.map(held).filter(isBlocked);
    const spoil = (blocked: Blocked) => {
      this.reached(slots);
      // An unknown op may do anything to a resource, and so may the functions of a call, branch or loop.
      if (translator && !translator.writes && !routes) return blocked;
      for (const slot of slots) if (slot instanceof Handle && this.lasting.has(slot)) scope.memory.write(slot, blocked);
      return blocked;
    };
    if (!translator) return spoil(this.block({ op, name }, unknownOp(step), causes));
    if (causes.length > 0) return spoil(new Blocked(causes));
    const outcome = this.attempt(step, translator);
    if (isBlocked(outcome)) return spoil(outcome);
    const { outputs } = outcome;
    if (outputs instanceof Value && outputs.producer?.name === name) outputs.name ??= name;
    return outputs;
  }

  /** A graph holds nodes for training and saving too, so even operands that do not fit count only if an output needs them. */
  private attempt(step: Step, translator: StepTranslator): { outputs: Outputs<Slot> } | Blocked {
    const place = { op: step.op, name: step.name };
    try {
      return this.node(place, () => ({ outputs: translator(step) }));
    } catch (error) {
      if (error instanceof TypeMismatch) return this.block(place, error);
      throw error;
    }
  }
}
