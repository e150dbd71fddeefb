/** The checkpoint: one shard of values, and an index in the form of a LevelDB table. */
import { BinaryWriter } from "@bufbuild/protobuf/wire";
import type { Tensor } from "../../../graph/tensor.js";
import { encode } from "../../encode.js";
import type { OutputFile } from "../../format.js";
import { type Checksum, createChecksum } from "../bundle/checksum.js";
import { FOOTER_BYTES, shardPath, TABLE_MAGIC } from "../bundle/layout.js";
import { dataTypes } from "../dtypes.js";
import { BundleEntryProtoSchema, BundleHeaderProtoSchema, DataType } from "../schema/generated/tensorflow_pb.js";
import { shapeProto } from "./attributes.js";

const OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH";
const UNCOMPRESSED = Uint8Array.of(0);

type Row = readonly [key: string, value: Uint8Array];

/** Rows that share no prefixes, their offsets, a compression byte and a checksum. */
function block(rows: readonly Row[], checksum: Checksum): { bytes: Uint8Array; size: number } {
  const writer = new BinaryWriter();
  const restarts: number[] = [];
  let offset = 0;
  for (const [key, value] of rows) {
    const text = new TextEncoder().encode(key);
    const row = new BinaryWriter().uint32(0).uint32(text.length).uint32(value.length).raw(text).raw(value).finish();
    writer.raw(row);
    restarts.push(offset);
    offset += row.length;
  }
  if (restarts.length === 0) restarts.push(0);
  for (const restart of restarts) writer.fixed32(restart);
  const content = writer.fixed32(restarts.length).finish();
  const bytes = new BinaryWriter()
    .raw(content)
    .raw(UNCOMPRESSED)
    .fixed32(checksum([content, UNCOMPRESSED]))
    .finish();
  return { bytes, size: content.length };
}

/** One block of rows, an empty block of metadata, a block that points at the first, and a footer. Keys are ASCII. */
function table(unsorted: readonly Row[], checksum: Checksum): Uint8Array[] {
  const rows = unsorted.toSorted(([a], [b]) => (a < b ? -1 : 1));
  const handle = (offset: number, size: number) => new BinaryWriter().uint64(offset).uint64(size).finish();
  const data = block(rows, checksum);
  const meta = block([], checksum);
  const index = block([[rows[rows.length - 1][0], handle(0, data.size)]], checksum);
  const footer = new Uint8Array(FOOTER_BYTES);
  footer.set([...handle(data.bytes.length, meta.size), ...handle(data.bytes.length + meta.bytes.length, index.size)]);
  new DataView(footer.buffer).setBigUint64(FOOTER_BYTES - 8, TABLE_MAGIC, true);
  return [data.bytes, meta.bytes, index.bytes, footer];
}

/** A string is stored as its length, a checksum of that, and its bytes. Checksums see the length as 32 bits. */
function storedString(text: Uint8Array, checksum: Checksum): { bytes: Uint8Array; crc32c: number } {
  const length = new BinaryWriter().fixed32(text.length).finish();
  const guard = new BinaryWriter().fixed32(checksum([length])).finish();
  const bytes = new BinaryWriter().uint64(text.length).raw(guard).raw(text).finish();
  return { bytes, crc32c: checksum([length, guard, text]) };
}

export async function writeBundle(
  prefix: string,
  tensors: ReadonlyMap<string, Tensor>,
  objectGraph: Uint8Array,
): Promise<OutputFile[]> {
  const checksum = await createChecksum();
  const objects = storedString(objectGraph, checksum);
  // A tensor's bytes may be computed, so they are summed as they pass by on their way into the shard.
  const sums = new Map<Tensor, number>();

  function* shard() {
    for (const tensor of tensors.values()) {
      const bytes = tensor.bytes();
      sums.set(tensor, checksum([bytes]));
      yield bytes;
    }
    yield objects.bytes;
  }

  function* index() {
    let end = 0n;
    const entry = (dtype: DataType, shape: readonly number[], length: number, crc32c: number) => {
      const size = BigInt(length);
      end += size;
      return encode(BundleEntryProtoSchema, { dtype, shape: shapeProto(shape), offset: end - size, size, crc32c });
    };
    const rows = Array.from(tensors, ([key, tensor]): Row => {
      const sum = sums.get(tensor) ?? checksum([tensor.bytes()]);
      return [key, entry(dataTypes[tensor.dtype], tensor.shape, tensor.byteLength, sum)];
    });
    rows.push([OBJECT_GRAPH_KEY, entry(DataType.DT_STRING, [], objects.bytes.length, objects.crc32c)]);
    rows.push(["", encode(BundleHeaderProtoSchema, { numShards: 1, version: { producer: 1 } })]);
    yield* table(rows, checksum);
  }

  return [
    { path: shardPath(prefix, 0, 1), chunks: { [Symbol.iterator]: shard } },
    { path: `${prefix}.index`, chunks: { [Symbol.iterator]: index } },
  ];
}
