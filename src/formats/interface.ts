import * as D from "../graph/dim.js";
import type { DType } from "../graph/dtype.js";
import { InvalidModelError, UsageError } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { formatShape } from "../graph/shape.js";
import { shellWord } from "../graph/shell.js";
import type { Builder } from "../ops/builder/builder.js";
import type { ReadOptions } from "./format.js";
import { didYouMean } from "./suggest.js";

/** A size as a file declares it: fixed, named, or dynamic and nameless (negative or undefined). */
export type DeclaredSize = number | string | undefined;

/** Declares a model's inputs for its reader, with `--shape` and `--dim` applied. */
export class Inputs {
  readonly names: string[] = [];
  /** How often each dimension's name has been used. */
  readonly #dimensions = new Map<string, number>();
  readonly #shapes: Map<string, readonly number[]>;
  readonly #dims: Map<string, number>;

  constructor(
    private readonly b: Builder,
    { shapes = {}, dims = {} }: ReadOptions,
  ) {
    this.#shapes = new Map(Object.entries(shapes));
    this.#dims = new Map(Object.entries(dims));
    const isSize = (size: number, least: number) => Number.isSafeInteger(size) && size >= least;
    for (const [name, size] of this.#dims) {
      if (!isSize(size, 0)) throw new UsageError(`--dim ${name}=${size}: a size is a whole number, 0 or more`);
    }
    for (const [name, shape] of this.#shapes) {
      if (!shape.every((size) => isSize(size, -1)))
        throw new UsageError(`--shape ${name}=${shape}: sizes are whole numbers, or -1`);
    }
  }

  /** A nameless dynamic size is called INPUT_AXIS. `declared` is undefined where even the rank is unknown. */
  add(name: string, dtype: DType, declared: readonly DeclaredSize[] | undefined): Value {
    const given = this.#shapes.get(name);
    const sizes = declared ?? given?.map(() => undefined);
    if (!sizes)
      throw new UsageError(
        `The model does not say how many axes ${name} has. Add --shape ${shellWord(`${name}=SIZE,SIZE`)} ` +
          `with -1 for a dynamic size, or --shape ${shellWord(`${name}=`)} for a scalar`,
      );
    const conflict = given?.some((size, axis) => size >= 0 && isFixed(sizes[axis]) && size !== sizes[axis]);
    if (given && (given.length !== sizes.length || conflict)) {
      throw new UsageError(
        `--shape ${name}=${given} does not suit the model, where it is [${sizes.map((size) => size ?? -1)}]`,
      );
    }
    const shape = sizes.map((size, axis) => {
      if (isFixed(size) && !Number.isSafeInteger(size))
        throw new InvalidModelError(`The input ${name} has the impossible size ${size}`);
      if (isFixed(size)) return size;
      const label = typeof size === "string" && !PLACEHOLDER.test(size) ? size : `${name}_${axis}`;
      // Exporters often give one name to sizes that differ, such as two lengths, so no equality is taken from a name.
      const use = this.#dimensions.get(label) ?? 0;
      this.#dimensions.set(label, use + 1);
      const byShape = given?.[axis] ?? -1;
      const byName = this.#dims.get(label);
      if (byShape >= 0 && byName !== undefined && byName !== byShape) {
        throw new UsageError(`--shape ${name}=${given} contradicts --dim ${label}=${byName}`);
      }
      return byShape >= 0 ? byShape : (byName ?? D.symbol(label, use));
    });
    const elements = shape.reduce((count: number, size) => (typeof size === "number" ? count * size : count), 1);
    if (elements > Number.MAX_SAFE_INTEGER) {
      throw new UsageError(`The input ${name} would have the shape ${formatShape(shape)}, which no runtime can hold`);
    }
    this.names.push(name);
    return this.b.input({ dtype, shape }, name);
  }

  /** Call this once all inputs are added: it rejects a `--shape` or `--dim` that names nothing. */
  finish(): readonly string[] {
    const check = (flag: string, wanted: Iterable<string>, known: readonly string[], what: string) => {
      const unknown = [...wanted].find((name) => !known.includes(name));
      if (unknown === undefined) return;
      const choices = known.length ? `Its ${what}s are: ${known.join(", ")}` : "It has none";
      throw new UsageError(
        `${flag} ${unknown}: the model has no such ${what}${didYouMean(unknown, known)}. ${choices}`,
      );
    };
    check("--shape", this.#shapes.keys(), this.names, "input");
    check("--dim", this.#dims.keys(), [...this.#dimensions.keys()], "dynamic dimension");
    return this.names;
  }
}

/** Names that exporters give every dynamic size alike, and that therefore say nothing about which are equal. */
const PLACEHOLDER = /^(|\?|-1|\*|none|null|unknown|dynamic)$/i;

const isFixed = (size: DeclaredSize): size is number => typeof size === "number" && size >= 0;
