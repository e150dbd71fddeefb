import { inflateSync } from "fflate";
import { createCRC32 } from "hash-wasm";
import { InvalidModelError } from "../graph/errors.js";
import { memoryFolder, missingFile, normalizePath } from "./folder.js";
import type { Folder } from "./format.js";

export const archiveLimits = { bytes: 2 ** 32, freeBytes: 2 ** 28, ratio: 200, entries: 100_000 };

/** Weights barely compress, so what unpacks to far more than its own size is no model. */
export const unpackedLimit = (packed: number): number =>
  Math.min(archiveLimits.bytes, Math.max(archiveLimits.freeBytes, archiveLimits.ratio * packed));

interface Entry {
  readonly name: string;
  readonly deflated: boolean;
  readonly crc: number;
  readonly size: number;
  readonly packed: Uint8Array;
}

/** The files of a zip archive. Each is unpacked and checked when it is first read; a stored one stays a view. */
export async function openZip(archive: Uint8Array, label: string): Promise<Folder> {
  const hasher = await createCRC32();
  const crc32 = (bytes: Uint8Array) => Number.parseInt(hasher.init().update(bytes).digest("hex"), 16);
  const damaged = () => new InvalidModelError(`${label} is a damaged or cut-off zip archive`);
  const orDamaged = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw error instanceof InvalidModelError ? error : damaged();
    }
  };
  const listed = orDamaged(() => readDirectory(archive, label)).filter(({ name }) => !/[/\\]$/.test(name));
  const limit = unpackedLimit(archive.length);
  if (listed.reduce((sum, { size }) => sum + size, 0) > limit) {
    throw new InvalidModelError(`${label} unpacks to more than its limit of ${limit} bytes`);
  }
  const entries = new Map(listed.map((entry) => [normalizePath(entry.name), entry]));
  const unpacked = new Map<Entry, Folder>();
  const find = (path: string) => {
    const entry = entries.get(normalizePath(path));
    if (!entry) throw missingFile(path);
    return entry;
  };
  const unpack = ({ name, deflated, crc, size, packed }: Entry) => {
    const bytes = deflated ? orDamaged(() => inflateSync(packed, { out: new Uint8Array(size) })) : packed;
    if (bytes.length !== size || crc32(bytes) !== crc) throw damaged();
    return memoryFolder([[name, bytes]]);
  };
  return {
    ...memoryFolder(listed.map(({ name, packed }) => [name, packed])),
    size: (path) => find(path).size,
    read(path, offset, length) {
      const entry = find(path);
      const file = unpacked.get(entry) ?? unpack(entry);
      unpacked.set(entry, file);
      return file.read(path, offset, length);
    },
  };
}

/** fflate's own reader copies every file and gives no checksums, so the central directory is read here. */
function readDirectory(archive: Uint8Array, label: string): Entry[] {
  const view = new DataView(archive.buffer, archive.byteOffset, archive.length);
  const u16 = (at: number) => view.getUint16(at, true);
  const u32 = (at: number) => view.getUint32(at, true);
  const u64 = (at: number) => Number(view.getBigUint64(at, true));

  let end = archive.length - 22;
  while (u32(end) !== 0x06054b50) end--;
  const zip64 = end >= 20 && u32(end - 20) === 0x07064b50 ? u64(end - 12) : undefined;
  const count = zip64 ? u64(zip64 + 32) : u16(end + 10);
  if (count > archiveLimits.entries) {
    throw new InvalidModelError(`${label} holds more than the limit of ${archiveLimits.entries} files`);
  }
  // An archive that was appended to another file may count its offsets from its own start.
  const shift = zip64 ? 0 : end - u32(end + 12) - u32(end + 16);
  let at = zip64 ? u64(zip64 + 48) : u32(end + 16) + shift;
  return Array.from({ length: count }, () => {
    if (u32(at) !== 0x02014b50) throw new RangeError("no directory entry");
    const flags = u16(at + 8);
    const method = u16(at + 10);
    const crc = u32(at + 16);
    if (flags & 1 || (method !== 0 && method !== 8)) {
      throw new InvalidModelError(`${label} is encrypted, or compressed in an unusual way: unpack it first`);
    }
    let extra = at + 46 + u16(at + 28);
    const name = new TextDecoder().decode(archive.subarray(at + 46, extra));
    const fields = [u32(at + 24), u32(at + 20), u32(at + 42)];
    at = extra + u16(at + 30) + u16(at + 32);
    // A field that is too large for 32 bits stands in the extra block with the id 1.
    while (fields.includes(0xffffffff) && u16(extra) !== 1) extra += 4 + u16(extra + 2);
    let wide = 0;
    const [size, packedSize, offset] = fields.map((field) =>
      field === 0xffffffff ? u64(extra + 4 + 8 * wide++) : field,
    );
    const header = offset + shift;
    const start = header + 30 + u16(header + 26) + u16(header + 28);
    return { name, deflated: method === 8, crc, size, packed: archive.subarray(start, start + packedSize) };
  });
}
