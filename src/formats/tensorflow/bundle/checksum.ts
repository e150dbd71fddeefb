import { createCRC32 } from "hash-wasm";

/** The checksum of the concatenated chunks. */
export type Checksum = (chunks: Iterable<Uint8Array>) => number;

const CASTAGNOLI = 0x82f63b78;

/** Checkpoints store CRC32C "masked": rotated right by 15 bits, plus a constant. */
export async function createChecksum(): Promise<Checksum> {
  const hasher = await createCRC32(CASTAGNOLI);
  return (chunks) => {
    hasher.init();
    for (const chunk of chunks) hasher.update(chunk);
    const crc = Number.parseInt(hasher.digest("hex"), 16);
    return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
  };
}
