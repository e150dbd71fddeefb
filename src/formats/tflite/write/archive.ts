/** The zip archive behind a TFLite file. Its readers take only stored files, and offsets from the model's start. */
import { zipSync } from "fflate";
import type { Annotation } from "../../../graph/graph.js";

/** Places in the record that ends an archive, and in an entry of its directory. */
const END = { bytes: 22, directory: 16 };
const ENTRY = { bytes: 46, lengths: [28, 30, 32], header: 42 };

export function appendedArchive(files: readonly Annotation[], modelBytes: number): Uint8Array {
  const contents = Object.fromEntries(files.map(({ name, bytes }) => [name, bytes]));
  const archive = zipSync(contents, { level: 0, mtime: new Date(1980, 0, 2) });
  // Past 4 GiB they cannot be written, and readers find the archive's own start from its end.
  if (modelBytes + archive.length >= 2 ** 32) return archive;
  const view = new DataView(archive.buffer, archive.byteOffset, archive.length);
  const shift = (at: number) => view.setUint32(at, view.getUint32(at, true) + modelBytes, true);
  const end = archive.length - END.bytes;
  for (let entry = view.getUint32(end + END.directory, true); entry < end; ) {
    shift(entry + ENTRY.header);
    entry += ENTRY.lengths.reduce((sum, at) => sum + view.getUint16(entry + at, true), ENTRY.bytes);
  }
  shift(end + END.directory);
  return archive;
}
