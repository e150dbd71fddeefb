import type { Chunk } from "../../format.js";
import { flatBufferLimit } from "../flatbuffer/decoder.js";
import { alignUp, type Bulk, bulkAlignment, Encoder } from "../flatbuffer/encoder.js";
import type { Encodable, Fields, Table } from "../flatbuffer/fields.js";
import { type Builtin, builtins, type OptionFields } from "./builtins.js";
import * as tables from "./model.js";

export type TensorEntry = Encodable<typeof tables.tensor.fields>;
export type OperatorEntry = Encodable<typeof tables.operator.fields>;
export type SubGraphEntry = Encodable<typeof tables.subGraph.fields>;
export type ModelEntry = Omit<Encodable<typeof tables.model.fields>, "buffers">;
export type OptionValues<Name extends Builtin> = Encodable<OptionFields<Name>>;

export function operatorCodeEntry(name: Builtin, version = 1): Encodable<typeof tables.operatorCode.fields> {
  const [code] = builtins[name];
  return { builtinCode: code, deprecatedBuiltinCode: Math.min(code, 127), version };
}

/** The fields of an operator that hold its options. The table is written even when empty, as Circle's tools need. */
export function optionsEntry<Name extends Builtin>(name: Name, values: OptionValues<Name>): OperatorEntry {
  const options = builtins[name][1];
  if (options.type === 0) return {};
  const write = (encoder: Encoder, at: number) =>
    (options as Table<Fields>).write(encoder, at, values as Encodable<Fields>);
  return options.union === 1
    ? { builtinOptionsType: options.type, builtinOptions: write }
    : { builtinOptions2Type: options.type, builtinOptions2: write };
}

/**
 * Encodes a file as chunks, of which the weights are not copies. `weights[i]` becomes buffer `i + 1`; buffer 0 is
 * the empty one. Where the file would be larger than `limit`, the weights stand behind the FlatBuffer.
 */
export function encodeModel(
  identifier: string,
  model: ModelEntry,
  weights: readonly Bulk[],
  limit = flatBufferLimit,
): Chunk[] {
  const encode = (buffers: Encodable<typeof tables.buffer.fields>[]) => {
    const encoder = new Encoder();
    encoder.put(encoder.reserve(8, 4) + 4, new TextEncoder().encode(identifier));
    tables.model.write(encoder, 0, { ...model, buffers: [{}, ...buffers] });
    return encoder.finish();
  };
  const inline = encode(weights.map((data) => ({ data })));
  if (inline.size <= limit) return inline.chunks;

  // The FlatBuffer's size does not depend on the offsets' values, so a first encoding measures it.
  let end = encode(weights.map(({ size }) => ({ offset: 1, size }))).size;
  const tail: Chunk[] = [];
  const buffers = weights.map(({ size, chunk }) => {
    const offset = alignUp(end, bulkAlignment);
    tail.push(new Uint8Array(offset - end), chunk);
    end = offset + size;
    return { offset, size };
  });
  return [...encode(buffers).chunks, ...tail];
}
