// The indexes of HDF5: two kinds of B-tree, and the fractal heap. Addresses and lengths take 8 bytes.
import { Cursor, damaged } from "./cursor.js";

/** An address of all ones means "none". */
export const isDefined = (address: number) => address < 2 ** 63;

/** Visits linked blocks, of which `visit` may add more. A block that is reached twice would make a cycle. */
export function eachBlock<T extends { address: number }>(first: T, visit: (block: T, add: (next: T) => void) => void) {
  const blocks = new Map([[first.address, first]]);
  for (const block of blocks.values()) {
    visit(block, (next) => {
      if (blocks.has(next.address)) throw damaged("its HDF5 index has a cycle");
      blocks.set(next.address, next);
    });
  }
}

/** The leaves of a version 1 B-tree, each with the key before it. */
export function treeLeaves(file: Uint8Array, root: number, keySize: number): { key: Cursor; address: number }[] {
  const leaves: { key: Cursor; address: number }[] = [];
  eachBlock({ address: root }, ({ address }, add) => {
    const node = new Cursor(file, address).expect("TREE", "an HDF5 index").skip(1);
    const level = node.uint(1);
    const count = node.uint(2);
    node.skip(16);
    for (let i = 0; i < count; i++) {
      const child = { key: new Cursor(node.take(keySize)), address: node.uint(8) };
      if (level > 0) add(child);
      else leaves.push(child);
    }
  });
  return leaves;
}

const bytesToHold = (count: number) => Math.floor(Math.log2(count) / 8) + 1;

/** The records of a version 2 B-tree. */
export function treeRecords(file: Uint8Array, address: number): Cursor[] {
  const header = new Cursor(file, address).expect("BTHD", "an HDF5 index").skip(2);
  const nodeSize = header.uint(4);
  const recordSize = header.uint(2);
  const depth = header.uint(2);
  const root = { address: header.skip(2).uint(8), count: header.uint(2), depth };
  if (recordSize < 8 || nodeSize < 10 + recordSize || depth > 8) throw damaged("an HDF5 index has impossible sizes");

  // A pointer to a child holds its count of records and, above the leaves, the count of all records below it.
  // Each field is as wide as its largest value needs. A node spends 10 bytes on its signature and checksum.
  let capacity = Math.floor((nodeSize - 10) / recordSize);
  const countSize = bytesToHold(capacity);
  const totalSizes = [0];
  for (let level = 1; level < depth; level++) {
    const pointerSize = 8 + countSize + totalSizes[level - 1];
    const own = Math.floor((nodeSize - 10 - pointerSize) / (recordSize + pointerSize));
    capacity = (own + 1) * capacity + own;
    totalSizes.push(bytesToHold(capacity));
  }

  const records: Cursor[] = [];
  if (root.count === 0) return records;
  eachBlock(root, ({ address, count, depth }, add) => {
    const node = new Cursor(file, address).expect(depth > 0 ? "BTIN" : "BTLF", "an HDF5 index").skip(2);
    for (let i = 0; i < count; i++) records.push(new Cursor(node.take(recordSize)));
    for (let i = 0; depth > 0 && i <= count; i++) {
      add({ address: node.uint(8), count: node.uint(countSize), depth: depth - 1 });
      node.skip(totalSizes[depth - 1]);
    }
  });
  return records;
}

/** Opens a fractal heap, and returns the function from an object's id to its first byte. */
export function fractalHeap(file: Uint8Array, address: number): (id: Cursor) => Cursor {
  const header = new Cursor(file, address).expect("FRHP", "an HDF5 heap");
  const hugeTree = header.skip(18).uint(8);
  const width = header.skip(80).uint(2);
  const firstSize = header.uint(8);
  const largestDirect = header.uint(8);
  const offsetSize = Math.ceil(header.uint(2) / 8);
  const root = header.skip(2).uint(8);
  const rows = header.uint(2);
  if (width < 1 || firstSize < 1 || firstSize > largestDirect || offsetSize > 8) {
    throw damaged("an HDF5 heap has impossible sizes");
  }
  const huge = new Map<number, number>();
  for (const record of isDefined(hugeTree) ? treeRecords(file, hugeTree) : []) {
    const address = record.uint(8);
    huge.set(record.skip(8).uint(8), address);
  }

  /** An indirect block is a table of `width` blocks a row, whose size doubles with each row after the second. */
  function locate(block: number, offset: number): number {
    let row = 0;
    let size = firstSize;
    let rest = offset;
    for (; rest >= width * size; row++) {
      rest -= width * size;
      if (row > 0) size *= 2;
    }
    const entries = new Cursor(file, block).expect("FHIB", "an HDF5 heap block").skip(9 + offsetSize);
    const child = entries.skip(8 * (row * width + Math.floor(rest / size))).uint(8);
    return size <= largestDirect ? child + (rest % size) : locate(child, rest % size);
  }

  return (id) => {
    if (id.uint(1) >> 4 === 1) return new Cursor(file, huge.get(id.uint(6)) ?? file.length);
    const offset = id.uint(offsetSize);
    return new Cursor(file, rows === 0 ? root + offset : locate(root, offset));
  };
}
