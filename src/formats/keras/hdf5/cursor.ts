import { InvalidModelError } from "../../../graph/errors.js";

export const damaged = (reason: string) => new InvalidModelError(`The Keras file is damaged: ${reason}`);

export const unreadable = (feature: string) =>
  new InvalidModelError(`The HDF5 file is damaged, or uses ${feature}, which Keras does not write`);

/** Reads little-endian fields one after another, and never past the end of its bytes. */
export class Cursor {
  constructor(
    readonly bytes: Uint8Array,
    public position = 0,
  ) {}

  get remaining(): number {
    return this.bytes.length - this.position;
  }

  take(length: number): Uint8Array {
    if (!(length >= 0 && length <= this.remaining)) throw damaged("it is cut short, or points past its end");
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }

  skip(length: number): this {
    this.take(length);
    return this;
  }

  /** An unsigned integer of `size` bytes. Past 2^53 it is rounded, and then lies outside any file. */
  uint(size: number): number {
    return this.take(size).reduceRight((high, byte) => high * 256 + byte, 0);
  }

  text(length: number): string {
    return new TextDecoder().decode(this.take(length));
  }

  /** Text that fills `length` bytes, or ends earlier at a zero byte. */
  paddedText(length: number): string {
    const bytes = this.take(length);
    const end = bytes.indexOf(0);
    return new TextDecoder().decode(end < 0 ? bytes : bytes.subarray(0, end));
  }

  expect(signature: string, what: string): this {
    if (this.text(signature.length) !== signature) throw damaged(`${what} is not where it should be`);
    return this;
  }
}
