/** The user's inputs, checked against the model's. */
import type { Tensors } from "../../engines/engine.js";
import { startOf } from "../../formats/starts.js";
import { didYouMean } from "../../formats/suggest.js";
import * as D from "../../graph/dim.js";
import { type DType, extremes, isFloat } from "../../graph/dtype.js";
import { UsageError } from "../../graph/errors.js";
import type { Model, Value } from "../../graph/graph.js";
import { formatShape } from "../../graph/shape.js";
import { countOf, type Element, Tensor } from "../../graph/tensor.js";
import { readJson } from "./json.js";
import { readNpy, readNpz } from "./npy.js";

/** Elements in row-major order. 64-bit integers are `bigint`s, booleans 0 and 1, and 16-bit floats plain numbers. */
export interface TensorData {
  dtype: DType;
  shape: readonly number[];
  data: ArrayLike<number | bigint | string>;
}

export type Nested = number | bigint | string | boolean | readonly Nested[];

/** Values by input name. Each is converted to its input's dtype. */
export type Inputs = Readonly<Record<string, Nested | Omit<TensorData, "dtype">>>;

/** A .npz, .npy or JSON file that holds the one `input`, or else any inputs by name. */
export interface DataFile {
  label: string;
  bytes: Uint8Array;
  input?: string;
}

const isFiles = (data: Inputs | readonly DataFile[]): data is readonly DataFile[] => Array.isArray(data);
const isTypedArray = (value: unknown): value is ArrayLike<unknown> => ArrayBuffer.isView(value);
const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A tensor for each of the model's inputs. A state that is not given has its first value. */
export async function bindInputs(model: Model, data: Inputs | readonly DataFile[]): Promise<Tensors> {
  return bindValues(model, await valuesByName(model, data));
}

/** What the data holds for each input, as it was given. */
export async function valuesByName(model: Model, data: Inputs | readonly DataFile[]): Promise<Map<string, unknown>> {
  const entries = isFiles(data)
    ? await Promise.all(data.map((file) => entriesOf(file, model)))
    : [Object.entries(data)];
  const given = new Map(entries.flat());
  for (const name of given.keys()) {
    if (model.inputs.includes(name)) continue;
    const known = model.inputs.slice(0, 20).join(", ");
    throw new UsageError(`The model has no input "${name}"${didYouMean(name, model.inputs)}. It takes ${known}`);
  }
  const missing = model.inputs.filter((name) => !given.has(name) && !model.states.includes(name));
  if (missing.length > 0) throw new UsageError(`No value was given for the input ${missing.slice(0, 20).join(", ")}`);
  return given;
}

export function bindValues(model: Model, given: ReadonlyMap<string, unknown>): Tensors {
  const sizes = new Map<string | undefined, number>();
  const feed = new Map<string, Tensor>();
  const inputs = model.inputs.map((name, index) => ({ name, type: model.graph.inputs[index] }));
  for (const { name, type } of inputs.filter((input) => given.has(input.name))) {
    const tensor = toTensor(given.get(name), type, name);
    for (const [axis, dim] of type.shape.entries()) sizes.set(D.nameOf(dim), tensor.shape[axis]);
    feed.set(name, tensor);
  }
  for (const { name, type } of inputs.filter((input) => !given.has(input.name))) {
    const shape = type.shape.map((dim) => (typeof dim === "number" ? dim : (sizes.get(D.nameOf(dim)) ?? 1)));
    feed.set(name, startOf(model, name, type.dtype, shape));
  }
  return feed;
}

async function entriesOf({ label, bytes, input }: DataFile, { inputs, states }: Model): Promise<[string, unknown][]> {
  const magic = String.fromCharCode(...bytes.subarray(0, 6));
  const read = magic === "\x93NUMPY" ? readNpy : magic.startsWith("PK") ? readNpz : readJson;
  const contents = await read(bytes, label);
  if (input !== undefined && !(contents instanceof Map)) return [[input, contents]];
  const named =
    contents instanceof Map
      ? [...contents]
      : isRecord(contents) && !(contents instanceof Tensor) && Object.entries(contents);
  if (named) {
    // np.savez numbers arrays that have no name. A file of test data may hold inputs as in:NAME and outputs as out:NAME.
    const rename = (key: string) => input ?? inputs[Number(/^arr_(\d+)$/.exec(key)?.[1])] ?? key.replace(/^in:/, "");
    if (input !== undefined && named.length !== 1)
      throw new UsageError(`${label} holds ${named.length} arrays, not one`);
    return named.flatMap(([key, value]): [string, unknown][] =>
      inputs.includes(key) && !input ? [[key, value]] : key.startsWith("out:") ? [] : [[rename(key), value]],
    );
  }
  const [only, ...others] = inputs.filter((name) => !states.includes(name));
  if (only === undefined || others.length > 0) {
    throw new UsageError(`${label} holds one array, and does not say for which input: pass NAME=${label}`);
  }
  return [[only, contents]];
}

function toTensor(given: unknown, type: Value, name: string): Tensor {
  const { shape, data } = flatten(given, name);
  const fits = (size: number, axis: number) => typeof type.shape[axis] !== "number" || type.shape[axis] === size;
  if (shape.length !== type.rank || !shape.every(fits)) {
    throw new UsageError(`The input ${name} takes the shape ${formatShape(type.shape)}, not ${formatShape(shape)}`);
  }
  if (given instanceof Tensor && given.dtype === type.dtype) return given;
  const [low, high] = extremes(type.dtype);
  return Tensor.generate(type.dtype, shape, (index) => {
    const element = toElement(data[index], type.dtype);
    if (element !== undefined && (typeof element !== "bigint" || (element >= low && element <= high))) return element;
    const shown = typeof data[index] === "string" ? JSON.stringify(data[index]) : String(data[index]);
    throw new UsageError(`The input ${name} takes ${type.dtype}, and its element ${index} is ${shown.slice(0, 40)}`);
  });
}

function toElement(value: unknown, dtype: DType): Element | undefined {
  if (dtype === "string") return typeof value === "string" ? value : undefined;
  if (typeof value === "string") {
    if (isFloat(dtype)) return /^(-?(\d+\.?\d*(e[+-]?\d+)?|Infinity)|NaN)$/i.test(value) ? Number(value) : undefined;
    return /^-?\d+$/.test(value) ? BigInt(value) : undefined;
  }
  if (typeof value !== "number" && typeof value !== "bigint" && typeof value !== "boolean") return undefined;
  if (isFloat(dtype)) return Number(value);
  return typeof value === "number" && !Number.isInteger(value) ? undefined : BigInt(value);
}

/** Nested arrays, or `{ shape, data }` with the data flat or nested. */
export function flatten(given: unknown, name: string): { shape: readonly number[]; data: ArrayLike<unknown> } {
  if (isRecord(given) && Array.isArray(given.shape) && given.data !== undefined) {
    const { shape } = given;
    const { data } = flatten(given.data, name);
    if (data.length === countOf(shape)) return { shape, data };
    throw new UsageError(`The input ${name} has ${data.length} elements, which do not fill ${formatShape(shape)}`);
  }
  if (isTypedArray(given)) return { shape: [given.length], data: given };
  const shape: number[] = [];
  let level = [given];
  while (level.length > 0 && Array.isArray(level[0])) {
    const { length } = level[0];
    if (!level.every((row) => Array.isArray(row) && row.length === length)) {
      throw new UsageError(`The input ${name} has rows of different lengths along axis ${shape.length}`);
    }
    shape.push(length);
    level = level.flat();
  }
  return { shape, data: level };
}
