/** Chooses sizes for a model's dynamic dimensions. */

import type { Tensors } from "../../engines/engine.js";
import * as D from "../../graph/dim.js";
import type { Model, Value } from "../../graph/graph.js";
import { countOf } from "../../graph/tensor.js";
import { rolesOf } from "../../ops/axes/queries.js";
import { estimateWork, type Work } from "./work.js";

/** By name, so that axes which are declared alike get one size. */
export type Sizes = ReadonlyMap<string, number>;

/** `batch` is for an input's axis of that name or else its first, and `other` for the rest. */
export interface Scale {
  readonly batch: number;
  readonly other: number;
  /** Where a window is larger than the size, how many windows long the axis is in its place. */
  readonly windows?: number;
}

/** Sizes that audio and image models insist on. */
export const commonScales: readonly Scale[] = [64, 128, 224, 256, 512, 1024].map((other) => ({ batch: 1, other }));

/** One guess at how the inputs' axes belong together. */
interface Arrangement {
  /** An input whose first axis is fixed is a recurrent state, [layers, batch, width]. */
  readonly states?: boolean;
  /** The batch size that one input has fixed. */
  readonly batch?: number;
  /** An axis has the size that another input has fixed at the same place. */
  readonly aligned?: boolean;
}

/** No axis is made longer than this to fit a window. */
const LONGEST = 2 ** 24;
const MOST_FIXED_BATCHES = 4;
/** The guess for the steps of a loop, and for a size, that depend on the data. */
const UNKNOWN_STEPS = 10;

const namesIn = (dim: D.Dim) => D.symbolsOf(dim).map(({ key, name = key }) => name);

export function sizeAt(dim: D.Dim, sizes: Sizes): number | undefined {
  const size = D.substitute(dim, ({ key, name = key }) => sizes.get(name));
  return typeof size === "number" ? size : undefined;
}

export const shapeAt = ({ shape }: Value, sizes: Sizes): number[] => shape.map((dim) => sizeAt(dim, sizes) ?? 1);

export class SizeChooser {
  private readonly pinned = new Map<string, number>();
  /** The names that are not pinned. */
  private readonly free: string[];
  /** The counts of windows. No format defines a result where one is not positive, and runtimes make up different ones. */
  private readonly counts: D.Dim[];
  private readonly least: Sizes;

  /** A size that `partner` fixes, for an input of the same name, is kept to, unless it is that of the chunks of a `streamed` axis. */
  constructor(
    private readonly model: Model,
    partner: Model | undefined,
    streamed: Iterable<string> = [],
  ) {
    const { inputs, nodes } = model.graph;
    const partners = new Map(partner?.inputs.map((name, index) => [name, partner.graph.inputs[index]]));
    for (const [index, { shape }] of inputs.entries()) {
      for (const [axis, size] of partners.get(model.inputs[index])?.shape.entries() ?? []) {
        const name = D.nameOf(shape[axis] ?? 0);
        if (name !== undefined && typeof size === "number") this.pinned.set(name, size);
      }
    }
    for (const name of streamed) this.pinned.delete(name);
    const names = new Set(inputs.flatMap(({ shape }) => shape.flatMap(namesIn)));
    this.free = [...names].filter((name) => !this.pinned.has(name));
    const windows = nodes.filter((node) => rolesOf(node, 0).includes("windowed"));
    this.counts = distinct(windows.flatMap(({ outputs }) => outputs[0].shape));
    this.least = this.leastFor(this.counts);
  }

  /** The sizes to try for a scale, the likeliest first. */
  candidates(scale: Scale): Sizes[] {
    const shapes = this.model.graph.inputs.map(({ shape }) => shape.map((dim) => sizeAt(dim, this.pinned)));
    const leading = [0, 1].flatMap((axis) => shapes.flatMap((shape) => shape[axis] ?? []));
    const batches = shapes.length > 1 ? [...new Set(leading)].slice(0, MOST_FIXED_BATCHES) : [];
    const arrangements: Arrangement[] = [
      {},
      { states: true },
      ...batches.flatMap((batch) => [{ batch }, { batch, states: true }]),
      { aligned: true },
    ];
    const all = arrangements.map((arrangement) => this.arranged(scale, arrangement));
    const different = new Map(all.map((sizes) => [`${[...sizes]}`, sizes]));
    return [...different.values()].filter((sizes) => arePositive(this.counts, sizes));
  }

  /** `sizes`, grown until no value in the model is empty, as a count of frames that slices work out may be. */
  filled(sizes: Sizes): Sizes | undefined {
    const dims = distinct(this.model.graph.nodes.flatMap(({ outputs }) => outputs.flatMap(({ shape }) => shape)));
    if (arePositive(dims, sizes)) return undefined;
    const least = this.leastFor(dims);
    const grown = new Map([...sizes].map(([name, size]) => [name, Math.max(size, 2 * (least.get(name) ?? 1) - 1)]));
    return arePositive(dims, grown) ? grown : undefined;
  }

  /** The sets of names that may have to grow together: those at one axis of the inputs, and all but the batch. */
  axes(): string[][] {
    const { inputs } = this.model.graph;
    const rank = inputs.reduce((most, input) => Math.max(most, input.rank), 0);
    const at = (axis: number) => inputs.flatMap(({ shape }) => namesIn(shape[axis] ?? 0));
    const later = Array.from({ length: Math.max(rank - 1, 0) }, (_, axis) => at(axis + 1));
    const sets = [...later, at(0), later.flat()].map((names) => this.free.filter((name) => names.includes(name)));
    return [...new Map(sets.map((names) => [`${names}`, names])).values()].filter((names) => names.length > 0);
  }

  /** `sizes` with a larger batch, unless the batch is 1, as a model may insist on. */
  withBatchTimes(sizes: Sizes, factor: number): Sizes {
    const batches = this.model.graph.inputs.flatMap(({ shape }) => namesIn(shape[batchAxisOf(shape, {})] ?? 0));
    const grows = (name: string, size: number) => size > 1 && batches.includes(name) && this.free.includes(name);
    return new Map([...sizes].map(([name, size]) => [name, grows(name, size) ? size * factor : size]));
  }

  /** The number of elements in the largest input. */
  elements(sizes: Sizes): number {
    return this.model.graph.inputs.reduce((most, input) => Math.max(most, countOf(shapeAt(input, sizes))), 1);
  }

  /** `unknown` is the guess for whatever depends on the data. */
  work(sizes: Sizes, unknown?: number): Work {
    const sizeOf = (dim: D.Dim) => sizeAt(dim, sizes) ?? unknown ?? 1;
    const { time, elements } = estimateWork(this.model.graph, sizeOf, unknown ?? UNKNOWN_STEPS);
    return { time, elements: Math.max(elements, this.elements(sizes)) };
  }

  private arranged({ batch, other, windows = 1 }: Scale, arrangement: Arrangement): Sizes {
    const { inputs } = this.model.graph;
    const fixedAt = (axis: number) =>
      inputs.map(({ shape }) => sizeAt(shape[axis] ?? D.UNKNOWN, this.pinned)).find((size) => size !== undefined);
    const sizes = new Map(this.pinned);
    for (const { shape } of inputs) {
      const batchAxis = batchAxisOf(shape, arrangement);
      let later = 0;
      for (const [axis, dim] of shape.entries()) {
        if (typeof dim === "number") continue;
        // Height and width differ where the sizes are odd anyway, so that swapping them shows.
        const offset = axis !== batchAxis && other % 2 === 1 && other > 1 ? 2 * later++ : 0;
        const wanted = axis === batchAxis ? batch : other + offset;
        const followed = arrangement.aligned ? fixedAt(axis) : undefined;
        const given = axis === batchAxis ? (arrangement.batch ?? followed) : followed;
        for (const name of namesIn(dim).filter((each) => !sizes.has(each))) {
          const least = this.least.get(name) ?? 1;
          sizes.set(name, given ?? (wanted >= least ? wanted : (least - 1) * windows + wanted));
        }
      }
    }
    return sizes;
  }

  /** The least size of each free name at which all `dims` are positive. All are 1 where there are no such sizes. */
  private leastFor(dims: readonly D.Dim[]): Sizes {
    const sizes = new Map([...this.pinned, ...this.free.map((name) => [name, LONGEST] as const)]);
    const reachable = dims.filter((dim) => arePositive([dim], sizes));
    const least = new Map<string, number>();
    for (const name of this.free) {
      const concerned = reachable.filter((dim) => namesIn(dim).includes(name));
      const fits = (size: number) => arePositive(concerned, sizes.set(name, size));
      let low = 1;
      let high = fits(low) ? low : LONGEST;
      while (low < high) {
        const middle = Math.floor((low + high) / 2);
        if (fits(middle)) high = middle;
        else low = middle + 1;
      }
      sizes.set(name, high);
      least.set(name, high);
    }
    return least;
  }
}

function batchAxisOf(shape: readonly D.Dim[], { states }: Arrangement): number {
  const named = shape.findIndex((dim) => /batch/i.test(`${dim}`));
  if (named >= 0) return named;
  return states && typeof shape[0] === "number" ? 1 : 0;
}

function distinct(dims: readonly D.Dim[]): D.Dim[] {
  return [...new Map(dims.filter((dim) => typeof dim !== "number").map((dim) => [`${dim}`, dim])).values()];
}

const arePositive = (dims: readonly D.Dim[], sizes: Sizes) => dims.every((dim) => (sizeAt(dim, sizes) ?? 1) > 0);

/** The dynamic sizes in words: `batch=2, time=7`. */
export function describeSizes({ graph, inputs }: Model, feed: Tensors): string {
  const sizes = graph.inputs.flatMap(({ shape }, index) =>
    shape.flatMap((dim, axis) =>
      typeof dim === "number" ? [] : `${D.nameOf(dim) ?? "?"}=${feed.get(inputs[index])?.shape[axis]}`,
    ),
  );
  const different = [...new Set(sizes)];
  return [...different.slice(0, 4), ...(different.length > 4 ? ["…"] : [])].join(", ") || "fixed sizes";
}
