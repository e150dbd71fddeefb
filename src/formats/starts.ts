/** The values that states start from, as results give them and as a file's metadata holds them. */
import type { DType } from "../graph/dtype.js";
import { InvalidModelError } from "../graph/errors.js";
import type { Annotation, Model, Value } from "../graph/graph.js";
import { isStatic } from "../graph/shape.js";
import { type Element, Tensor } from "../graph/tensor.js";
import { annotatedText, textAnnotation } from "./metadata.js";

/** The key of a JSON object that has a `StateStart` for each state's input. */
export const STARTS_KEY = "tensorferry.initial_state";

/** Elements in row-major order. Those that JSON lacks, such as `Infinity` or an integer past 2^53, are strings. */
export interface StateStart {
  dtype: DType;
  /** Empty where one value fills a state of any shape. */
  shape: readonly number[];
  data: (number | string)[];
}

function inJson(element: Element): number | string {
  if (typeof element === "string") return element;
  const isExact = typeof element === "bigint" ? Number.isSafeInteger(Number(element)) : Number.isFinite(element);
  return isExact ? Number(element) : String(element);
}

export const describeStart = ({ dtype, shape, data }: Tensor): StateStart => ({
  dtype,
  shape,
  data: Array.from(data, inJson),
});

/** For a reader: the entry of `Model.starts` for a state, if it needs one. A state that grows needs its first shape. */
export function startEntry(name: string, state: Value, first: Tensor | undefined): [string, Tensor][] {
  if (!first) return [];
  const isZeros = !Array.prototype.some.call(first.data, (element) => element || Number.isNaN(element));
  return isZeros && isStatic(state.shape) ? [] : [[name, first]];
}

/** What a state holds before the first call, where zeros would have this shape. */
export function startOf({ starts }: Model, name: string, dtype: DType, shape: readonly number[]): Tensor {
  const start = starts?.get(name);
  if (start && start.shape.length === shape.length) return start;
  const zero = dtype === "string" ? "" : 0;
  return Tensor.generate(dtype, shape, () => start?.data[0] ?? zero);
}

export function startsAnnotation(starts: ReadonlyMap<string, Tensor>): Annotation {
  const entries = Array.from(starts, ([name, start]) => [name, describeStart(start)]);
  return textAnnotation(STARTS_KEY, JSON.stringify(Object.fromEntries(entries)));
}

function parseStarts(annotation: Annotation, { graph, inputs }: Model): [string, Tensor][] {
  const described: Record<string, StateStart> = JSON.parse(annotatedText(annotation) ?? "");
  return inputs.flatMap((name, i): [string, Tensor][] => {
    if (!Object.hasOwn(described, name)) return [];
    const { shape, data } = described[name];
    const { dtype, shape: own } = graph.inputs[i];
    const suits = (size: number, axis: number) => typeof own[axis] !== "number" || own[axis] === size;
    if (shape.length > 0 && (shape.length !== own.length || !shape.every(suits))) {
      throw new Error(`it gives ${name} the shape [${shape}]`);
    }
    return [[name, Tensor.of(dtype, shape, data)]];
  });
}

/** A file that was converted before has its start values in its metadata. */
export function withStoredStarts(model: Model): Model {
  const stored = model.metadata?.find(({ name }) => name === STARTS_KEY);
  if (!stored) return model;
  try {
    const starts = new Map([...parseStarts(stored, model), ...(model.starts ?? [])]);
    return { ...model, starts, metadata: model.metadata?.filter((annotation) => annotation !== stored) };
  } catch (error) {
    throw new InvalidModelError(`The metadata ${STARTS_KEY} does not suit the model: ${(error as Error).message}`);
  }
}
