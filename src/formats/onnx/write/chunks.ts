/** Protobuf messages as lists of chunks. Encoded fields may simply follow each other, so weights need no copy. */
import type { DescField } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import type { Chunk } from "../../format.js";

export const byteLength = (chunks: readonly Chunk[]): number => chunks.reduce((sum, c) => sum + c.byteLength, 0);

/** The chunks as the content of a message or bytes field. */
export function embed(field: DescField, chunks: readonly Chunk[]): Chunk[] {
  return [
    new BinaryWriter().tag(field.number, WireType.LengthDelimited).uint64(byteLength(chunks)).finish(),
    ...chunks,
  ];
}
