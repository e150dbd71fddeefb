import { UnsupportedError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import type { Format } from "./descriptor.js";
import type { DetectedSource } from "./detect.js";
import { watched } from "./folder.js";
import type { ReadOptions, Source } from "./format.js";
import { refusePointer } from "./lookalikes.js";
import { formatNamed, type SourceFormat } from "./registry.js";
import { withStoredStarts } from "./starts.js";

/** A model whose format is known, with the options to read it by. */
export class ModelFile {
  readonly format: SourceFormat;
  readonly source: Source;
  /** The size of each file that has been read from, by its path in the folder. */
  readonly used = new Map<string, number>();
  #model?: Promise<Model>;

  /** `path` is where the main file lies on disk, if it does. */
  constructor(
    { format, folder, file }: DetectedSource,
    readonly label: string,
    readonly options: ReadOptions,
    readonly path?: string,
  ) {
    const record = (path: string) => {
      if (this.used.has(path)) return;
      refusePointer(folder, path);
      this.used.set(path, folder.size(path));
    };
    this.format = format;
    this.source = { folder: watched(folder, record), file };
    this.source.folder.size(file);
  }

  get descriptor(): Format<SourceFormat> {
    return formatNamed(this.format);
  }

  get bytes(): number {
    return [...this.used.values()].reduce((sum, size) => sum + size, 0);
  }

  async read(options = this.options): Promise<Model> {
    const read = await this.descriptor.reader();
    return withStoredStarts(await read(this.source, options));
  }

  /** The model, read once. */
  model(): Promise<Model> {
    this.#model ??= this.read();
    return this.#model;
  }

  /** A runtime can run a model that has ops which we cannot read. */
  async modelIfSupported(): Promise<Model | undefined> {
    return this.model().catch((error) => (error instanceof UnsupportedError ? undefined : Promise.reject(error)));
  }
}
