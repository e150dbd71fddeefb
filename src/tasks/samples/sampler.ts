import type { Tensors } from "../../engines/engine.js";
import { startOf } from "../../formats/starts.js";
import { BYTES, type DType, extremes, isFloat, isUnsigned } from "../../graph/dtype.js";
import { UsageError } from "../../graph/errors.js";
import type { Model, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { countOf, type Element, Tensor } from "../../graph/tensor.js";
import { findHints, type Hints } from "./hints.js";
import { sentence } from "./prose.js";
import { Deck, Random } from "./random.js";
import { describeSizes, type Sizes, shapeAt, sizeAt } from "./sizes.js";

export interface Sample {
  /** The dynamic sizes in words: `batch=2, time=7`. */
  readonly sizes: string;
  /** What is unusual about the values, in words. */
  readonly values?: string;
  readonly feed: Tensors;
  /** Whether the user gave it. */
  readonly isGiven?: boolean;
  /** The values are far larger than a model usually gets. */
  readonly isExtreme?: boolean;
  /** The standard deviation of made-up values. */
  readonly amplitude?: number;
  /** The size of the axis that was made long, if one was. */
  readonly length?: number;
}

/** What numbers to draw. */
export interface Flavour {
  /** Their standard deviation. */
  readonly amplitude: number;
  /** They lie on and around each input's landmark of this rank, counted from the largest. */
  readonly landmark?: number;
  /** They reach from zero to well past that landmark. */
  readonly past?: boolean;
}

export const ORDINARY: Flavour = { amplitude: 1 };

interface Input {
  readonly name: string;
  readonly type: Value;
  readonly hints: Hints;
  readonly deck?: Deck;
}

type Draw = (index: number) => Element;

/** Samples that are spent on a scalar which chooses between branches. */
const SWITCH_DRAWS = 32;
const MOST_LANDMARKS = 8;
/** Loud samples reach well past any landmark below this. */
const FAR = 1000;
const LARGEST_INPUT = 2 ** 27;

/** Makes seeded inputs that suit a model. Over its samples, it goes through every id and key before it repeats one. */
export class Sampler {
  private readonly random: Random;
  private readonly inputs: Input[];
  private sweeping = false;

  constructor(
    private readonly model: Model,
    seed = 0,
  ) {
    this.random = new Random(seed);
    const found = findHints(model.graph);
    this.inputs = model.graph.inputs.map((type, index) => {
      const name = model.inputs[index];
      const hints = found[index];
      if (type.list) throw new UsageError(`The input ${name} is a list, and only models of tensors can be run`);
      const switches = type.rank === 0 && hints.values.length > 0 ? SWITCH_DRAWS : 0;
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

  /** Flavours for the inputs' largest landmarks. */
  get landmarkFlavours(): Flavour[] {
    const landmarks = this.inputs.map(({ hints }) => hints.landmarks);
    const count = landmarks.reduce((most, { length }) => Math.max(most, length), 0);
    const near = indices(Math.min(count, MOST_LANDMARKS)).map((landmark) => ({ amplitude: 1, landmark }));
    const isFar = landmarks.flat().some((landmark) => Math.abs(landmark) > FAR);
    return isFar ? [...near, { amplitude: 1, landmark: 0, past: true }] : near;
  }

  sample(sizes: Sizes, flavour = ORDINARY): Sample {
    const feed = new Map<string, Tensor>();
    for (const input of this.inputs) {
      const shape = shapeAt(input.type, sizes);
      if (countOf(shape) > LARGEST_INPUT) throw new UsageError("The inputs are too large to make up: pass --data");
      const { name, type } = input;
      const isState = this.model.states.includes(name);
      feed.set(
        name,
        isState
          ? startOf(this.model, name, type.dtype, shape)
          : Tensor.generate(type.dtype, shape, this.drawFor(input, sizes, flavour)),
      );
    }
    const isExtreme = flavour.amplitude > 1 || flavour.landmark !== undefined;
    return {
      sizes: describeSizes(this.model, feed),
      values: describeFlavour(flavour),
      feed,
      isExtreme,
      amplitude: flavour.amplitude,
    };
  }

  private drawFor(input: Input, sizes: Sizes, flavour: Flavour): Draw {
    const { random } = this;
    const { deck } = input;
    const { values, length, limit, strangers } = input.hints;
    if (length !== undefined) {
      const steps = sizeAt(length, sizes) ?? 1;
      return (index) => (index === 0 || this.sweeping ? steps : 1 + random.below(steps));
    }
    const keyOrStranger = () => (deck && values[deck.deal()]) ?? this.stranger(input.type.dtype);
    if (input.hints.prose && input.type.dtype === "string")
      return () => sentence(random, () => String(keyOrStranger()));
    if (deck && limit === undefined && strangers > 0) return keyOrStranger;
    if (isMask(input)) return this.maskDraw(input, sizes);

    // The remaining values are ones that the graph tests for, such as a padding id or a sample rate.
    const special = values.filter((value) => limit === undefined || (Number(value) >= 0 && Number(value) < limit));
    const isSpecial = () => (deck && limit === undefined ? deck.deal() % 3 > 0 : random.uniform() < 0.2);
    const usual = deck && limit !== undefined ? () => deck.deal() : this.quantityDraw(input, flavour);
    return () => (special.length > 0 && isSpecial() ? special[random.below(special.length)] : usual());
  }

  /** Each row has both values, so that it hides something and never everything. */
  private maskDraw({ type }: Input, sizes: Sizes): Draw {
    if (this.sweeping && type.dtype !== "bool") return () => 1;
    const row = shapeAt(type, sizes).at(-1) ?? 1;
    return (index) => {
      if (row > 1 && index % row === 0) return 1;
      return row > 1 && index % row === row - 1 ? 0 : this.random.below(2);
    };
  }

  private quantityDraw({ type: { dtype }, hints }: Input, { amplitude, landmark, past }: Flavour): () => Element {
    const { random } = this;
    if (dtype === "string") return () => this.stranger(dtype);
    const centre = landmark === undefined ? undefined : byMagnitude(hints.landmarks).at(landmark);
    const signed = (x: number) => (hints.positive || isUnsigned(dtype) ? Math.abs(x) : x);
    if (isFloat(dtype)) {
      if (centre !== undefined && past) return () => signed(2 * centre * random.normal());
      if (centre !== undefined) return () => signed(centre + (random.uniform() < 0.2 ? 0 : this.distanceFrom(centre)));
      return () => amplitude * (signed(random.normal()) + (hints.positive ? 0.01 : 0));
    }
    if (BYTES[dtype] === 1) return this.byteDraw(dtype, amplitude);
    const usual = () => (BYTES[dtype] === 2 ? random.below(256) : 1 + random.below(5));
    if (hints.steers) return usual;
    // Zero is left out, since it may divide.
    if (centre !== undefined) return () => signed(Math.round(centre) + random.below(5) - 2) || 1;
    return amplitude > 1 ? () => signed(Math.round(amplitude * random.normal())) || 1 : usual;
  }

  /** Floats are sparse around a large landmark, so there the distances are of every magnitude up to a thousandth of it. */
  private distanceFrom(centre: number): number {
    const reach = Math.abs(centre) / 4096;
    return 3 * this.random.normal() * (reach > 1 ? reach ** this.random.uniform() : 1);
  }

  /** Bytes are pixels, or the levels of a quantised input. Noise over all levels looks alike to a model every time. */
  private byteDraw(dtype: DType, amplitude: number): () => number {
    const { random } = this;
    if (amplitude === 1) return () => random.below(256);
    const lowest = Number(extremes(dtype)[0]);
    const spread = amplitude > 1 ? 24 : 4;
    let level = random.below(256);
    return () => {
      level = Math.min(255, Math.max(0, level + spread * random.normal()));
      return lowest + Math.round(level);
    };
  }

  /** Numbers of every magnitude, since a hash takes a different path for each length. */
  private stranger(dtype: DType): Element {
    const { random } = this;
    const number = random.below(2 ** (1 + random.below(BYTES[dtype] === 8 ? 52 : 30)));
    if (dtype === "string") return String(number);
    return isFloat(dtype) ? random.normal() : number % (Number(extremes(dtype)[1]) + 1);
  }
}

function isMask({ type, hints }: Input): boolean {
  if (hints.limit !== undefined || isFloat(type.dtype) || type.dtype === "string") return false;
  return type.dtype === "bool" || (hints.mask === true && BYTES[type.dtype] > 2 && type.rank > 0);
}

const byMagnitude = (numbers: readonly number[]) => numbers.toSorted((a, b) => Math.abs(b) - Math.abs(a));

function describeFlavour({ amplitude, landmark }: Flavour): string | undefined {
  if (landmark !== undefined) return "values near the model's bounds and offsets";
  return amplitude === 1 ? undefined : `values of about ${amplitude}`;
}
