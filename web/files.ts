import exampleUrl from "../examples/lstm.onnx?url";

/** A model's files by their paths. A dropped folder's own name is the first part of each. */
export type Files = ReadonlyMap<string, Blob>;

export const chosenFiles = (list: FileList | null): Files =>
  new Map(Array.from(list ?? [], (file) => [file.webkitRelativePath || file.name, file]));

export const exampleFiles = async (): Promise<Files> =>
  new Map([["lstm.onnx", await (await fetch(exampleUrl)).blob()]]);

const isFolder = (entry: FileSystemEntry): entry is FileSystemDirectoryEntry => entry.isDirectory;
const isFile = (entry: FileSystemEntry): entry is FileSystemFileEntry => entry.isFile;

export async function droppedFiles(transfer: DataTransfer): Promise<Files> {
  // The items are gone once the event has been handled, so all are taken before the first wait.
  const entries = Array.from(transfer.items).flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some(isFolder)) return chosenFiles(transfer.files);
  const files = new Map<string, Blob>();
  for (const entry of entries) {
    if (isFile(entry))
      files.set(entry.fullPath.slice(1), await new Promise<File>((...settle) => entry.file(...settle)));
    if (!isFolder(entry)) continue;
    const reader = entry.createReader();
    const nextBatch = () => new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
    for (let batch = await nextBatch(); batch.length > 0; batch = await nextBatch()) entries.push(...batch);
  }
  return files;
}

const fileName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/") + 1);

/** Loose files have lost their folders. Moves the one that is `missing` from a subfolder there, if it is among them. */
export function rearranged(files: Files, missing: string): Files | undefined {
  const loose = fileName(missing);
  if (!files.has(loose) || files.has(missing)) return undefined;
  return new Map(Array.from(files, ([path, blob]) => [path === loose ? missing : path, blob]));
}

/** `files` with those that are `added` as the `missing` one and its neighbours, if it is among them. */
export function completed(files: Files, missing: string, added: Files): Files | undefined {
  const paths = [...added.keys()];
  const known = new Set(Array.from(files.keys(), fileName));
  const bringsModel = paths.some((path) => known.has(fileName(path)) && path.includes("/"));
  if (bringsModel || !paths.some((path) => fileName(path) === fileName(missing))) return undefined;
  const [modelFolder] = Array.from(files.keys(), folderOf).sort((a, b) => a.length - b.length);
  const place = (path: string) => modelFolder + (known.has(path) ? "" : folderOf(missing)) + fileName(path);
  return new Map([...files, ...Array.from(added, ([path, blob]) => [place(path), blob] as const)]);
}
