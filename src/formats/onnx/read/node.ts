import { type AttributeProto, AttributeProto_AttributeType as Kind } from "onnx-buf";
import type { DType } from "../../../graph/dtype.js";
import { ensure, InvalidModelError, refuse } from "../../../graph/errors.js";
import { contents, type Value } from "../../../graph/graph.js";
import { fixedSize, indices, resolveAxis } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { within32Bits } from "../../../ops/recipes/operands.js";
import type { Folder } from "../../format.js";
import { heedsEmpty } from "../../reading/empties.js";
import { Tracked } from "../../reading/tracked.js";
import type { Body, Slot, Step } from "./link.js";
import { type Operand, type Pieces, plain } from "./operand.js";
import { dtypeOf, readSparseTensor, readTensor, textOf } from "./tensors.js";

/** Gives the node's outputs. Those that nothing reads may be left undefined. */
export type Translator = (b: Builder, node: OnnxNode) => Operand | readonly (Operand | undefined)[];
export type Translators = Readonly<Record<string, Translator>>;

/** What a node needs of the walk that it is part of. */
export interface Surroundings {
  readonly allowEmpty: boolean;
  readonly folder: Folder;
  readonly pieces: Map<Value, Pieces>;
  operand(slot: Slot): Operand;
  isNeeded(slot: Slot): boolean;
  note(sentence: string): void;
  /** Whether the source's runtime rounds activations where the graph does not. */
  roundsActivations: boolean;
  readBody(body: Body, parameters: readonly Operand[]): Operand[];
  captured(body: Body): Operand[];
}

export interface Subgraph {
  /** Gives its outputs for these parameters. */
  read(parameters: readonly Operand[]): Operand[];
  /** What it takes from the graphs around it, less stored tensors. */
  captured(): Operand[];
  /** Those that it declares for its parameters. */
  readonly ranks: readonly (number | undefined)[];
}

/** A source node as its translator sees it. It keeps track of what is read, so that nothing can be ignored. */
export class OnnxNode {
  readonly #attributes: Tracked<AttributeProto>;
  readonly #inputsRead = new Set<number>();
  /** Stands between each input and the translator. */
  adapt = (input: Value): Value => input;

  constructor(
    private readonly step: Step,
    private readonly surroundings: Surroundings,
  ) {
    this.#attributes = new Tracked("attribute", step.attributes);
  }

  heedsEmpty(): boolean {
    return heedsEmpty(this.surroundings.allowEmpty, this.surroundings);
  }

  get opset(): number {
    return this.step.opset;
  }

  get inputCount(): number {
    return this.step.inputs.length;
  }

  get outputCount(): number {
    return this.step.outputs.length;
  }

  /** For each list that was cut from a tensor, how to cut a piece again. */
  get pieces(): Map<Value, Pieces> {
    return this.surroundings.pieces;
  }

  /** Says that the runtime's kernel rounds its operands to 8 bits, and the formula does not. */
  roundsActivations(): void {
    this.surroundings.roundsActivations = true;
    this.surroundings.note(
      "The model has dynamic int8 layers, which become float ones. Its results match only within their error.",
    );
  }

  wants(output: number): boolean {
    const slot = this.step.outputs[output];
    return slot !== undefined && this.surroundings.isNeeded(slot);
  }

  operand(index: number): Operand | undefined {
    this.#inputsRead.add(index);
    const slot = this.step.inputs[index];
    return slot && this.surroundings.operand(slot);
  }

  /** The inputs from `first` on, all of which have to be there. */
  operands(first: number): Operand[] {
    return indices(this.inputCount)
      .slice(first)
      .map((index) => this.operand(index) ?? this.input(index));
  }

  optional(index: number): Value | undefined {
    const operand = this.operand(index);
    return operand && this.adapt(plain(operand));
  }

  input(index: number): Value {
    const value = this.optional(index);
    ensure(value, () => `input ${index} is missing`);
    return value;
  }

  /** The first input. */
  get x(): Value {
    return this.input(0);
  }

  /** An input that has to have this rank. */
  ranked(index: number, rank: number): Value {
    const value = this.input(index);
    ensure(value.rank === rank && !value.list, () => `input ${index} has rank ${value.rank}, not ${rank}`);
    return value;
  }

  /** The first `count` inputs, all of which have to be there. */
  inputs(count = Math.max(this.inputCount, 1)): Value[] {
    return indices(count).map((index) => this.input(index));
  }

  /** The elements of an optional input that have to be known during conversion. */
  fixed(index: number, what: string): number[] | undefined {
    const value = this.optional(index);
    return value && contents(value).map((element) => fixedSize(element, what));
  }

  /** The ONNX element type of an input that is a stored tensor, which may be narrower than its dtype. */
  storedType(index: number): number | undefined {
    const slot = this.step.inputs[index];
    const stored = slot?.stored ?? slot?.producer?.attributes.get("value")?.t;
    return stored && "dataType" in stored ? stored.dataType : undefined;
  }

  /** The stored matrix of which this input is the transpose, if it is that. */
  storedTranspose(index: number): Value | undefined {
    const step = this.step.inputs[index]?.producer;
    const source = step?.op === "Transpose" && step.attributes.get("perm")?.ints[0] !== 0n ? step.inputs[0] : undefined;
    const matrix = source?.stored && plain(this.surroundings.operand(source));
    return matrix?.constant && matrix.rank === 2 && this.input(index).constant ? matrix : undefined;
  }

  /** Something that the user has to know. */
  note(sentence: string): void {
    this.surroundings.note(sentence);
  }

  has(name: string): boolean {
    return this.step.attributes.has(name);
  }

  /** For attributes that cannot change the results. */
  ignore(...names: string[]): void {
    this.#attributes.ignore(...names);
  }

  attribute(name: string, kind: Kind): AttributeProto | undefined {
    const found = this.#attributes.get(name);
    if (!found || found.type === kind || found.type === Kind.UNDEFINED) return found;
    throw new InvalidModelError(`the attribute ${name} is not of type ${Kind[kind].toLowerCase()}`);
  }

  int(name: string, fallback?: number): number {
    return Number(this.attribute(name, Kind.INT)?.i ?? fallback ?? missing(name));
  }

  /** An integer that may be past 2^53. */
  bigint(name: string): bigint | undefined {
    return this.attribute(name, Kind.INT)?.i;
  }

  /** An integer of 1 or more. */
  count(name: string, fallback?: number): number {
    const count = this.int(name, fallback);
    ensure(count > 0, () => `${name} is ${count}`);
    return within32Bits([count], name)[0];
  }

  flag(name: string, fallback = false): boolean {
    return this.int(name, Number(fallback)) !== 0;
  }

  float(name: string, fallback?: number): number {
    return this.attribute(name, Kind.FLOAT)?.f ?? fallback ?? missing(name);
  }

  string(name: string, fallback?: string): string {
    const bytes = this.attribute(name, Kind.STRING)?.s;
    return bytes ? textOf(bytes) : (fallback ?? missing(name));
  }

  /** One of `options`, of which the first is the default. */
  choice<const T extends string>(name: string, ...options: T[]): T {
    const given = this.string(name, options[0]);
    return options.find((option) => option === given) ?? refuse(`${name}="${given}" is not supported`);
  }

  ints(name: string): number[] | undefined {
    return this.attribute(name, Kind.INTS)?.ints.map(Number);
  }

  floats(name: string): number[] | undefined {
    return this.attribute(name, Kind.FLOATS)?.floats;
  }

  strings(name: string): string[] | undefined {
    return this.attribute(name, Kind.STRINGS)?.strings.map(textOf);
  }

  /** A list as a vector, with integers kept exact. */
  list(name: string, dtype: "int64" | "float32" | "string"): Tensor | undefined {
    const readers = {
      int64: () => this.attribute(name, Kind.INTS)?.ints,
      float32: () => this.floats(name),
      string: () => this.strings(name),
    };
    const items = readers[dtype]();
    return items && Tensor.of(dtype, [items.length], items);
  }

  tensor(name: string): Tensor | undefined {
    const proto = this.attribute(name, Kind.TENSOR)?.t;
    return proto && readTensor(proto, this.surroundings.folder);
  }

  sparseTensor(name: string): Tensor | undefined {
    const proto = this.attribute(name, Kind.SPARSE_TENSOR)?.sparseTensor;
    return proto && readSparseTensor(proto, this.surroundings.folder);
  }

  /** An element type, where 0 stands for none. */
  dtype(name: string, fallback?: DType): DType {
    const code = this.int(name, fallback && 0);
    return code === 0 && fallback ? fallback : dtypeOf(code);
  }

  /** The attribute `axis`, counted from the start. */
  axis(fallback: number | undefined, rank = this.x.rank): number {
    return resolveAxis(this.int("axis", fallback), rank);
  }

  /** Axes that later opsets moved from the attribute `axes` to the second input. */
  axes(): number[] | undefined {
    return this.ints("axes") ?? this.fixed(1, "the list of axes");
  }

  body(name: string): Subgraph {
    this.#attributes.ignore(name);
    const body = this.step.bodies.get(name) ?? missing(name);
    return {
      read: (parameters) => this.surroundings.readBody(body, parameters),
      captured: () => this.surroundings.captured(body),
      ranks: body.inputs.map(({ declared }) =>
        declared?.value.case === "tensorType" ? declared.value.value.shape?.dim.length : undefined,
      ),
    };
  }

  /** Refuses whatever the translator did not look at. Attributes that start with `_` are tools' annotations. */
  refuseUnread(): void {
    this.#attributes.refuseUnread((name) => name.startsWith("_"));
    for (const [index, slot] of this.step.inputs.entries()) {
      if (slot && !this.#inputsRead.has(index)) refuse(`input ${index} is not supported`);
    }
  }
}

export function missing(name: string): never {
  throw new InvalidModelError(`the attribute ${name} is missing`);
}
