const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Strings as ranges of UTF-8 bytes. A vocabulary of millions then costs its file and eight bytes for each word. */
export class Texts {
  constructor(
    readonly bytes: Uint8Array,
    readonly starts: Uint32Array,
    readonly ends: Uint32Array,
  ) {}

  static of(strings: ArrayLike<string>): Texts {
    const all = Array.from(strings);
    // A UTF-16 unit takes at most three bytes.
    const bytes = new Uint8Array(3 * all.reduce((units, text) => units + text.length, 0));
    const starts = new Uint32Array(all.length);
    const ends = new Uint32Array(all.length);
    let end = 0;
    for (const [i, text] of all.entries()) {
      starts[i] = end;
      end += encoder.encodeInto(text, bytes.subarray(end)).written;
      ends[i] = end;
    }
    return new Texts(bytes, starts, ends);
  }

  get length(): number {
    return this.starts.length;
  }

  at(index: number): string {
    return decoder.decode(this.bytes.subarray(this.starts[index], this.ends[index]));
  }

  decode(): string[] {
    return Array.from(this.starts, (_, index) => this.at(index));
  }
}
