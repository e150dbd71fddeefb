import type { Tensors } from "../../engines/engine.js";
import * as D from "../../graph/dim.js";
import { BYTES, extremes, isFloat } from "../../graph/dtype.js";
import { UsageError } from "../../graph/errors.js";
import type { Model, Value } from "../../graph/graph.js";
import { countOf, type Element, Tensor } from "../../graph/tensor.js";
import { findHints, type Hints } from "./hints.js";
import { Deck, Random } from "./random.js";
import { estimateWork } from "./work.js";

/** Sizes for the dynamic dimensions: `batch` for an input's axis of that name or else its first, `other` for the rest. */
export interface Scale {
  readonly batch: number;
  readonly other: number;
  /** An input whose first axis is fixed is a recurrent state, [layers, batch, width]. */
  readonly states?: boolean;
}

export interface Sample {
  /** The dynamic sizes in words: `batch=2, time=7`. */
  readonly sizes: string;
  readonly feed: Tensors;
}

interface Input {
  readonly name: string;
  readonly type: Value;
  readonly hints: Hints;
  readonly deck?: Deck;
}

/** By name, so that axes which are declared alike get one size. */
type Sizes = ReadonlyMap<string, number>;

/** Sizes that audio and image models insist on. */
export const commonScales: readonly Scale[] = [64, 128, 224, 256, 512, 1024].map((other) => ({ batch: 1, other }));

/** Samples that are spent on a scalar which chooses between branches. */
const switchDraws = 32;
/** Some samples are quiet, since a model of small values, such as audio, saturates on the others. */
const amplitudes = [0.05, 1, 1, 0.002];
const largestInput = 2 ** 27;

/** Makes seeded inputs that suit a model. Over its samples, it goes through every id and key before it repeats one. */
export class Sampler {
  private readonly random: Random;
  private readonly inputs: Input[];
  private sweeping = false;
  private made = 0;
  private readonly pinned = new Map<string, number>();

  /** A size that `partner` fixes, for an input of the same name, is kept to. */
  constructor(
    private readonly model: Model,
    partner: Model | undefined,
    seed = 0,
  ) {
    this.random = new Random(seed);
    const found = findHints(model.graph);
    const partners = new Map(partner?.inputs.map((name, index) => [name, partner.graph.inputs[index]]));
    this.inputs = model.graph.inputs.map((type, index) => {
      const [name, hints] = [model.inputs[index], found[index]];
      if (type.list) throw new UsageError(`The input ${name} is a list, and only models of tensors can be run`);
      for (const [axis, size] of partners.get(name)?.shape.entries() ?? []) {
        if (typeof size === "number") this.pinned.set(D.nameOf(type.shape[axis] ?? 0) ?? "", size);
      }
      const switches = type.rank === 0 && hints.values.length > 0 ? switchDraws : 0;
      const cards = hints.limit ?? (hints.strangers > 0 ? hints.values.length + hints.strangers : switches);
      return { name, type, hints, deck: cards > 0 ? new Deck(cards, this.random) : undefined };
    });
  }

  /** From here on, samples mask nothing, and go through the ids and keys afresh: one in a masked place did not count. */
  startSweep(): void {
    this.sweeping = true;
    for (const { deck } of this.inputs) deck?.reset();
  }

  /** Whether every id, key and boundary has been in a sample. */
  get covered(): boolean {
    return this.inputs.every(({ deck }) => deck?.exhausted ?? true);
  }

  /** The number of elements in the largest input. */
  elements(scale: Scale): number {
    const sizes = this.sizes(scale);
    return this.inputs.reduce((most, { type }) => Math.max(most, countOf(shapeAt(type, sizes))), 1);
  }

  /** About how many multiplications a run takes. */
  work(scale: Scale): number {
    const sizes = this.sizes(scale);
    return estimateWork(this.model.graph, (dim) => sizeAt(dim, sizes));
  }

  sample(scale: Scale): Sample {
    if (this.elements(scale) > largestInput) throw new UsageError("The inputs are too large to make up: pass --data");
    const sizes = this.sizes(scale);
    this.made++;
    const feed = new Map(
      this.inputs.map((input) => {
        const element = this.model.states.includes(input.name) ? () => 0 : this.elementMaker(input, sizes);
        return [input.name, Tensor.generate(input.type.dtype, shapeAt(input.type, sizes), element)];
      }),
    );
    return { sizes: describeSizes(this.model, feed), feed };
  }

  /**
   * The scale, and its variant with `states` if that gives other sizes. Sizes are left out at which a window does not fit
   * into its image: no format defines the result, and runtimes make up different ones.
   */
  variants(scale: Scale): Scale[] {
    const variant = { ...scale, states: true };
    const both = `${[...this.sizes(variant)]}` === `${[...this.sizes(scale)]}` ? [scale] : [scale, variant];
    const counts = this.model.graph.nodes.flatMap(({ attrs, outputs }) =>
      "dilations" in attrs ? outputs[0].shape : [],
    );
    return both.filter((each) => {
      const sizes = this.sizes(each);
      return counts.every((dim) => typeof dim === "number" || (sizeAt(dim, sizes) ?? 1) > 0);
    });
  }

  private sizes({ batch, other, states }: Scale): Sizes {
    const sizes = new Map(this.pinned);
    for (const { type } of this.inputs) {
      const named = type.shape.findIndex((dim) => /batch/i.test(`${dim}`));
      const batchAxis = named >= 0 ? named : Number(states === true && typeof type.shape[0] === "number");
      let later = 0;
      for (const [axis, dim] of type.shape.entries()) {
        if (typeof dim === "number") continue;
        // Height and width differ where the sizes are odd anyway, so that swapping them shows.
        const size = axis === batchAxis ? batch : other % 2 === 1 && other > 1 ? other + 2 * later++ : other;
        for (const { key, name = key } of D.symbolsOf(dim)) if (!sizes.has(name)) sizes.set(name, size);
      }
    }
    return sizes;
  }

  private elementMaker({ type, hints, deck }: Input, sizes: Sizes): (index: number) => Element {
    const { random } = this;
    const { dtype } = type;
    const { values, length, limit } = hints;
    // Numbers of every magnitude, since a hash takes a different path for each length.
    const stranger = (): Element => {
      const number = random.below(2 ** (1 + random.below(BYTES[dtype] === 8 ? 52 : 30)));
      if (dtype === "string") return String(number);
      return isFloat(dtype) ? random.normal() : number % (Number(extremes(dtype)[1]) + 1);
    };
    if (length !== undefined) {
      const steps = sizeAt(length, sizes) ?? 1;
      return (index) => (index === 0 || this.sweeping ? steps : 1 + random.below(steps));
    }
    if (deck && limit === undefined && hints.strangers > 0) return () => values[deck.deal()] ?? stranger();
    // The remaining values are ones that the graph tests for, such as a padding id or a sample rate.
    const special = values.filter((value) => limit === undefined || (Number(value) >= 0 && Number(value) < limit));
    const isSpecial = () => (deck && limit === undefined ? deck.deal() % 3 > 0 : random.uniform() < 0.2);
    const mixed = (usual: () => Element) => () =>
      special.length > 0 && isSpecial() ? special[random.below(special.length)] : usual();
    if (deck && limit !== undefined) return mixed(() => deck.deal());
    const amplitude = amplitudes[this.made % amplitudes.length];
    if (isFloat(dtype))
      return mixed(() => amplitude * (hints.positive ? Math.abs(random.normal()) + 0.01 : random.normal()));
    if (dtype === "string") return mixed(stranger);
    if (dtype === "bool" || (hints.mask && BYTES[dtype] > 2 && type.rank > 0)) {
      if (this.sweeping && dtype !== "bool") return () => 1;
      // Each row has both values, so that it hides something and never everything.
      const row = shapeAt(type, sizes).at(-1) ?? 1;
      return (index) => (row > 1 && index % row === 0 ? 1 : row > 1 && index % row === row - 1 ? 0 : random.below(2));
    }
    return mixed(() => (BYTES[dtype] <= 2 ? random.below(256) : 1 + random.below(5)));
  }
}

function sizeAt(dim: D.Dim, sizes: Sizes): number | undefined {
  const size = D.substitute(dim, ({ key, name = key }) => sizes.get(name));
  return typeof size === "number" ? size : undefined;
}

const shapeAt = ({ shape }: Value, sizes: Sizes) => shape.map((dim) => sizeAt(dim, sizes) ?? 1);

export function describeSizes({ graph, inputs }: Model, feed: Tensors): string {
  const sizes = graph.inputs.flatMap(({ shape }, index) =>
    shape.flatMap((dim, axis) =>
      typeof dim === "number" ? [] : `${D.nameOf(dim) ?? "?"}=${feed.get(inputs[index])?.shape[axis]}`,
    ),
  );
  const distinct = [...new Set(sizes)];
  return [...distinct.slice(0, 4), ...(distinct.length > 4 ? ["…"] : [])].join(", ") || "fixed sizes";
}
