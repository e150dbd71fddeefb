import { unzlibSync } from "fflate";
import { InvalidModelError } from "../../../graph/errors.js";
import { countOf } from "../../../graph/tensor.js";
import { unpackedLimit } from "../../zip.js";
import { Cursor, damaged } from "./cursor.js";
import { treeLeaves } from "./trees.js";

export const unreadable = (feature: string) =>
  new InvalidModelError(`The HDF5 file is damaged, or uses ${feature}, which Keras does not write`);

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
  if (version === 3 && kind === 2)
    return readChunks(file, layout, filters ? readFilters(filters) : [], shape, itemSize);
  throw unreadable(`storage layout ${kind} of version ${version}`);
}

const DEFLATE = 1;
const SHUFFLE = 2;

function readFilters(message: Cursor): number[] {
  const isOld = message.uint(1) === 1;
  const count = message.uint(1);
  message.skip(isOld ? 6 : 0);
  return Array.from({ length: count }, () => {
    const id = message.uint(2);
    if (id !== DEFLATE && id !== SHUFFLE) throw unreadable(`compression filter ${id}`);
    const nameSize = isOld ? message.uint(2) : 0;
    const parameters = message.skip(2).uint(2);
    message.skip(nameSize + 4 * (parameters + (isOld ? parameters % 2 : 0)));
    return id;
  });
}

/** Shuffling stores the first byte of every element, then every second byte, and so on. */
function unshuffle(bytes: Uint8Array, itemSize: number): Uint8Array {
  const count = bytes.length / itemSize;
  return bytes.map((_, i) => bytes[(i % itemSize) * count + Math.floor(i / itemSize)]);
}

function inflate(bytes: Uint8Array, size: number): Uint8Array {
  try {
    return unzlibSync(bytes, { out: new Uint8Array(size) });
  } catch {
    throw damaged("a compressed weight cannot be unpacked");
  }
}

/** Files that were compressed after saving, with `h5repack` for example, hold each array as a grid of chunks. */
function readChunks(
  file: Uint8Array,
  layout: Cursor,
  filters: readonly number[],
  shape: readonly number[],
  itemSize: number,
): Uint8Array {
  const tree = layout.skip(1).uint(8);
  const extent = shape.map(() => layout.uint(4));
  const chunkSize = countOf(extent) * itemSize;
  // A key holds the chunk's stored size, the filters that it skipped, its origin, and one more zero.
  const leaves = treeLeaves(file, tree, 16 + 8 * shape.length);
  if (shape.length === 0 || leaves.length !== countOf(shape.map((size, axis) => Math.ceil(size / extent[axis])))) {
    throw damaged("a weight lacks some of its chunks");
  }
  const limit = unpackedLimit(file.length);
  if (leaves.length * chunkSize > limit) {
    throw new InvalidModelError(`A compressed weight unpacks to more than its limit of ${limit} bytes`);
  }
  const data = new Uint8Array(countOf(shape) * itemSize);
  for (const { key, address } of leaves) {
    const stored = key.uint(4);
    const skipped = key.uint(4);
    const origin = shape.map(() => key.uint(8));
    let chunk = new Cursor(file, address).take(stored);
    for (const filter of filters.filter((_, i) => !((skipped >> i) & 1)).reverse()) {
      chunk = filter === DEFLATE ? inflate(chunk, chunkSize) : unshuffle(chunk, itemSize);
    }
    if (chunk.length !== chunkSize || origin.some((start, axis) => start >= shape[axis])) {
      throw damaged("a chunk does not fit its weight");
    }
    const copy = (axis: number, from: number, to: number) => {
      const count = Math.min(extent[axis], shape[axis] - origin[axis]);
      const source = from * extent[axis];
      const target = to * shape[axis] + origin[axis];
      if (axis < shape.length - 1) for (let i = 0; i < count; i++) copy(axis + 1, source + i, target + i);
      else data.set(chunk.subarray(source * itemSize, (source + count) * itemSize), target * itemSize);
    };
    copy(0, 0, 0);
  }
  return data;
}
