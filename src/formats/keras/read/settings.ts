import { DTYPES, type DType } from "../../../graph/dtype.js";
import { InvalidModelError, refuse } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { repeated } from "../../../graph/shape.js";
import { Tracked } from "../../reading/tracked.js";

/** What flows between layers. */
export class KerasTensor {
  constructor(
    readonly value: Value,
    /** False at the steps that are padding. Some layers clear the mask of their input. */
    public mask?: Value,
    /** The 16-bit float type that Keras would give this tensor, which we compute in float32. */
    readonly half?: DType,
  ) {}
}

/** A Python value from a layer's configuration, or from its call. Integers are bigints. */
export type Argument =
  null | boolean | bigint | number | string | KerasTensor | readonly Argument[] | ReadonlyMap<string, Argument>;

export const isList = (argument: unknown): argument is readonly Argument[] => Array.isArray(argument);
export const isDict = (argument: unknown): argument is ReadonlyMap<string, Argument> => argument instanceof Map;

/** The leaves of nested lists and dicts in Keras's order, which sorts a dict by its keys. */
export function flatten(argument: Argument): Argument[] {
  if (isList(argument)) return argument.flatMap(flatten);
  if (isDict(argument)) return [...argument.keys()].sort().flatMap((key) => flatten(argument.get(key) ?? null));
  return [argument];
}

/** The settings that no translator has to look at. */
const HARMLESS = new Set([
  // They matter to training, or to the weights' first values.
  ...["trainable", "unit_forget_bias", "synchronized", "renorm_clipping"],
  // They choose among implementations of one function.
  ...["unroll", "implementation", "use_cudnn", "fused", "flash_attention", "dynamic", "autocast"],
  // They describe the input, for building the layer.
  ...["name", "batch_input_shape", "batch_shape", "build_input_shape", "input_dim", "input_length", "input_shape"],
  // Saving merges LoRA into the kernel, and a quantised layer is refused by its dtype policy.
  ...["lora_rank", "lora_alpha", "quantization_config"],
]);

const FOR_TRAINING = /(^|_)(initializer|regularizer|constraint|dropout|seed|momentum)$/;

/** Keras writes every setting, and adds a feature as one that is `None` or `False` until it is switched on. */
const isHarmless = (key: string, value: Argument) =>
  value === null || value === false || HARMLESS.has(key) || FOR_TRAINING.test(key);

/** Typed access to named arguments. It records what is read, so that no setting is ignored unnoticed. */
export class Settings {
  private readonly tracked: Tracked<Argument>;

  /** What has been read from `base` counts as read here. */
  constructor(
    readonly entries: ReadonlyMap<string, Argument>,
    base?: Settings,
  ) {
    this.tracked = new Tracked("setting", entries, base?.tracked);
  }

  /** Python's `None` counts as absent. */
  get(key: string): Exclude<Argument, null> | undefined {
    return this.tracked.get(key) ?? undefined;
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  /** The first of several spellings that is present. */
  spelling(...keys: string[]): string {
    return keys.filter((key) => this.has(key))[0] ?? keys[0];
  }

  /** For settings that the weights' shapes repeat, or that cannot change an answer. */
  ignore(...keys: string[]): void {
    this.tracked.ignore(...keys);
  }

  refuseUnread(): void {
    this.tracked.refuseUnread(isHarmless);
  }

  wrong(key: string, expected: string): InvalidModelError {
    return new InvalidModelError(`the setting "${key}" has to be ${expected}`);
  }

  flag(key: string, fallback = false): boolean {
    const value = this.get(key) ?? fallback;
    if (typeof value !== "boolean" && typeof value !== "bigint") throw this.wrong(key, "true or false");
    return Boolean(value);
  }

  text(key: string, fallback?: string): string {
    const value = this.get(key) ?? fallback;
    if (typeof value !== "string") throw this.wrong(key, "text");
    return value;
  }

  /** The entry of `table` that the setting names. */
  choice<T>(key: string, table: Readonly<Record<string, T>>, fallback?: string): T {
    const name = this.text(key, fallback);
    return Object.hasOwn(table, name) ? table[name] : refuse(`${key}="${name}" is not supported`);
  }

  dtype(key: string, fallback?: DType): DType {
    const name = this.text(key, fallback);
    return DTYPES.find((dtype) => dtype === name) ?? refuse(`the dtype ${name} is not supported`);
  }

  number(key: string, fallback?: number): number {
    const value = this.get(key) ?? fallback;
    if (typeof value !== "number" && typeof value !== "bigint") throw this.wrong(key, "a number");
    return Number(value);
  }

  int(key: string, fallback?: number): number {
    const value = this.number(key, fallback);
    if (!Number.isSafeInteger(value)) throw this.wrong(key, "an integer");
    return value;
  }

  /** One number, or nested lists of them, flattened. */
  numbers(key: string, fallback?: readonly number[]): readonly number[] {
    const value = this.get(key);
    if (value === undefined && fallback) return fallback;
    return flatten(value ?? null).map((item) => {
      if (item instanceof KerasTensor) refuse(`"${key}" is computed, and has to be a constant`);
      if (typeof item !== "number" && typeof item !== "bigint") throw this.wrong(key, "numbers");
      return Number(item);
    });
  }

  ints(key: string, fallback?: readonly number[]): readonly number[] {
    const values = this.numbers(key, fallback);
    if (!values.every(Number.isSafeInteger)) throw this.wrong(key, "integers");
    return values;
  }

  /** A positive size for each of `count` axes; a single one stands for all. */
  sizes(key: string, count: number, fallback?: readonly number[]): readonly number[] {
    const values = this.ints(key, fallback);
    if ((values.length !== 1 && values.length !== count) || values.some((size) => size < 1)) {
      throw this.wrong(key, `${count} positive ${count === 1 ? "integer" : "integers"}`);
    }
    return values.length === count ? values : repeated(values[0], count);
  }

  list(key: string, fallback?: readonly Argument[]): readonly Argument[] {
    const value = this.get(key) ?? fallback;
    if (!isList(value)) throw this.wrong(key, "a list");
    return value;
  }

  dict(key: string): Settings {
    return settingsOf(this.get(key), `the setting "${key}"`);
  }
}

export function settingsOf(argument: Argument | undefined, what: string): Settings {
  if (!isDict(argument)) throw new InvalidModelError(`${what} has to be a dict`);
  return new Settings(argument);
}
