import { countOf } from "../../../graph/tensor.js";
import { readChunks } from "./chunks.js";
import { Cursor, damaged, unreadable } from "./cursor.js";

export interface Datatype {
  readonly kind: "int" | "uint" | "float" | "string" | "opaque" | "variable";
  /** Bytes for each element. */
  readonly size: number;
}

const KINDS = new Map<number, Datatype["kind"]>([
  [0, "uint"],
  [1, "float"],
  [3, "string"],
  [5, "opaque"],
  [9, "variable"],
]);

export function readDatatype(message: Cursor): Datatype {
  const code = message.uint(1) & 15;
  const bits = message.uint(3);
  const size = message.uint(4);
  const kind = KINDS.get(code);
  if (!kind || size === 0) throw unreadable(`datatype class ${code} of ${size} bytes`);
  if (code < 2 && bits & 1) throw unreadable("big-endian numbers");
  return { kind: kind === "uint" && bits & 8 ? "int" : kind, size };
}

export function readDataspace(message: Cursor): number[] {
  const version = message.uint(1);
  const rank = message.uint(1);
  message.skip(version === 1 ? 6 : 2);
  if (rank > 32) throw damaged(`an HDF5 array has ${rank} dimensions`);
  return Array.from({ length: rank }, () => message.uint(8));
}

/** The elements of a dataset in row-major order: a view of the file, unless they are stored in chunks. */
export function readData(
  file: Uint8Array,
  layout: Cursor,
  filters: Cursor | undefined,
  shape: readonly number[],
  itemSize: number,
): Uint8Array {
  const size = countOf(shape) * itemSize;
  const version = layout.uint(1);
  const kind = layout.uint(1);
  if (size === 0) return new Uint8Array();
  if (version >= 3 && kind === 0) return layout.skip(2).take(size);
  if (version >= 3 && kind === 1) {
    const address = layout.uint(8);
    const stored = layout.uint(8);
    if (stored !== size) throw damaged("the shape of a weight does not fit its data");
    return new Cursor(file, address).take(size);
  }
  if (version >= 3 && kind === 2) return readChunks(file, version, layout, filters, shape, itemSize);
  throw unreadable(`storage layout ${kind} of version ${version}`);
}
