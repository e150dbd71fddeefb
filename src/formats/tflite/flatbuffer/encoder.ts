import type { Chunk } from "../../format.js";

/** Bytes that go into the file without being copied. */
export interface Bulk {
  readonly size: number;
  readonly chunk: Chunk;
}

/** Runtimes map the file and read weights in place with 16-byte vector loads. */
export const bulkAlignment = 16;

export const alignUp = (position: number, alignment: number) => Math.ceil(position / alignment) * alignment;

/**
 * Writes a FlatBuffer from front to back. Offsets only point forward, so a table is written before its
 * children, and bulk data can follow all tables as chunks of its own.
 */
export class Encoder {
  private bytes = new Uint8Array(2 ** 16);
  private length = 0;
  private readonly bulks: { from: number; bulk: Bulk }[] = [];
  private readonly vtables = new Map<string, number>();
  /** Replaced whenever the buffer grows, so it is never held across `reserve`. */
  view = new DataView(this.bytes.buffer);

  /** Appends `size` zero bytes, placed so that the byte `skew` into them is aligned, and gives their position. */
  reserve(size: number, alignment: number, skew = 0): number {
    const at = alignUp(this.length + skew, alignment) - skew;
    this.length = at + size;
    if (this.length > this.bytes.length) {
      const grown = new Uint8Array(2 * this.length);
      grown.set(this.bytes);
      this.bytes = grown;
      this.view = new DataView(grown.buffer);
    }
    return at;
  }

  put(at: number, bytes: Uint8Array): void {
    this.bytes.set(bytes, at);
  }

  /** Makes the offset stored at `from` point to `to`. */
  link(from: number, to: number): void {
    this.view.setUint32(from, to - from, true);
  }

  /** Appends a vector's length and room for its elements, links `from` to it, and gives the first element's position. */
  vector(from: number, count: number, elementSize: number, extra = 0): number {
    const at = this.reserve(4 + count * elementSize + extra, Math.max(4, elementSize), 4);
    this.view.setUint32(at, count, true);
    this.link(from, at);
    return at + 4;
  }

  /** The position of a vtable with these entries. Tables of one layout share it. */
  vtable(entries: readonly number[]): number {
    const key = entries.join();
    const known = this.vtables.get(key);
    if (known !== undefined) return known;
    const at = this.reserve(2 * entries.length, 2);
    for (const [i, entry] of entries.entries()) this.view.setUint16(at + 2 * i, entry, true);
    this.vtables.set(key, at);
    return at;
  }

  /** Links `from` to a byte vector that `finish` places. */
  defer(from: number, bulk: Bulk): void {
    this.bulks.push({ from, bulk });
  }

  finish(): { chunks: Chunk[]; size: number } {
    const chunks: Chunk[] = [this.bytes.subarray(0, this.length)];
    let size = this.length;
    for (const { from, bulk } of this.bulks) {
      const start = alignUp(size + 4, bulkAlignment);
      const prefix = new Uint8Array(start - size);
      new DataView(prefix.buffer).setUint32(prefix.length - 4, bulk.size, true);
      this.link(from, start - 4);
      chunks.push(prefix, bulk.chunk);
      size = start + bulk.size;
    }
    return { chunks, size };
  }
}
