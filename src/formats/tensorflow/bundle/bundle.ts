import { BYTES } from "../../../graph/dtype.js";
import { InvalidModelError, refuse } from "../../../graph/errors.js";
import { stridesOf } from "../../../graph/shape.js";
import { countOf, Tensor } from "../../../graph/tensor.js";
import type { Folder } from "../../format.js";
import { textOf } from "../../text.js";
import { decode } from "../decode.js";
import { storageOf } from "../dtypes.js";
import {
  type BundleEntryProto,
  BundleEntryProtoSchema,
  BundleHeaderProto_Endianness,
  BundleHeaderProtoSchema,
} from "../schema/generated/tensorflow_pb.js";
import { shapeOf } from "../tensors.js";
import type { Checksum } from "./checksum.js";
import { shardPath } from "./layout.js";
import { sliceKey } from "./slice-key.js";
import { Cursor, tableEntries } from "./table.js";

/** A stretch of one axis. Without a length, all of it. */
export interface Extent {
  readonly start: number;
  readonly length?: number;
}

interface Box {
  readonly start: readonly number[];
  readonly shape: readonly number[];
}

const utf8 = new TextEncoder();
/** Gives different text for different bytes, which makes keys of a Map from binary ones. */
const latin1 = new TextDecoder("latin1");

function boxOf(shape: readonly number[], extents: readonly Extent[]): Box {
  return {
    start: shape.map((_, axis) => extents[axis]?.start ?? 0),
    shape: shape.map((size, axis) => extents[axis]?.length ?? size),
  };
}

function overlap(a: Box, b: Box): Box {
  const start = a.start.map((first, axis) => Math.max(first, b.start[axis]));
  const end = (box: Box, axis: number) => box.start[axis] + box.shape[axis];
  return { start, shape: start.map((first, axis) => Math.max(Math.min(end(a, axis), end(b, axis)) - first, 0)) };
}

/** Copies the elements that lie in both boxes, one row of the last axis at a time. */
function copyOverlap(source: Uint8Array, from: Box, target: Uint8Array, to: Box, width: number): void {
  const { start, shape } = overlap(from, to);
  const strides = stridesOf(shape);
  const row = shape.at(-1) ?? 1;
  const offsetIn = (box: Box, element: number) =>
    shape.reduce((offset, size, axis) => {
      const position = start[axis] + (Math.floor(element / strides[axis]) % size);
      return offset * box.shape[axis] + position - box.start[axis];
    }, 0) * width;
  for (let element = 0; element < countOf(shape); element += row) {
    const offset = offsetIn(from, element);
    target.set(source.subarray(offset, offset + row * width), offsetIn(to, element));
  }
}

/** A checkpoint: `PREFIX.index` says where each tensor lies in the shards `PREFIX.data-*`. */
export class Bundle {
  private readonly entries = new Map<string, Uint8Array>();
  private readonly index: string;
  private readonly shards: number;

  constructor(
    private readonly folder: Folder,
    private readonly prefix: string,
    private readonly checksum: Checksum,
  ) {
    this.index = `${prefix}.index`;
    for (const [key, value] of tableEntries(folder.read(this.index), this.index, checksum)) {
      this.entries.set(latin1.decode(key), value);
    }
    const header = decode(BundleHeaderProtoSchema, this.find(new Uint8Array(), "header"), this.index);
    if (header.endianness !== BundleHeaderProto_Endianness.LITTLE) refuse("big-endian checkpoints are not supported");
    this.shards = header.numShards;
  }

  /** A tensor, or the part of it within `extents`, however it was cut up for saving. */
  read(name: string, extents: readonly Extent[] = []): Tensor {
    const key = utf8.encode(name);
    const entry = this.entry(key, name);
    const { dtype, parts } = storageOf(entry.dtype);
    const shape = [...(shapeOf(entry.shape) ?? []), ...parts];
    if (entry.slices.length === 0 && extents.length === 0) {
      return dtype === "string"
        ? Tensor.wrap(dtype, shape, this.strings(entry, name, countOf(shape)).map(textOf))
        : Tensor.fromBytes(dtype, shape, this.checked(entry, name));
    }
    if (dtype === "string") refuse("partitioned variables of strings are not supported");

    const wanted = boxOf(shape, extents);
    const stored = entry.slices.map((slice) => {
      const own = slice.extent.map(({ start, length }) => ({
        start: Number(start),
        length: length === undefined ? length : Number(length),
      }));
      return { box: boxOf(shape, own), entry: this.entry(sliceKey(key, slice), name) };
    });
    const pieces = (stored.length > 0 ? stored : [{ box: boxOf(shape, []), entry }])
      .filter(({ box }) => countOf(overlap(box, wanted).shape) > 0)
      .map(({ box, entry }) => ({ box, tensor: Tensor.fromBytes(dtype, box.shape, this.checked(entry, name)) }));
    const covered = pieces.reduce((count, { box }) => count + countOf(overlap(box, wanted).shape), 0);
    if (covered !== countOf(wanted.shape)) throw new InvalidModelError(`${this.index} holds only a part of "${name}"`);
    const bytes = new Uint8Array(covered * BYTES[dtype]);
    for (const { box, tensor } of pieces) copyOverlap(tensor.bytes(), box, bytes, wanted, BYTES[dtype]);
    return Tensor.fromBytes(dtype, wanted.shape, bytes);
  }

  /** A scalar string that need not be text. */
  binaryString(name: string): Uint8Array {
    return this.strings(this.entry(utf8.encode(name), name), name, 1)[0];
  }

  private find(key: Uint8Array, what: string): Uint8Array {
    const value = this.entries.get(latin1.decode(key));
    if (!value) throw new InvalidModelError(`${this.index} has no ${what}`);
    return value;
  }

  private entry(key: Uint8Array, name: string): BundleEntryProto {
    return decode(BundleEntryProtoSchema, this.find(key, `tensor "${name}"`), this.index);
  }

  private path(entry: BundleEntryProto): string {
    return shardPath(this.prefix, entry.shardId, this.shards);
  }

  private stored(entry: BundleEntryProto): Uint8Array {
    return this.folder.read(this.path(entry), Number(entry.offset), Number(entry.size));
  }

  private check(entry: BundleEntryProto, name: string, chunks: Uint8Array[]): void {
    if (this.checksum(chunks) === entry.crc32c) return;
    throw new InvalidModelError(`${this.path(entry)} is damaged: "${name}" fails its checksum`);
  }

  private checked(entry: BundleEntryProto, name: string): Uint8Array {
    const bytes = this.stored(entry);
    this.check(entry, name, [bytes]);
    return bytes;
  }

  /** Varint lengths, their own checksum, then the text. The entry's checksum takes each length as four bytes. */
  private strings(entry: BundleEntryProto, name: string, count: number): Uint8Array[] {
    const bytes = this.stored(entry);
    const cursor = new Cursor(bytes, this.path(entry));
    const lengths: number[] = [];
    while (lengths.length < count) lengths.push(cursor.varint());
    this.check(entry, name, [new Uint8Array(Uint32Array.from(lengths).buffer), bytes.subarray(cursor.position)]);
    cursor.take(4);
    return lengths.map((length) => cursor.take(length));
  }
}
