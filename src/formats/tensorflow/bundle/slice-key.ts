import type { TensorSliceProto } from "../schema/generated/tensorflow_pb.js";

/** An integer in n bytes, big-endian, with its top n bits flipped, so that bytes sort as the integers do. */
function ordered(value: bigint): number[] {
  let length = 1;
  while (BigInt.asIntN(7 * length, value) !== value) length++;
  const header = ((1n << BigInt(length)) - 1n) << BigInt(7 * length);
  const bits = BigInt.asUintN(8 * length, value) ^ header;
  return Array.from({ length }, (_, index) => Number((bits >> BigInt(8 * (length - 1 - index))) & 255n));
}

/** The key of one part of a partitioned variable: 0, the name, the rank, then each axis's start and length. */
export function sliceKey(name: Uint8Array, { extent }: TensorSliceProto): Uint8Array {
  const rank = extent.length === 0 ? [0] : [1, extent.length];
  const extents = extent.flatMap(({ start, length }) => [...ordered(start), ...ordered(length ?? -1n)]);
  return Uint8Array.from([0, ...name, 0, 1, ...rank, ...extents]);
}
