import { isFloat } from "../../graph/dtype.js";
import type { Element, Tensor } from "../../graph/tensor.js";

const NONE = -1;

/** Floats go by value, as both zeros are one key and so are all NaNs. */
function firstRowsByValue({ data }: Tensor): Int32Array {
  const rows = new Map<Element, number>();
  return Int32Array.from({ length: data.length }, (_, row) => {
    if (!rows.has(data[row])) rows.set(data[row], row);
    return rows.get(data[row]) ?? row;
  });
}

/** Where each key lies among the bytes of all. */
function rangesOf(keys: Tensor) {
  if (keys.dtype === "string") {
    const { bytes, starts, ends } = keys.texts();
    return { bytes, start: (row: number) => starts[row], end: (row: number) => ends[row] };
  }
  const width = keys.byteLength / keys.size;
  return { bytes: keys.bytes(), start: (row: number) => row * width, end: (row: number) => (row + 1) * width };
}

/** For each key, the first row that holds it. A `Map` would take ten times the memory, and no more than 2^24 keys. */
export function firstRows(keys: Tensor): Int32Array {
  if (isFloat(keys.dtype)) return firstRowsByValue(keys);
  const { bytes, start, end } = rangesOf(keys);
  const bits = Math.ceil(Math.log2(1.5 * keys.size + 2));
  const slots = new Int32Array(2 ** bits).fill(NONE);

  /** FNV-1a, spread by a last multiplication. */
  function slotOf(row: number): number {
    let hash = 0x811c9dc5;
    for (let at = start(row), last = end(row); at < last; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
    return Math.imul(hash, 0x9e3779b1) >>> (32 - bits);
  }

  function areEqual(a: number, b: number): boolean {
    const shift = start(b) - start(a);
    if (end(b) - end(a) !== shift) return false;
    for (let at = end(a) - 1, first = start(a); at >= first; at--) if (bytes[at] !== bytes[at + shift]) return false;
    return true;
  }

  return new Int32Array(keys.size).map((_, row) => {
    let slot = slotOf(row);
    while (slots[slot] !== NONE && !areEqual(slots[slot], row)) slot = (slot + 1) % slots.length;
    if (slots[slot] === NONE) slots[slot] = row;
    return slots[slot];
  });
}

/** The last row of each distinct key, in the order in which the keys first occur. */
export function lastRows(keys: Tensor): Int32Array {
  const rows = firstRows(keys);
  // The first row of a key comes to hold its last, and the others are marked.
  for (let row = 0; row < rows.length; row++) {
    const first = rows[row];
    rows[row] = NONE;
    rows[first] = row;
  }
  return rows.includes(NONE) ? rows.filter((row) => row !== NONE) : rows;
}
