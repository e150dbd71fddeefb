import { DTYPES, type DType, isFloat } from "../../../graph/dtype.js";
import { ensure, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import { formatShape, type Shape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { namedWeight } from "../../../graph/weight-names.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Layout } from "../../../ops/windows.js";
import type { ReadOptions } from "../../format.js";
import { CHANGES } from "./changes.js";
import type { Layer } from "./layer.js";
import { type Argument, flatten, isDict, isList, KerasTensor, Settings } from "./settings.js";
import type { Version } from "./version.js";

export type Result = Value | KerasTensor | readonly (Value | KerasTensor)[];

/** What a layer's translation can ask of the model around it. */
export interface Context {
  readonly b: Builder;
  readonly version: Version;
  readonly options: ReadOptions;
  /** Sentences for the summary. */
  readonly notes: Set<string>;
  invoke(layer: Layer, positional: readonly Argument[], named: ReadonlyMap<string, Argument>): readonly KerasTensor[];
  /** Adds an input for a state that the layer keeps between calls. `update` gives its next value. */
  state(name: string, dtype: DType, shape: Shape): { value: Value; update(next: Value): void };
  asset(layer: Layer, name: string): string | undefined;
}

export const isHalf = (dtype: DType) => dtype === "float16" || dtype === "bfloat16";

/** 16-bit floats are computed in float32, which every target has, and is at least as exact. */
export const widened = (dtype: DType): DType => (isHalf(dtype) ? "float32" : dtype);

/** One call of a layer: its settings, with the call's arguments on top, and its weights. */
export class Call extends Settings {
  readonly b: Builder;
  readonly version: Version;
  /** The dtype that the layer's policy computes in. */
  readonly policy: DType;
  private readonly first: string;

  constructor(
    readonly context: Context,
    readonly layer: Layer,
    positional: readonly Argument[],
    named: ReadonlyMap<string, Argument>,
  ) {
    const parameters = layer.definition?.parameters ?? ["inputs"];
    const given = positional.map((argument, i): [string, Argument] => [parameters[i] ?? `argument ${i + 1}`, argument]);
    // Keras 2 wraps a function of TensorFlow in a layer, whose `dtype` is not the function's argument of that name.
    const wrapsFunction = layer.className.startsWith("tf.");
    const configured = [...layer.config.entries].filter(([key]) => !(wrapsFunction && key === "dtype"));
    super(new Map([...configured, ...given, ...named]), layer.config);
    this.b = context.b;
    this.version = context.version;
    this.first = parameters[0];
    this.policy = policyOf(layer.config);
    this.ignore("dtype", "training", "mask");
  }

  /** The float type that the layer computes in here. */
  get float(): DType {
    return this.policy === "float64" ? this.policy : "float32";
  }

  /** Whether the model asks for the layer's training behaviour. Keras 3 overrides that when it predicts. */
  get training(): boolean {
    return !this.version.atLeast(3) && this.flag("training");
  }

  /**
   * Whether the Keras that wrote the file had this change. Where the file cannot tell, the layer is read as later
   * versions would load it, and the summary says so. So ask only where the answer matters.
   */
  since(name: keyof typeof CHANGES): boolean {
    const change = CHANGES[name];
    const known = this.version.has(change);
    if (known !== undefined) return known;
    this.context.notes.add(
      `The file does not say which of TensorFlow ${this.version.candidates} wrote it. The layer "${this.b.origin}" is read ` +
        `as from ${change.tensorflow.join(".")} on, where it ${change.effect}.`,
    );
    return true;
  }

  get layout(): Layout {
    const layouts = { channels_first: "channels_first", channels_last: "channels_last" } as const;
    return this.choice("data_format", layouts, "channels_last");
  }

  /** The tensors in an argument; by default the first. */
  tensors(key = this.first): KerasTensor[] {
    const tensors = flatten(this.get(key) ?? []);
    if (tensors.length > 0 && tensors.every((item) => item instanceof KerasTensor)) return tensors;
    throw this.wrong(key, "tensors");
  }

  tensor(key = this.first): KerasTensor {
    const [tensor, ...others] = this.tensors(key);
    if (others.length > 0) throw this.wrong(key, "one tensor");
    return tensor;
  }

  /** The only input, with floats cast as the layer's policy asks. */
  get x(): Value {
    return this.autocast(this.tensor().value);
  }

  /** The only input, as floats. */
  get real(): Value {
    return this.b.cast(this.tensor().value, this.float);
  }

  autocast(x: Value): Value {
    return this.layer.kind === "layer" && isFloat(x.dtype) ? this.b.cast(x, this.float) : x;
  }

  /** The mask that is passed, or else the one that the first input carries. */
  get mask(): Value | undefined {
    const [given] = flatten(this.get("mask") ?? null);
    return given instanceof KerasTensor ? this.b.cast(given.value, "bool") : this.tensors()[0].mask;
  }

  /** An argument as a value: a tensor, a literal, or nested lists of either. Literals take `dtype` if it is given. */
  operand(key: string, dtype?: DType): Value {
    const argument = this.get(key);
    if (argument === undefined) throw this.wrong(key, "given");
    return this.toValue(argument, dtype ?? promotedType([argument]), key);
  }

  /** A part of the argument `key`, as a value. */
  toValue(item: Argument, dtype: DType, key: string): Value {
    if (item instanceof KerasTensor) return this.b.cast(item.value, dtype);
    const leaves = flatten(item);
    if (isList(item) && leaves.some((leaf) => leaf instanceof KerasTensor)) {
      const parts = item.map((part) => this.toValue(part, dtype, key));
      return this.b.stack(parts, 0);
    }
    const isElement = (leaf: Argument): leaf is boolean | bigint | number | string =>
      typeof leaf !== "object" && (typeof leaf === "string") === (dtype === "string");
    if (!leaves.every(isElement)) throw this.wrong(key, dtype === "string" ? "text" : "numbers");
    return this.b.constant(Tensor.of(dtype, shapeOf(item), leaves));
  }

  /** Several arguments, in the dtype that they promote to. */
  operands(...keys: string[]): Value[] {
    const dtype = promotedType(keys.map((key) => this.get(key) ?? null));
    return keys.map((key) => this.operand(key, dtype));
  }

  /** A weight as floats. Sizes in `shape` that are not numbers are not checked. */
  weight(name: string, shape?: readonly unknown[]): Value {
    const tensor = this.layer.weights.get(name);
    ensure(tensor, `the weight "${name}" is missing`);
    const fits = (size: unknown, axis: number) => typeof size !== "number" || size === tensor.shape[axis];
    ensure(!shape || (shape.length === tensor.shape.length && shape.every(fits)), () => {
      return `the weight "${name}" is ${formatShape(tensor.shape)}, not [${shape?.map((size) => size ?? "?").join(", ")}]`;
    });
    return this.b.cast(this.b.constant(namedWeight(tensor, `${this.layer.name}/${name}`)), this.float);
  }

  optionalWeight(name: string, shape?: readonly unknown[]): Value | undefined {
    return this.layer.weights.has(name) ? this.weight(name, shape) : undefined;
  }

  parts(attribute: string): readonly Layer[] {
    return [this.layer.parts.get(attribute) ?? []].flat();
  }

  /** Calls a layer inside this one. */
  invoke(
    part: Layer | undefined,
    input: Argument | Value,
    named: Record<string, Argument> = {},
  ): readonly KerasTensor[] {
    ensure(part, "the layer inside it is missing");
    const arguments_ = new Map([["training", this.get("training") ?? null], ...Object.entries(named)]);
    return this.context.invoke(part, [input instanceof Value ? new KerasTensor(input) : input], arguments_);
  }
}

export function policyOf(config: Settings): DType {
  const name = isDict(config.get("dtype"))
    ? config.dict("dtype").dict("config").text("name", "float32")
    : config.text("dtype", "float32");
  const dtype = DTYPES.find((dtype) => dtype === name.replace(/^mixed_/, ""));
  if (dtype) return dtype;
  const remedy = name.includes("_from_")
    ? "Convert the model as it was before quantize(), with --weights int8"
    : undefined;
  return refuse(`the dtype policy "${name}" is not supported`, remedy);
}

const shapeOf = (item: Argument | undefined): number[] => (isList(item) ? [item.length, ...shapeOf(item[0])] : []);

const BY_PRECEDENCE: readonly DType[] = [
  ...(["string", "float64", "float32", "int64", "uint64", "int32", "uint32", "int16", "uint16"] as const),
  ...(["int8", "uint8", "bool"] as const),
];

/** The widest dtype of the tensors. Literals adopt it, unless they are of a higher kind, as floats are to integers. */
export function promotedType(arguments_: readonly Argument[]): DType {
  const leaves = flatten(arguments_);
  const dtypes = new Set(leaves.flatMap((leaf) => (leaf instanceof KerasTensor ? leaf.value.dtype : [])));
  const holds = (type: string) => leaves.some((leaf) => typeof leaf === type);
  if (holds("string")) dtypes.add("string");
  if (holds("number")) dtypes.add("float32");
  if (holds("bigint") && [...dtypes].every((dtype) => dtype === "bool")) dtypes.add("int32");
  return BY_PRECEDENCE.find((dtype) => dtypes.has(dtype)) ?? "bool";
}

export function exportRemedy(version: Version): string {
  const line = version.atLeast(3) ? 'model.export("saved_model")' : 'tf.saved_model.save(model, "saved_model")';
  return `In Python, run ${line}, and convert that folder`;
}
