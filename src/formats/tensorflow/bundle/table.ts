import { uncompress } from "snappyjs";
import { InvalidModelError } from "../../../graph/errors.js";
import type { Checksum } from "./checksum.js";
import { FOOTER_BYTES, TABLE_MAGIC } from "./layout.js";

/** Keys share prefixes, so a small table can stand for a huge amount of text. */
const MAX_KEY_BYTES = 2 ** 28;

const STORED = 0;
const SNAPPY = 1;
/** The most that Snappy can give: a copy of 64 bytes takes three. */
const SNAPPY_RATIO = 22;

/** Reads varints and runs of bytes from a part of a file, and never past its end. */
export class Cursor {
  position = 0;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly path: string,
  ) {}

  get done(): boolean {
    return this.position === this.bytes.length;
  }

  take(count: number): Uint8Array {
    if (!(count >= 0 && count <= this.bytes.length - this.position)) {
      throw new InvalidModelError(`${this.path} is damaged: a record runs past its end`);
    }
    this.position += count;
    return this.bytes.subarray(this.position - count, this.position);
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const [byte] = this.take(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  uint32(): number {
    const [a, b, c, d] = this.take(4);
    return (a | (b << 8) | (c << 16) | (d << 24)) >>> 0;
  }
}

/**
 * The keys and values of a LevelDB table: data blocks, an index block whose values point at them, and a footer that
 * points at the index block. Each block is followed by a compression byte and a checksum.
 */
export function* tableEntries(file: Uint8Array, path: string, checksum: Checksum): Generator<[Uint8Array, Uint8Array]> {
  const damaged = (reason: string) => new InvalidModelError(`${path} is damaged: ${reason}`);
  const view = new DataView(file.buffer, file.byteOffset, file.length);
  if (file.length < FOOTER_BYTES || view.getBigUint64(file.length - 8, true) !== TABLE_MAGIC) {
    throw damaged("it does not end as a checkpoint index does");
  }
  let unreadBytes = file.length;
  let keyBytes = 0;

  function unpacked(bytes: Uint8Array, compression: number): Uint8Array {
    if (compression === STORED) return bytes;
    if (compression !== SNAPPY) throw damaged(`a block has the unknown compression ${compression}`);
    try {
      return uncompress(bytes, SNAPPY_RATIO * bytes.length);
    } catch {
      throw damaged("a block cannot be unpacked");
    }
  }

  function* block(handle: Cursor): Generator<[Uint8Array, Uint8Array]> {
    const offset = handle.varint();
    const size = handle.varint();
    const cursor = new Cursor(file, path);
    cursor.take(offset);
    const content = cursor.take(size + 1);
    if (checksum([content]) !== cursor.uint32()) throw damaged("a block fails its checksum");
    unreadBytes -= size;
    const plain = unpacked(content.subarray(0, size), content[size]);
    if (plain.length < 4 || unreadBytes < 0) throw damaged("its blocks are empty or overlap");
    // The block ends with the offsets of the entries that have whole keys, and their count.
    const restarts = new Cursor(plain.subarray(-4), path).uint32();
    const entries = new Cursor(new Cursor(plain, path).take(plain.length - 4 * (restarts + 1)), path);
    for (let key = new Uint8Array(); !entries.done; ) {
      const shared = entries.varint();
      const own = entries.varint();
      const valueSize = entries.varint();
      const prefix = new Cursor(key, path).take(shared);
      const suffix = entries.take(own);
      keyBytes += shared + own;
      if (keyBytes > MAX_KEY_BYTES) throw damaged(`its keys take more than ${MAX_KEY_BYTES} bytes`);
      key = new Uint8Array(shared + own);
      key.set(prefix);
      key.set(suffix, shared);
      yield [key, entries.take(valueSize)];
    }
  }

  const footer = new Cursor(file.subarray(-FOOTER_BYTES), path);
  // The first handle is that of a block of metadata, which checkpoints leave empty.
  footer.varint();
  footer.varint();
  for (const [, handle] of block(footer)) yield* block(new Cursor(handle, path));
}
