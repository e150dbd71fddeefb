import { ensure } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import type { Type } from "../../../graph/type.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Folder, ReadOptions } from "../../format.js";
import type { OpDef } from "../schema/generated/tensorflow_pb.js";
import type { Attributes } from "./attributes.js";

/** Something that exists only while a model is read, such as a variable or a table. It passes through calls and loops. */
export abstract class Handle {
  constructor(readonly name: string) {}
}

export type Operand = Value | Handle;

/**
 * An op with one output argument gives it, or an array if that argument is a list. An op with several gives an object
 * that has TensorFlow's names for them, in TensorFlow's order. Trailing ones may be left out: a model that reads
 * them is refused.
 */
export type Outputs<T = Operand> = T | readonly T[] | { readonly [argument: string]: T | readonly T[] };

/** The node in hand. */
export interface Context {
  readonly b: Builder;
  readonly name: string;
  readonly op: string;
  readonly attrs: Attributes;
  /** What the file says of the op. A bare GraphDef says nothing. */
  readonly definition: OpDef | undefined;
  /** The inputs of an op that takes only tensors. Complex ones are floats, with a last axis of two. */
  readonly inputs: readonly Value[];
  /** The inputs of an op that takes a handle too, one at a time. */
  tensor(index: number): Value;
  handle<H extends Handle>(index: number, kind: abstract new (...args: never[]) => H): H;
  /** The resource that the node's `container` and `shared_name` stand for. `create` runs once for each. */
  shared(create: (name: string) => Handle): Handle;
  /** Whether the checkpoint is being restored or the init op run, as against the signature. */
  readonly initializing: boolean;
  /** An asset's tensor holds its path in this folder. */
  readonly folder: Folder;
  readonly options: ReadOptions;
  /** Adds a sentence to the summary. */
  note(text: string): void;
  /** A new input of the model, which takes the place of `replaced` if nothing else reads that. */
  addInput(name: string, type: Type, replaced: Value): Value;
}

/** It calls `refuse` for what it cannot translate. That counts only if an output depends on the node. */
export interface Translator {
  (node: Context): Outputs;
  readonly writes?: boolean;
}

/** By op name. */
export type Translators = Readonly<Record<string, Translator>>;

/** A translator that takes the node's inputs as parameters. It is not called with fewer than it declares. */
export type Positional = (node: Context, ...inputs: Value[]) => Outputs;

export function positional(translate: Positional, count = translate.length - 1): Translator {
  return (node) => {
    const { inputs } = node;
    ensure(inputs.length >= count, () => `input ${inputs.length} is missing`);
    return translate(node, ...inputs);
  };
}

export const allPositional = (table: Readonly<Record<string, Positional>>): Translators =>
  Object.fromEntries(Object.entries(table).map(([op, translate]) => [op, positional(translate)]));

/** Marks an op that changes the resources that it is given: where it fails, so does everything that reads them later. */
export const writing = <T extends (node: never) => unknown>(translate: T): T & { writes: true } =>
  Object.assign(translate, { writes: true as const });
