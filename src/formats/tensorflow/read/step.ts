import { ensure, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import type { Type } from "../../../graph/type.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Routine, SourceNode } from "./routine.js";
import { type Memory, type Slot, Stored, Variable } from "./slots.js";
import type { Tracer } from "./tracer.js";
import { type Context, Handle, type Outputs } from "./translator.js";

/** Where a routine is read into. */
export interface Scope {
  readonly b: Builder;
  readonly memory: Memory;
  /** Goes before node names. A function's nodes are named alike, whichever layer calls it. */
  readonly prefix: string;
  /** How many calls, branches and loops lie around. */
  readonly depth: number;
  /** Whether a branch or a loop does. */
  readonly nested: boolean;
}

/** A translator of the reader's own, which sees more than `Context`. */
export interface StepTranslator {
  (node: Step): Outputs<Slot>;
  readonly writes?: boolean;
}

export type StepTranslators = Readonly<Record<string, StepTranslator>>;

/** A value, where a slot stands for one: a tensor in the checkpoint, or a TF1 variable. */
export function settle(slot: Slot, { b, memory }: Scope): Slot {
  const content = slot instanceof Variable && slot.reference ? (memory.read(slot) ?? slot) : slot;
  return content instanceof Stored ? b.constant(content.tensor) : content;
}

export function refuseUnset(variable: Variable): never {
  return refuse(
    `the variable "${variable.name}" has no saved value`,
    "Convert a SavedModel, a checkpoint's .meta file or a frozen graph that holds it",
  );
}

/** One node, about to be translated. */
export class Step implements Context {
  constructor(
    readonly tracer: Tracer,
    readonly scope: Scope,
    private readonly source: SourceNode,
    readonly slots: readonly Slot[],
    /** A function's node is translated once for each call, and each time has to read its attributes. */
    readonly attrs = source.attrs.with([]),
  ) {}

  get b() {
    return this.scope.b;
  }

  get name() {
    return this.scope.prefix + this.source.name;
  }

  get op() {
    return this.source.op;
  }

  get definition() {
    return this.tracer.host.definitions.find(({ name }) => name === this.op);
  }

  get initializing() {
    return this.tracer.initializing;
  }

  get folder() {
    return this.tracer.host.folder;
  }

  get options() {
    return this.tracer.host.options;
  }

  get inputs(): Value[] {
    return this.slots.map((_, index) => this.tensor(index));
  }

  slot(index: number): Slot {
    ensure(index < this.slots.length, () => `input ${index} is missing`);
    return this.slots[index];
  }

  tensor(index: number): Value {
    const slot = settle(this.slot(index), this.scope);
    if (slot instanceof Variable && slot.reference) refuseUnset(slot);
    ensure(slot instanceof Value, () => `input ${index} is not a tensor`);
    return slot;
  }

  handle<H extends Handle>(index: number, kind: abstract new (...args: never[]) => H): H {
    const slot = this.slot(index);
    ensure(slot instanceof Handle, () => `input ${index} is not a resource`);
    return slot instanceof kind ? slot : refuse(`the resource "${slot.name}" is of a kind that this op does not take`);
  }

  shared(create: (name: string) => Handle): Handle {
    const name = this.attrs.string("shared_name", "") || this.name;
    const key = `${this.op}\n${this.attrs.string("container", "")}\n${name}`;
    return this.tracer.resource(key, () => create(name));
  }

  /** The function that an attribute names. */
  routine(attribute: string): Routine {
    return this.source.routines?.get(attribute) ?? this.tracer.host.library.get(this.attrs.func(attribute));
  }

  note(text: string): void {
    this.tracer.notes.add(text);
  }

  addInput(name: string, type: Type, replaced: Value): Value {
    if (this.scope.nested) refuse("it cannot be read inside a branch or a loop");
    return this.tracer.host.addInput(name, type, replaced);
  }
}
