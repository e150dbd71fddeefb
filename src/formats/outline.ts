/** A protobuf has no magic number, so its format is told by which fields it has. They may stand in any order. */
import type { Source } from "./format.js";

const VARINT = 0;
const DELIMITED = 2;
/** The sizes of the wire types for 64 and 32 bits. */
const FIXED_BYTES = new Map([
  [1, 8],
  [5, 4],
]);
/** A tag and a varint. */
const HEADER_BYTES = 20;
/** Bounds the time that a file of tiny fields takes. */
const MOST_FIELDS = 20_000;
const LONGEST_TEXT = 256;

interface Field {
  readonly number: number;
  readonly wireType: number;
  /** A varint's value, or else a length. */
  readonly value: number;
  /** Where the content starts and ends. In a file that is cut off, the end lies past the file's. */
  readonly start: number;
  readonly end: number;
}

/** A message in a file, of which only the headers of fields are read. Each method looks at the first field of a number. */
export class Outline {
  constructor(
    private readonly source: Source,
    private readonly start = 0,
    private readonly end = source.folder.size(source.file),
  ) {}

  integer(number: number): number | undefined {
    return this.first(number, VARINT)?.value;
  }

  message(number: number): Outline | undefined {
    const field = this.first(number, DELIMITED);
    return field && new Outline(this.source, field.start, Math.min(field.end, this.end));
  }

  /** The start of a text, read as Latin-1. */
  text(number: number): string | undefined {
    const content = this.message(number);
    return content && String.fromCharCode(...content.read(content.start, LONGEST_TEXT));
  }

  /** Where the message ends by what its first `count` fields say. */
  claimedEnd(count: number): number {
    let end = this.start;
    for (const field of this.fields(count)) end = field.end;
    return end;
  }

  private first(number: number, wireType: number): Field | undefined {
    for (const field of this.fields(MOST_FIELDS)) {
      if (field.number === number) return field.wireType === wireType ? field : undefined;
    }
    return undefined;
  }

  /** They stop at the first bytes that are no field. */
  private *fields(most: number): Generator<Field> {
    for (let count = 0, at = this.start; count < most && at < this.end; count++) {
      const field = this.fieldAt(at);
      if (!field) return;
      yield field;
      at = field.end;
    }
  }

  private fieldAt(at: number): Field | undefined {
    const header = this.read(at, HEADER_BYTES);
    let used = 0;
    const varint = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = header[used++] ?? 0;
        value += (byte & 127) * scale;
        if (byte < 128) return value;
      }
    };
    const tag = varint();
    const number = Math.floor(tag / 8);
    const wireType = tag % 8;
    const value = wireType === VARINT || wireType === DELIMITED ? varint() : FIXED_BYTES.get(wireType);
    if (number === 0 || value === undefined) return undefined;
    const start = at + used;
    return { number, wireType, value, start, end: wireType === VARINT ? start : start + value };
  }

  private read(at: number, most: number): Uint8Array {
    const { folder, file } = this.source;
    return at < this.end ? folder.read(file, at, Math.min(most, this.end - at)) : new Uint8Array();
  }
}
