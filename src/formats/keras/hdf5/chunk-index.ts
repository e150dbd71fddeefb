/** Where the chunks of an array lie: in a B-tree in HDF5's first layout, and in simpler indexes since HDF5 1.10. */
import { indices } from "../../../graph/shape.js";
import { countOf } from "../../../graph/tensor.js";
import { positionOf } from "../../../ops/strided.js";
import { Cursor, damaged, unreadable } from "./cursor.js";
import { treeLeaves } from "./trees.js";

interface Stored {
  readonly address: number;
  readonly size: number;
  /** A bit for each filter that the chunk has not been through. */
  readonly skipped: number;
}

export interface ChunkIndex {
  /** The shape of each chunk. */
  readonly extent: readonly number[];
  readonly chunks: readonly (Stored & { readonly origin: readonly number[] })[];
}

const INDEX = { single: 1, implicit: 2, fixedArray: 3 };
const FLAG = { plainEdges: 1, filteredSingle: 2 };
const NO_FILTER = -1;
const CHECKSUM_BYTES = 4;

export const gridOf = (shape: readonly number[], extent: readonly number[]): number[] =>
  shape.map((size, axis) => Math.ceil(size / extent[axis]));

export function treeIndex(file: Uint8Array, layout: Cursor, shape: readonly number[]): ChunkIndex {
  const tree = layout.skip(1).uint(8);
  const extent = shape.map(() => layout.uint(4));
  // A key holds the chunk's stored size, the filters that it skipped, its origin, and one more zero.
  const chunks = treeLeaves(file, tree, 16 + 8 * shape.length).map(({ key, address }) => ({
    address,
    size: key.uint(4),
    skipped: key.uint(4),
    origin: shape.map(() => key.uint(8)),
  }));
  return { extent, chunks };
}

/** A long array is cut into pages, behind a bitmap of those that are in use. A checksum ends each. */
function fixedArray(file: Uint8Array, address: number, plainSize: number): Stored[] {
  const header = new Cursor(file, address).expect("FAHD", "an HDF5 index").skip(1);
  const isFiltered = header.uint(1) === 1;
  const entrySize = header.uint(1);
  const pageSize = 2 ** header.uint(1);
  const count = header.uint(8);
  if (count > file.length / 8) throw damaged("an HDF5 index has impossible sizes");
  const block = new Cursor(file, header.uint(8)).expect("FADB", "an HDF5 index").skip(10);
  const isPaged = count > pageSize;
  if (isPaged) block.skip(Math.ceil(Math.ceil(count / pageSize) / 8));
  return indices(count).map((i) => {
    if (isPaged && i % pageSize === 0) block.skip(CHECKSUM_BYTES);
    const address = block.uint(8);
    return isFiltered
      ? { address, size: block.uint(entrySize - 12), skipped: block.uint(4) }
      : { address, size: plainSize, skipped: 0 };
  });
}

export function gridIndex(file: Uint8Array, layout: Cursor, shape: readonly number[], itemSize: number): ChunkIndex {
  const flags = layout.uint(1);
  const width = layout.skip(1).uint(1);
  const extent = shape.map(() => layout.uint(width));
  const kind = layout.skip(width).uint(1);
  const grid = gridOf(shape, extent);
  const plainSize = countOf(extent) * itemSize;
  const inOrder = (): Stored[] => {
    if (kind === INDEX.fixedArray) return fixedArray(file, layout.skip(1).uint(8), plainSize);
    if (kind === INDEX.single && flags & FLAG.filteredSingle) {
      return [{ size: layout.uint(8), skipped: layout.uint(4), address: layout.uint(8) }];
    }
    if (kind !== INDEX.single && kind !== INDEX.implicit) throw unreadable("arrays of unlimited size");
    const first = layout.uint(8);
    if (!(countOf(grid) * plainSize <= file.length)) throw damaged("a weight lacks some of its chunks");
    return indices(countOf(grid)).map((i) => ({ address: first + i * plainSize, size: plainSize, skipped: 0 }));
  };
  const chunks = inOrder().map((chunk, i) => {
    const origin = positionOf(i, grid).map((cell, axis) => cell * extent[axis]);
    const overhangs = origin.some((start, axis) => start + extent[axis] > shape[axis]);
    return { ...chunk, origin, ...(overhangs && flags & FLAG.plainEdges && { skipped: NO_FILTER }) };
  });
  return { extent, chunks };
}
