/**
 * The two forms of FlexBuffer in which custom ops keep their options: a vector of strings, and a map of numbers.
 * The `flatbuffers` package gives a string only as text, and a Flex op's string is a protobuf.
 */
import { ensure } from "../../../../graph/errors.js";
import { textOf } from "../../../text.js";

const TYPE = { int: 1, uint: 2, float: 3, string: 5, map: 9, vector: 10, bool: 26 };

/** A value, or an offset back to one. */
interface Slot {
  readonly at: number;
  readonly width: number;
  readonly type: number;
  /** The width of the fields in what an offset leads to. */
  readonly innerWidth: number;
}

class FlexBuffer {
  constructor(private readonly bytes: Uint8Array) {}

  take(at: number, length: number): Uint8Array {
    ensure(at >= 0 && at + length <= this.bytes.length, "its options are damaged");
    return this.bytes.subarray(at, at + length);
  }

  uint(at: number, width: number): number {
    return this.take(at, width).reduceRight((high, byte) => high * 256 + byte, 0);
  }

  /** Where the offset at `at` leads. */
  follow(at: number, width: number): number {
    return at - this.uint(at, width);
  }

  slot(at: number, width: number, typeAt: number): Slot {
    const packed = this.uint(typeAt, 1);
    return { at, width, type: packed >> 2, innerWidth: 1 << (packed & 3) };
  }

  /** The last two bytes give its type and its width. */
  root(type: number): Slot {
    const end = this.bytes.length - 2;
    const width = this.uint(end + 1, 1);
    const root = this.slot(end - width, width, end);
    ensure(root.type === type, "its options are damaged");
    return root;
  }

  /** A string, a vector and a map have their length before their start. */
  extent({ at, width, innerWidth }: Slot): { start: number; length: number } {
    const start = this.follow(at, width);
    const length = this.uint(start - innerWidth, innerWidth);
    this.take(start, length);
    return { start, length };
  }

  /** The types of a vector's items stand behind them. */
  items(vector: Slot): Slot[] {
    const { start, length } = this.extent(vector);
    const width = vector.innerWidth;
    return Array.from({ length }, (_, i) => this.slot(start + i * width, width, start + length * width + i));
  }

  number({ at, width, type }: Slot): number | undefined {
    const view = new DataView(Uint8Array.from(this.take(at, width)).buffer);
    if (type === TYPE.float && width >= 4) return width === 4 ? view.getFloat32(0, true) : view.getFloat64(0, true);
    if (type === TYPE.int) return Number(BigInt.asIntN(8 * width, BigInt(this.uint(at, width))));
    return type === TYPE.uint || type === TYPE.bool ? this.uint(at, width) : undefined;
  }

  /** Before a map's length stand the offset and the width of its keys, each of which ends in a zero. */
  key(map: Slot, index: number): string {
    const start = this.follow(map.at, map.width);
    const width = this.uint(start - 2 * map.innerWidth, map.innerWidth);
    const at = this.follow(this.follow(start - 3 * map.innerWidth, map.innerWidth) + index * width, width);
    return textOf(this.take(at, this.bytes.indexOf(0, at) - at));
  }
}

export function stringsIn(bytes: Uint8Array): Uint8Array[] {
  const buffer = new FlexBuffer(bytes);
  return buffer.items(buffer.root(TYPE.vector)).map((item) => {
    ensure(item.type === TYPE.string, "its options are damaged");
    const { start, length } = buffer.extent(item);
    return buffer.take(start, length);
  });
}

/** A value that is no number or boolean is undefined. */
export function numbersIn(bytes: Uint8Array): Map<string, number | undefined> {
  const buffer = new FlexBuffer(bytes);
  const map = buffer.root(TYPE.map);
  return new Map(buffer.items(map).map((item, i) => [buffer.key(map, i), buffer.number(item)]));
}
