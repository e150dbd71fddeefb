/** Files that were compressed after saving, with `h5repack` for example, hold each array as a grid of chunks. */
import { unzlibSync } from "fflate";
import { InvalidModelError } from "../../../graph/errors.js";
import { countOf } from "../../../graph/tensor.js";
import { unpackedLimit } from "../../zip.js";
import { gridIndex, gridOf, treeIndex } from "./chunk-index.js";
import { Cursor, damaged, unreadable } from "./cursor.js";

/** Undoes what was done to a chunk of `size` bytes. */
type Filter = (bytes: Uint8Array, size: number, itemSize: number) => Uint8Array;

const CHECKSUM_BYTES = 4;

const inflate: Filter = (bytes, size) => {
  try {
    // A checksum may have been added before the chunk was packed.
    return unzlibSync(bytes, { out: new Uint8Array(size + CHECKSUM_BYTES) });
  } catch {
    throw damaged("a compressed weight cannot be unpacked");
  }
};

/** Shuffling stores the first byte of every element, then every second byte, and so on. Any rest stays behind them. */
const unshuffle: Filter = (bytes, _, itemSize) => {
  const count = Math.floor(bytes.length / itemSize);
  return bytes.map((byte, i) =>
    i < count * itemSize ? bytes[(i % itemSize) * count + Math.floor(i / itemSize)] : byte,
  );
};

const dropChecksum: Filter = (bytes) => bytes.subarray(0, -CHECKSUM_BYTES);

const FILTERS = new Map([
  [1, inflate],
  [2, unshuffle],
  [3, dropChecksum],
]);

function readFilters(message: Cursor): Filter[] {
  const isOld = message.uint(1) === 1;
  const count = message.uint(1);
  message.skip(isOld ? 6 : 0);
  return Array.from({ length: count }, () => {
    const id = message.uint(2);
    const filter = FILTERS.get(id);
    if (!filter) throw unreadable(`compression filter ${id}`);
    const nameSize = isOld ? message.uint(2) : 0;
    const parameters = message.skip(2).uint(2);
    message.skip(nameSize + 4 * (parameters + (isOld ? parameters % 2 : 0)));
    return filter;
  });
}

export function readChunks(
  file: Uint8Array,
  version: number,
  layout: Cursor,
  pipeline: Cursor | undefined,
  shape: readonly number[],
  itemSize: number,
): Uint8Array {
  const filters = pipeline ? readFilters(pipeline) : [];
  const { extent, chunks } = version === 3 ? treeIndex(file, layout, shape) : gridIndex(file, layout, shape, itemSize);
  const chunkSize = countOf(extent) * itemSize;
  if (shape.length === 0 || chunks.length !== countOf(gridOf(shape, extent))) {
    throw damaged("a weight lacks some of its chunks");
  }
  const limit = unpackedLimit(file.length);
  if (chunks.length * chunkSize > limit) {
    throw new InvalidModelError(`A compressed weight unpacks to more than its limit of ${limit} bytes`);
  }
  const data = new Uint8Array(countOf(shape) * itemSize);
  for (const { address, size, skipped, origin } of chunks) {
    const chunk = filters
      .filter((_, i) => !((skipped >> i) & 1))
      .reduceRight((bytes, filter) => filter(bytes, chunkSize, itemSize), new Cursor(file, address).take(size));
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
