import { f16round } from "@petamoriken/float16";
import { BYTES, type DType, isWide } from "./dtype.js";
import { InvalidModelError } from "./errors.js";
import { Texts } from "./texts.js";

/** 64-bit integers are `bigint`s, booleans are 0 and 1, and 16-bit floats are the numbers that they stand for. */
export type Element = number | bigint | string;

/** A typed array, or an array of strings. */
export interface Elements<T extends Element = Element> extends Iterable<T> {
  readonly length: number;
  [index: number]: T;
}

const ARRAYS = {
  float16: Float32Array,
  bfloat16: Float32Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

const ROUNDING: Partial<Record<DType, (value: number) => number>> = { float16: f16round, bfloat16: roundToBfloat16 };

export const countOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

/** Zeros, or empty strings. */
export function allocate(dtype: DType, count: number): Elements {
  return dtype === "string" ? new Array<string>(count).fill("") : new ARRAYS[dtype](count);
}

/** What the recipes behind one tensor have computed so far, by recipe, so that none of them runs twice. */
export type Computed = Map<object, readonly Tensor[]>;
type Recipe = (computed: Computed) => Tensor;

/** An immutable row-major array. It stays a view of its file, or a recipe, until its elements are asked for. */
export class Tensor {
  readonly size: number;
  #data?: Elements;

  private constructor(
    readonly dtype: DType,
    readonly shape: readonly number[],
    private readonly source: Elements | StoredBytes | Texts | Recipe,
    /** The longest chain of deferred computations behind the elements. */
    readonly pending = 0,
  ) {
    if (!shape.every((size) => Number.isSafeInteger(size) && size >= 0)) {
      throw new InvalidModelError(`A tensor has the impossible shape [${shape}]`);
    }
    this.size = countOf(shape);
  }

  /** Wraps an array from `allocate` without copying it. Values of 16-bit floats are rounded in place. */
  static wrap(dtype: DType, shape: readonly number[], data: Elements): Tensor {
    const round = ROUNDING[dtype];
    if (round) for (let i = 0; i < data.length; i++) data[i] = round(Number(data[i]));
    return new Tensor(dtype, shape, data).holding(data.length, 1);
  }

  /** Converts each value as a C cast does: floats truncate, and integers wrap. */
  static generate(dtype: DType, shape: readonly number[], at: (index: number) => Element | boolean): Tensor {
    const data = allocate(dtype, countOf(shape));
    const convert = converterTo(dtype);
    for (let i = 0; i < data.length; i++) data[i] = convert(at(i));
    return Tensor.wrap(dtype, shape, data);
  }

  static of(dtype: DType, shape: readonly number[], values: ArrayLike<Element | boolean>): Tensor {
    const data = allocate(dtype, values.length);
    const convert = converterTo(dtype);
    for (let i = 0; i < data.length; i++) data[i] = convert(values[i]);
    return Tensor.wrap(dtype, shape, data);
  }

  static scalar(dtype: DType, value: Element | boolean): Tensor {
    return Tensor.of(dtype, [], [value]);
  }

  /** A view of little-endian bytes, which need not be aligned. */
  static fromBytes(dtype: DType, shape: readonly number[], bytes: Uint8Array): Tensor {
    if (dtype === "string") throw new InvalidModelError("A tensor of strings is stored as raw bytes");
    return new Tensor(dtype, shape, new StoredBytes(bytes)).holding(bytes.length, BYTES[dtype]);
  }

  static fromTexts(texts: Texts): Tensor {
    return new Tensor("string", [texts.length], texts);
  }

  /** A tensor that is computed or read when it is needed, and perhaps never. */
  static deferred(dtype: DType, shape: readonly number[], compute: Recipe, pending = 1): Tensor {
    return new Tensor(dtype, shape, compute, pending);
  }

  private holding(units: number, perElement: number): this {
    if (units === this.size * perElement) return this;
    const found = units / perElement;
    throw new InvalidModelError(`A ${this.dtype}[${this.shape}] tensor needs ${this.size} values, but has ${found}`);
  }

  get byteLength(): number {
    return this.size * BYTES[this.dtype];
  }

  /** The elements, which are kept from now on. Go through `transient` for a single look at large weights. */
  get data(): Elements {
    const { source } = this;
    this.#data ??=
      typeof source === "function"
        ? source(new Map()).data
        : source instanceof StoredBytes || source instanceof Texts
          ? source.decode(this.dtype)
          : source;
    return this.#data;
  }

  /** The elements as numbers; 64-bit integers round past 2^53. */
  get numeric(): Elements<number> {
    return isWide(this.dtype) ? Float64Array.from(this.data, Number) : (this.data as Elements<number>);
  }

  /** `numeric`, as a plain array. */
  numbers(): number[] {
    const { data } = this;
    const numbers = new Array<number>(data.length);
    for (let i = 0; i < data.length; i++) numbers[i] = Number(data[i]);
    return numbers;
  }

  /** Little-endian bytes: the file's own where possible, and otherwise computed and not kept. */
  bytes(): Uint8Array {
    const { source } = this;
    if (source instanceof StoredBytes) return source.bytes;
    return typeof source === "function" && !this.#data ? source(new Map()).bytes() : encode(this.dtype, this.data);
  }

  /** The elements of a tensor of strings, without making a string of each. */
  texts(): Texts {
    return this.source instanceof Texts ? this.source : Texts.of(this.data as Elements<string>);
  }

  /** The same elements in a tensor whose decoded copy goes away with it. */
  transient(computed?: Computed): Tensor {
    const { source } = this;
    return (computed && typeof source === "function" && !this.#data ? source(computed) : this).reshape(this.shape);
  }

  reshape(shape: readonly number[]): Tensor {
    const source = this.#data && !(this.source instanceof StoredBytes) ? this.#data : this.source;
    return new Tensor(this.dtype, shape, source, this.#data ? 0 : this.pending).holding(this.size, 1);
  }
}

class StoredBytes {
  constructor(readonly bytes: Uint8Array) {}

  decode(dtype: DType): Elements {
    const { bytes } = this;
    const count = bytes.length / BYTES[dtype];
    if (dtype === "float16" || dtype === "bfloat16") {
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      const floats = new Float32Array(count);
      const bits = new Uint32Array(floats.buffer);
      if (dtype === "float16") for (let i = 0; i < count; i++) floats[i] = fromHalfBits(view.getUint16(2 * i, true));
      else for (let i = 0; i < count; i++) bits[i] = view.getUint16(2 * i, true) << 16;
      return floats;
    }
    const aligned = bytes.byteOffset % BYTES[dtype] === 0 ? bytes : new Uint8Array(bytes);
    return new ARRAYS[dtype as keyof typeof ARRAYS](aligned.buffer as ArrayBuffer, aligned.byteOffset, count);
  }
}

function encode(dtype: DType, data: Elements): Uint8Array {
  if (!ArrayBuffer.isView(data)) throw new Error("Strings have no raw bytes");
  if (dtype !== "float16" && dtype !== "bfloat16") return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  const view = new DataView(new ArrayBuffer(2 * data.length));
  const bits = new Uint32Array(data.buffer, data.byteOffset, data.length);
  if (dtype === "float16")
    for (let i = 0; i < data.length; i++) view.setUint16(2 * i, toHalfBits(bits[i], Number(data[i])), true);
  else for (let i = 0; i < data.length; i++) view.setUint16(2 * i, bits[i] >>> 16, true);
  return new Uint8Array(view.buffer);
}

/** The bits of a float32 that is a float16 already. The library's `setFloat16` takes a hundred times as long. */
function toHalfBits(bits: number, value: number): number {
  const sign = (bits >>> 16) & 0x8000;
  const size = Math.abs(value);
  if (!(size < Infinity)) return sign | (size === Infinity ? 0x7c00 : 0x7e00);
  return sign | (size < 2 ** -14 ? size * 2 ** 24 : ((bits & 0x7fffffff) >>> 13) - ((127 - 15) << 10));
}

function fromHalfBits(bits: number): number {
  const exponent = (bits >>> 10) & 31;
  const fraction = bits & 1023;
  const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * (1 << exponent) * 2 ** -25;
  const special = fraction === 0 ? Infinity : Number.NaN;
  const size = exponent < 31 ? finite : special;
  return bits & 0x8000 ? -size : size;
}

function converterTo(dtype: DType): (value: Element | boolean) => Element {
  if (dtype === "string") return String;
  if (dtype === "bool") return (value) => (Number(value) === 0 ? 0 : 1);
  if (isWide(dtype)) {
    const whole = (value: number) => (Number.isFinite(value) ? Math.trunc(value) : 0);
    return (value) => BigInt(typeof value === "number" ? whole(value) : value);
  }
  if (dtype.includes("float")) return Number;
  return (value) => Number(typeof value === "bigint" ? BigInt.asIntN(32, value) : value);
}

/** Keeps 8 significant bits, with ties to even. */
function roundToBfloat16(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  const unit = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -126) - 7);
  return roundToEven(value / unit) * unit;
}

export function roundToEven(value: number): number {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}
