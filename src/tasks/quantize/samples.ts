/** The samples that a model is calibrated and measured on. */
import type { Tensors } from "../../engines/engine.js";
import { isFloat } from "../../graph/dtype.js";
import { UsageError } from "../../graph/errors.js";
import type { Model, Value } from "../../graph/graph.js";
import { formatShape, indices } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import { bindValues, type DataFile, flatten, valuesByName } from "../data/inputs.js";
import { namedStates } from "../model-interface.js";
import { Sampler } from "../samples/sampler.js";
import { commonScales, SizeChooser, type Sizes } from "../samples/sizes.js";
import type { CalibrationData, SampleData } from "./options.js";

export const FEWEST_SAMPLES = 8;

/** Samples are made when they are asked for, since only some of a large set are used. */
export interface Samples {
  readonly count: number;
  /** The states that the samples leave out, which are zeros in each. */
  readonly unstated: readonly string[];
  readonly isMadeUp?: boolean;
  at(index: number): Tensors;
  /** Whether a sample starts from states of zeros, and not from those that the one before has left. */
  beginsAnew?(index: number): boolean;
  /** Where the source takes other inputs: its feeds, which cover these samples. */
  sourceFeeds?(chosen: readonly number[]): Tensors[];
}

const isFile = (item: object): item is DataFile => "bytes" in item && "label" in item && typeof item.label === "string";

const isList = (data: CalibrationData): data is readonly SampleData[] => Array.isArray(data) && !data.some(isFile);

function checked(model: Model, given: ReadonlyMap<string, unknown>, label: string): Tensors {
  try {
    const feed = bindValues(model, given);
    for (const [name, { dtype, numeric }] of feed) {
      if (!isFloat(dtype)) continue;
      for (const element of numeric) {
        if (!Number.isFinite(element)) throw new UsageError(`The input ${name} holds ${element}`);
      }
    }
    return feed;
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`--calibrate, ${label}: ${error.message}`) : error;
  }
}

/** The shape of one sample. Where the input's first axis is a batch, the array may count its samples on that axis. */
function sampleShape(name: string, stacked: readonly number[], input: Value): readonly number[] {
  const [batch] = input.shape;
  if (stacked.length === input.rank + 1) return stacked.slice(1);
  if (stacked.length === input.rank && input.rank > 0 && (batch === 1 || typeof batch !== "number")) {
    return stacked.with(0, 1);
  }
  const wanted = `[samples${input.rank > 0 ? ", " : ""}${formatShape(input.shape).slice(1)}`;
  throw new UsageError(`--calibrate: the array for ${name} has the shape ${formatShape(stacked)}, not ${wanted}`);
}

function unstack(model: Model, given: ReadonlyMap<string, unknown>): Omit<Samples, "unstated"> {
  const arrays = [...given].map(([name, value]) => {
    const { shape, data } = flatten(value, name);
    const input = model.graph.inputs[model.inputs.indexOf(name)];
    const own = value instanceof Tensor ? value.dtype : undefined;
    return { name, count: shape[0], data, own, shape: sampleShape(name, shape, input) };
  });
  if (arrays.some(({ count }) => count !== arrays[0].count)) {
    const counts = arrays.map(({ name, count }) => `${name} has ${count}`).slice(0, 20);
    throw new UsageError(`--calibrate: the inputs differ in their number of samples: ${counts.join(", ")}`);
  }
  const at = (index: number) => {
    const values = arrays.map(({ name, count, data, own, shape }) => {
      const size = data.length / count;
      const elements = Array.prototype.slice.call(data, index * size, (index + 1) * size);
      return [name, own ? Tensor.of(own, shape, elements) : { shape, data: elements }] as const;
    });
    return checked(model, new Map(values), `sample ${index}`);
  };
  return { count: arrays[0]?.count ?? 0, at };
}

export function ensureEnough(count: number, what: "samples" | "chunks"): void {
  if (count >= FEWEST_SAMPLES) return;
  throw new UsageError(
    `--calibrate has too few ${what}: ${count}. It needs ${FEWEST_SAMPLES}, as some are kept out to measure the error, and 50 or more are better`,
  );
}

export async function readSamples(source: Model, data: CalibrationData): Promise<Samples> {
  const samples = await readAnySamples(source, data);
  ensureEnough(samples.count, "samples");
  return samples;
}

export async function readAnySamples(source: Model, data: CalibrationData): Promise<Samples> {
  const model = { ...source, states: namedStates(source) };
  const named = (values: SampleData, label: string) =>
    valuesByName(model, values).catch((error) => {
      throw error instanceof UsageError ? new UsageError(`--calibrate${label}: ${error.message}`) : error;
    });
  const labelOf = (sample: SampleData, index: number) =>
    (Array.isArray(sample) && sample[0]?.label) || `sample ${index}`;
  const list = isList(data) ? data : undefined;
  const given: ReadonlyMap<string, unknown>[] = isList(data) ? [] : [await named(data, "")];
  for (const [index, sample] of list?.entries() ?? []) given.push(await named(sample, `, ${labelOf(sample, index)}`));

  const at = (index: number) => checked(model, given[index], labelOf(list?.[index] ?? {}, index));
  const samples = list ? { count: list.length, at } : unstack(model, given[0]);
  // A fault in a sample that is not used still says that the data is not what the user thinks.
  for (const index of indices(samples.count)) samples.at(index);
  return { ...samples, unstated: model.states.filter((name) => given.some((sample) => !sample.has(name))) };
}

const MADE_UP_COUNT = 32;

/** Sets of made-up samples at different sizes, to be tried in turn until the model takes one. */
export function* madeUpSamples(source: Model): Generator<Samples> {
  const model = { ...source, states: namedStates(source) };
  const chooser = new SizeChooser(model, undefined);
  const tried = new Set<string>();
  const isNew = (sizes: Sizes) => !tried.has(`${[...sizes]}`) && !!tried.add(`${[...sizes]}`);
  for (const sizes of [{ batch: 1, other: 32 }, ...commonScales].flatMap((scale) => chooser.candidates(scale))) {
    if (!isNew(sizes)) continue;
    const sampler = new Sampler(model);
    const made: Tensors[] = [];
    const at = (index: number) => {
      while (made.length <= index) made.push(sampler.sample(sizes).feed);
      return made[index];
    };
    yield { count: MADE_UP_COUNT, unstated: model.states, isMadeUp: true, at };
  }
}
