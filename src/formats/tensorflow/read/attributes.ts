import type { DType } from "../../../graph/dtype.js";
import { InvalidModelError, refuse } from "../../../graph/errors.js";
import type { Tensor } from "../../../graph/tensor.js";
import { within32Bits } from "../../../ops/recipes/operands.js";
import { Tracked } from "../../reading/tracked.js";
import { textOf } from "../../text.js";
import { decode } from "../decode.js";
import { dtypeOf } from "../dtypes.js";
import {
  type AttrEntry,
  type AttrValue,
  type AttrValue_ListValue,
  AttrValueSchema,
  type DataType,
  type OpDef,
} from "../schema/generated/tensorflow_pb.js";
import { shapeOf, tensorOf } from "../tensors.js";
import { isHarmless } from "./harmless.js";

type Entry = Pick<AttrEntry, "key" | "value">;
type Variant = AttrValue["value"];
type Kind = NonNullable<Variant["case"]>;
type Content<K extends Kind> = Extract<Variant, { case: K }>["value"];

/**
 * A node's attributes, decoded when they are asked for. Files leave out those at their default, so pass the op's
 * default as `fallback`. Without one, a missing attribute is an error.
 */
export class Attributes {
  /** Made when it is first needed, since most nodes of a large file are never translated. */
  #tracked?: Tracked<Uint8Array>;

  constructor(
    private readonly node: string,
    private readonly entries: readonly Entry[],
  ) {}

  private get tracked(): Tracked<Uint8Array> {
    this.#tracked ??= new Tracked("attribute", new Map(this.entries.map(({ key, value }) => [key, value])));
    return this.#tracked;
  }

  get names(): string[] {
    return this.entries.map(({ key }) => key).sort();
  }

  has(name: string): boolean {
    return this.entries.some(({ key }) => key === name);
  }

  /** These attributes and `more`, none of which has been read. */
  with(more: readonly Entry[]): Attributes {
    return new Attributes(this.node, [...this.entries, ...more]);
  }

  /** For attributes that cannot change this node's results. */
  ignore(...names: string[]): void {
    this.tracked.ignore(...names);
  }

  /**
   * `definition` is what the file says of the op. TensorFlow gives a new attribute a default that keeps the op's
   * meaning, so even one that we do not know is harmless at that value.
   */
  refuseUnread(op: string, definition: OpDef | undefined): void {
    const isDefault = (name: string, value: Uint8Array) => {
      const bytes = definition?.attr.find((attribute) => attribute.name === name)?.defaultValue;
      return value.length > 0 && bytes?.length === value.length && bytes.every((byte, i) => byte === value[i]);
    };
    this.tracked.refuseUnread((name, value) => isHarmless(op, name) || isDefault(name, value));
  }

  raw(name: string): Variant | undefined {
    const bytes = this.tracked.get(name);
    return bytes && decode(AttrValueSchema, bytes, `Attribute "${name}" of node "${this.node}"`).value;
  }

  int(name: string, fallback?: number): number {
    return this.get(name, "i", (value) => within32Bits([Number(value)], name)[0], fallback);
  }

  /** An integer that may need all of its 64 bits. */
  bigint(name: string, fallback?: bigint): bigint {
    return this.get(name, "i", (value) => value, fallback);
  }

  bigints(name: string): bigint[] {
    return this.list(name, ({ i }) => i);
  }

  float(name: string, fallback?: number): number {
    return this.get(name, "f", Number, fallback);
  }

  bool(name: string, fallback?: boolean): boolean {
    return this.get(name, "b", Boolean, fallback);
  }

  string(name: string, fallback?: string): string {
    return this.get(name, "s", textOf, fallback);
  }

  /** One of `options`, of which the first is the default. */
  choice<const T extends string>(name: string, ...options: T[]): T {
    const given = this.string(name, options[0]);
    return options.find((option) => option === given) ?? refuse(`${name}="${given}" is not supported`);
  }

  /** TensorFlow's own type, which may be one that no value has, such as a complex or a quantised one. */
  type(name: string, fallback?: DataType): DataType {
    return this.get(name, "type", (type) => type, fallback);
  }

  /** Refuses the types that no value has. */
  dtype(name: string, fallback?: DType): DType {
    return this.get(name, "type", dtypeOf, fallback);
  }

  /** -1 for an unknown size; undefined for an unknown rank or a missing attribute. */
  shape(name: string): number[] | undefined {
    return this.has(name) ? this.get(name, "shape", shapeOf) : undefined;
  }

  tensor(name: string): Tensor {
    return this.get(name, "tensor", tensorOf);
  }

  /** The name of a function. */
  func(name: string): string {
    return this.get(name, "func", (func) => func.name);
  }

  ints(name: string, fallback?: number[]): number[] {
    return this.list(name, ({ i }) => within32Bits(i.map(Number), name), fallback);
  }

  floats(name: string, fallback?: number[]): number[] {
    return this.list(name, ({ f }) => f, fallback);
  }

  strings(name: string, fallback?: string[]): string[] {
    return this.list(name, ({ s }) => s.map(textOf), fallback);
  }

  dtypes(name: string, fallback?: DType[]): DType[] {
    return this.list(name, ({ type }) => type.map(dtypeOf), fallback);
  }

  shapes(name: string, fallback?: (number[] | undefined)[]): (number[] | undefined)[] {
    return this.list(name, ({ shape }) => shape.map(shapeOf), fallback);
  }

  funcs(name: string): string[] {
    return this.list(name, ({ func }) => func.map((item) => item.name));
  }

  private list<T>(name: string, convert: (list: AttrValue_ListValue) => T[], fallback?: T[]): T[] {
    return this.get(name, "list", convert, fallback);
  }

  private get<K extends Kind, T>(name: string, kind: K, convert: (content: Content<K>) => T, fallback?: T): T {
    const variant = this.raw(name);
    if (variant?.case === kind) return convert(variant.value as Content<K>);
    if (!variant && fallback !== undefined) return fallback;
    throw new InvalidModelError(
      `Attribute "${name}" of node "${this.node}" is ${variant ? "of the wrong type" : "missing"}`,
    );
  }
}
