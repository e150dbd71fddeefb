/** Vocabulary files, read as TensorFlow's InitializeTableFromTextFile reads them. What it rejects is rejected here. */

import { type DType, extremes, isFloat } from "../../../../graph/dtype.js";
import { InvalidModelError, refuse } from "../../../../graph/errors.js";
import { type Element, Tensor } from "../../../../graph/tensor.js";
import { Texts } from "../../../../graph/texts.js";
import { firstRows } from "../../../../ops/features/key-rows.js";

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

const NEWLINE = 10;
const RETURN = 13;
/** The bytes that are checked for UTF-8 at once. */
const PIECE = 2 ** 20;

function ensureUtf8(bytes: Uint8Array, file: string): void {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for (let at = 0; at < bytes.length; at += PIECE) decoder.decode(bytes.subarray(at, at + PIECE), { stream: true });
    decoder.decode();
  } catch {
    refuse(`the vocabulary ${file} is not UTF-8 text`, "Save it as UTF-8");
  }
}

/** To TensorFlow a byte order mark is part of the first line, and a carriage return alone ends no line. */
function linesOf(bytes: Uint8Array, most: number): Texts {
  let breaks = 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE) breaks++;
  const starts = new Uint32Array(Math.min(breaks + 1, most));
  const ends = new Uint32Array(starts.length);
  for (let line = 0, start = 0; line < starts.length; line++) {
    const end = line < breaks ? bytes.indexOf(NEWLINE, start) : bytes.length;
    starts[line] = start;
    ends[line] = end > start && bytes[end - 1] === RETURN ? end - 1 : end;
    start = end + 1;
  }
  const count = starts[breaks] === ends[breaks] ? Math.min(breaks, most) : starts.length;
  return new Texts(bytes, starts.subarray(0, count), ends.subarray(0, count));
}

export function readVocabulary(bytes: Uint8Array, file: string, layout: Layout): { keys: Tensor; values: Tensor } {
  const { key, value, delimiter, size, offset } = layout;
  ensureUtf8(bytes, file);
  const lines = linesOf(bytes, size < 0 ? Infinity : size);
  if (lines.length < Math.max(size, 1)) {
    throw new InvalidModelError(
      `The vocabulary ${file} has ${lines.length} lines, but its table needs ${Math.max(size, 1)}`,
    );
  }
  const fault = (row: number, problem: string) =>
    new InvalidModelError(`Line ${row + 1} of the vocabulary ${file} ${problem}`);
  const empty = lines.starts.findIndex((start, row) => start === lines.ends[row]);
  if (empty >= 0) throw fault(empty, "is empty");

  function elementAt(row: number, { index, dtype }: Column): Element {
    if (index === LINE_NUMBER) return BigInt(row) + offset;
    const field = index === WHOLE_LINE ? lines.at(row) : lines.at(row).split(delimiter, index + 1)[index];
    if (field === undefined)
      throw fault(row, `needs ${index + 1} columns with ${JSON.stringify(delimiter)} between them`);
    const element = parse(field, dtype);
    if (element === undefined) throw fault(row, `has ${JSON.stringify(field.slice(0, 40))}, which is no ${dtype}`);
    return dtype === "int32" ? BigInt(element) + offset : element;
  }

  const [keys, values] = [key, value].map((column) =>
    column.index === WHOLE_LINE && column.dtype === "string"
      ? Tensor.fromTexts(lines)
      : Tensor.generate(column.dtype, [lines.length], (row) => elementAt(row, column)),
  );
  const clash = firstRows(keys).findIndex(
    (first, row) => first !== row && elementAt(first, value) !== elementAt(row, value),
  );
  if (clash >= 0)
    throw fault(clash, `repeats the key ${JSON.stringify(String(elementAt(clash, key)))} with another value`);
  return { keys, values };
}
