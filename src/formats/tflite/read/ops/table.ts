import type { DType } from "../../../../graph/dtype.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { OneOrMore } from "../../../../ops/definition.js";
import type { Decoded } from "../../flatbuffer/fields.js";
import type { Builtin, OptionFields } from "../../schema/builtins.js";
import type { Scaling } from "../tensors.js";

/** The operator in hand. Its operands are floats even where the file quantises them. */
export interface Operator<Name extends Builtin = never> {
  readonly b: Builder;
  readonly options: [Name] extends [never] ? unknown : Decoded<OptionFields<Name>>;
  /** For options that cannot change the results. */
  ignore(...options: string[]): void;
  /** Adds a sentence to the summary. */
  note(sentence: string): void;
  readonly inputCount: number;
  readonly outputCount: number;
  /** Whether an input is complex, and whether an output is. */
  readonly complexSides: readonly boolean[];
  input(index: number): Value;
  optional(index: number): Value | undefined;
  /** How the file quantises an input, if it does. */
  scalingAt(index: number): Scaling | undefined;
  /** The dtype that the file declares for a result. */
  dtype(index?: number): DType;
  /** Gives a new value to the variable that an input names. */
  update(index: number, value: Value): void;
}

/** It gets as many of the operator's inputs as it declares parameters for. */
export type Translator<Name extends Builtin = never> = (node: Operator<Name>, ...inputs: Value[]) => OneOrMore<Value>;

export type Translators = { readonly [Name in Builtin]?: Translator<Name> };

export const allInputs = (node: Operator): Value[] => Array.from({ length: node.inputCount }, (_, i) => node.input(i));

export function invoke(translator: Translator, node: Operator): OneOrMore<Value> {
  return translator(node, ...Array.from({ length: translator.length - 1 }, (_, i) => node.input(i)));
}
