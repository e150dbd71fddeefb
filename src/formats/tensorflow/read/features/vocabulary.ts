/** Vocabulary files, read as TensorFlow's InitializeTableFromTextFile reads them. What it rejects is rejected here. */
import { type DType, extremes, isFloat } from "../../../../graph/dtype.js";
import { InvalidModelError, refuse } from "../../../../graph/errors.js";
import { type Element, Tensor } from "../../../../graph/tensor.js";

export const LINE_NUMBER = -1;
export const WHOLE_LINE = -2;

export interface Column {
  /** A field's position in the line, `LINE_NUMBER` or `WHOLE_LINE`. */
  readonly index: number;
  readonly dtype: DType;
}

export interface Layout {
  readonly key: Column;
  readonly value: Column;
  readonly delimiter: string;
  /** How many lines to read, or -1 for all. */
  readonly size: number;
  /** Added to line numbers, and also to int32 fields. */
  readonly offset: bigint;
}

const INTEGER = /^[ \t\v\f\r]*([+-]?\d+)[ \t\v\f\r]*$/;
const FLOAT =
  /^[ \t\v\f\r]*([+-]?)(?:(inf(?:inity)?)|(nan)|(0x[\da-f]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?))[ \t\v\f\r]*$/i;

function parse(field: string, dtype: DType): Element | undefined {
  if (dtype === "string") return field;
  if (isFloat(dtype)) {
    const [, sign, infinity, nan, digits] = FLOAT.exec(field) ?? [];
    if (sign === undefined) return undefined;
    if (nan) return Number.NaN;
    return (sign === "-" ? -1 : 1) * (infinity ? Infinity : Number(digits));
  }
  const digits = INTEGER.exec(field)?.[1];
  const value = BigInt(digits ?? 0);
  const [low, high] = extremes(dtype);
  return digits !== undefined && value >= low && value <= high ? value : undefined;
}

function linesOf(bytes: Uint8Array, file: string): string[] {
  try {
    // To TensorFlow a byte order mark is part of the first line, and a carriage return alone ends no line.
    const lines = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })
      .decode(bytes)
      .replace(/\r$/, "")
      .split(/\r?\n/);
    return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
  } catch {
    return refuse(`the vocabulary ${file} is not UTF-8 text`, "Save it as UTF-8");
  }
}

export function readVocabulary(bytes: Uint8Array, file: string, layout: Layout): { keys: Tensor; values: Tensor } {
  const { key, value, delimiter, size, offset } = layout;
  const lines = linesOf(bytes, file).slice(0, size < 0 ? undefined : size);
  if (lines.length < Math.max(size, 1)) {
    throw new InvalidModelError(
      `The vocabulary ${file} has ${lines.length} lines, but its table needs ${Math.max(size, 1)}`,
    );
  }

  const entries = new Map<Element, Element>();
  for (const [number, line] of lines.entries()) {
    const fault = (problem: string) => new InvalidModelError(`Line ${number + 1} of the vocabulary ${file} ${problem}`);
    const read = ({ index, dtype }: Column): Element => {
      if (index === LINE_NUMBER) return BigInt(number) + offset;
      const field = index === WHOLE_LINE ? line : line.split(delimiter, index + 1)[index];
      if (field === undefined) throw fault(`needs ${index + 1} columns with ${JSON.stringify(delimiter)} between them`);
      const element = parse(field, dtype);
      if (element === undefined) throw fault(`has ${JSON.stringify(field.slice(0, 40))}, which is no ${dtype}`);
      return dtype === "int32" ? BigInt(element) + offset : element;
    };
    if (line === "") throw fault("is empty");
    const k = read(key);
    const v = read(value);
    if (entries.has(k) && entries.get(k) !== v)
      throw fault(`repeats the key ${JSON.stringify(String(k))} with another value`);
    entries.set(k, v);
  }
  return {
    keys: Tensor.of(key.dtype, [entries.size], [...entries.keys()]),
    values: Tensor.of(value.dtype, [entries.size], [...entries.values()]),
  };
}
