import { InvalidModelError } from "../../../graph/errors.js";

/** A file that is read by ranges. */
export interface Ranges {
  readonly name: string;
  readonly size: number;
  read(offset: number, length: number): Uint8Array;
}

/** Offsets inside a FlatBuffer are 31 bits. A larger file keeps its weights behind the FlatBuffer. */
export const flatBufferLimit = 2 ** 31 - 1;

/** Reads a FlatBuffer, checking every position against the file's size. */
export class Decoder {
  private head: Uint8Array;
  private view: DataView;
  /** Offsets may all point at one long vector, so the work is bounded by the file's size and not by its claims. */
  private budget: number;

  constructor(private readonly file: Ranges) {
    this.head = file.read(0, file.size > flatBufferLimit ? 2 ** 20 : file.size);
    this.view = viewOf(this.head);
    this.budget = Math.min(4 * file.size + 2 ** 16, 2 ** 28);
  }

  damaged(reason: string): InvalidModelError {
    return new InvalidModelError(`${this.file.name} is damaged or cut off: ${reason}.`);
  }

  /** A view of the file in which `length` bytes from `at` can be read. */
  at(at: number, length: number): DataView {
    const end = at + length;
    if (at >= 0 && end <= this.head.length) return this.view;
    this.check(at, length, Math.min(this.file.size, flatBufferLimit));
    this.head = this.file.read(0, Math.min(2 * end, flatBufferLimit));
    this.view = viewOf(this.head);
    return this.view;
  }

  /** A range of the file, as a view where it is in memory already. */
  bytes(at: number, length: number): Uint8Array {
    this.check(at, length, this.file.size);
    return at + length <= this.head.length ? this.head.subarray(at, at + length) : this.file.read(at, length);
  }

  uint32(at: number): number {
    return this.at(at, 4).getUint32(at, true);
  }

  /** The position that the offset stored at `at` points to. */
  follow(at: number): number {
    return at + this.uint32(at);
  }

  spend(bytes: number): void {
    this.budget -= bytes;
    if (this.budget < 0) throw this.damaged("it describes far more data than it holds");
  }

  private check(at: number, length: number, limit: number): void {
    if (at < 0 || at + length > limit) {
      throw this.damaged(`it refers to bytes ${at} to ${at + length}, and has ${this.file.size}`);
    }
  }
}

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
