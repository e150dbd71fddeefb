/** The kinds of field that a FlatBuffer schema is declared with. Each knows how to read and write itself. */
import type { Decoder } from "./decoder.js";
import type { Bulk, Encoder } from "./encoder.js";

export interface Field<Out, In = Out> {
  /** Bytes that the field takes inside its table or vector. */
  readonly size: number;
  /** What a field that is left out reads as. */
  readonly absent: Out;
  read(decoder: Decoder, at: number): Out;
  write(encoder: Encoder, at: number, value: In): void;
}

export type Fields = Readonly<Record<string, Field<unknown, never>>>;
export type Decoded<F extends Fields> = { readonly [K in keyof F]: F[K]["absent"] };
export type Encodable<F extends Fields> = { readonly [K in keyof F]?: Parameters<F[K]["write"]>[2] };

function scalar(type: "Int8" | "Uint8" | "Uint16" | "Int32" | "Uint32" | "Float32", size: number): Field<number> {
  const get = `get${type}` as const;
  const set = `set${type}` as const;
  return {
    size,
    absent: 0,
    read: (decoder, at) => decoder.at(at, size)[get](at, true),
    write: (encoder, at, value) => encoder.view[set](at, value, true),
  };
}

export const int8 = scalar("Int8", 1);
export const uint8 = scalar("Uint8", 1);
export const uint16 = scalar("Uint16", 2);
export const int32 = scalar("Int32", 4);
export const uint32 = scalar("Uint32", 4);
export const float32 = scalar("Float32", 4);

/** Holds file positions, zero points and seeds, so a `number` is wide enough. */
export const int64: Field<number> = {
  size: 8,
  absent: 0,
  read: (decoder, at) => Number(decoder.at(at, 8).getBigInt64(at, true)),
  write: (encoder, at, value) => encoder.view.setBigInt64(at, BigInt(value), true),
};

export const bool: Field<boolean> = {
  size: 1,
  absent: false,
  read: (decoder, at) => uint8.read(decoder, at) !== 0,
  write: (encoder, at, value) => uint8.write(encoder, at, Number(value)),
};

/** A slot that is never read or written. */
export const unused: Field<undefined, never> = { size: 0, absent: undefined, read: () => undefined, write() {} };

export const withDefault = <Out, In>(field: Field<Out, In>, absent: Out): Field<Out, In> => ({ ...field, absent });

/** Tells a field that is left out from one that is empty. */
export const optional = <Out, In>(field: Field<Out, In>) => withDefault<Out | undefined, In>(field, undefined);

/** One byte that counts through `names`. A value from a newer schema reads as `UNKNOWN`. */
export function enumeration<const Name extends string>(...names: Name[]): Field<Name | "UNKNOWN", Name> {
  return {
    size: 1,
    absent: names[0],
    read: (decoder, at) => names[uint8.read(decoder, at)] ?? "UNKNOWN",
    write: (encoder, at, name) => uint8.write(encoder, at, names.indexOf(name)),
  };
}

/** A byte vector: read as a view of the file, and written behind all tables without a copy. */
export const bytes: Field<Uint8Array, Bulk> = {
  size: 4,
  absent: new Uint8Array(),
  read(decoder, at) {
    const start = decoder.follow(at);
    return decoder.bytes(start + 4, decoder.uint32(start));
  },
  write: (encoder, at, bulk) => encoder.defer(at, bulk),
};

const utf8Decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const utf8Encoder = new TextEncoder();

export const string: Field<string> = {
  size: 4,
  absent: "",
  read(decoder, at) {
    const text = bytes.read(decoder, at);
    decoder.spend(text.length);
    return utf8Decoder.decode(text);
  },
  write(encoder, at, value) {
    const text = utf8Encoder.encode(value);
    encoder.put(encoder.vector(at, text.length, 1, 1), text);
  },
};

export function vector<Out, In>(element: Field<Out, In>): Field<readonly Out[], readonly In[]> {
  return {
    size: 4,
    absent: [],
    read(decoder, at) {
      const start = decoder.follow(at);
      const length = decoder.uint32(start);
      decoder.at(start + 4, length * element.size);
      decoder.spend(length * 4);
      const values: Out[] = [];
      for (let i = 0; i < length; i++) values.push(element.read(decoder, start + 4 + i * element.size));
      return values;
    },
    write(encoder, at, values) {
      const start = encoder.vector(at, values.length, element.size);
      for (const [i, value] of values.entries()) element.write(encoder, start + i * element.size, value);
    },
  };
}

export interface Table<F extends Fields> extends Field<Decoded<F>, Encodable<F>> {
  readonly fields: F;
}

/** A table. The fields stand in the order of their slots. */
export function table<F extends Fields>(fields: F): Table<F> {
  const slots = Object.entries<Field<unknown, unknown>>(fields);
  // Wide fields go first, so that all are aligned without padding.
  const bySize = [...slots.entries()].sort(([, [, a]], [, [, b]]) => b.size - a.size);
  const absent = Object.fromEntries(slots.map(([name, field]) => [name, field.absent]));
  return {
    fields,
    size: 4,
    absent: absent as Decoded<F>,
    read(decoder, at) {
      const start = decoder.follow(at);
      const vtable = start - int32.read(decoder, start);
      const count = Math.min(slots.length, (uint16.read(decoder, vtable) - 4) >> 1);
      decoder.spend(16);
      const values = { ...absent };
      for (let slot = 0; slot < count; slot++) {
        const offset = uint16.read(decoder, vtable + 4 + 2 * slot);
        if (offset !== 0) values[slots[slot][0]] = slots[slot][1].read(decoder, start + offset);
      }
      return values as Decoded<F>;
    },
    write(encoder, at, values) {
      const present = bySize.filter(([, [name, field]]) => values[name] !== undefined && values[name] !== field.absent);
      const offsets: number[] = [];
      let size = 4;
      for (const [slot, [, field]] of present) {
        offsets[slot] = size;
        size += field.size;
      }
      const vtable = encoder.vtable([4 + 2 * offsets.length, size, ...Array.from(offsets, (offset) => offset ?? 0)]);
      const start = encoder.reserve(size, Math.max(4, present[0]?.[1][1].size ?? 0), 4);
      int32.write(encoder, start, start - vtable);
      encoder.link(at, start);
      for (const [slot, [name, field]] of present) field.write(encoder, start + offsets[slot], values[name]);
    },
  };
}

/** The slots that a table of any type fills, whether or not a schema knows them. */
export function slotsIn(decoder: Decoder, at: number): number[] {
  const start = decoder.follow(at);
  const vtable = start - int32.read(decoder, start);
  const count = Math.max((uint16.read(decoder, vtable) - 4) >> 1, 0);
  decoder.spend(count);
  const slots = Array.from({ length: count }, (_, slot) => slot);
  return slots.filter((slot) => uint16.read(decoder, vtable + 4 + 2 * slot) !== 0);
}

/** The value of a union, to be read once the field before it has said which table it is. */
export type Unread = <F extends Fields>(member: Table<F>) => Decoded<F>;
export type Unwritten = (encoder: Encoder, at: number) => void;

export const union: Field<Unread, Unwritten> = {
  size: 4,
  absent: (member) => member.absent,
  read: (decoder, at) => (member) => member.read(decoder, at),
  write: (encoder, at, write) => write(encoder, at),
};
