/**
 * What the rest of the program knows about a format. A descriptor is loaded by every command, so it imports its
 * format's code only inside the functions that load it.
 */
import type { Blocker } from "../graph/errors.js";
import type { DeviceName, FileContents, FirmwareNeeds, Reader, Source, Target, WriteOptions } from "./format.js";
import type { OpCount } from "./op-counts.js";
import type { Outline } from "./outline.js";

export interface Format<Name extends string = string> {
  /** As `--to` takes it and results give it. */
  readonly name: Name;
  /** For people. */
  readonly label: string;
  /** Without the dot, the usual one first. They tell an output's format, and which files of a folder may be models. */
  readonly extensions: readonly string[];
  /** Set where a model is a folder, and not a file. */
  readonly folder?: FolderLayout;
  readonly detection: Detection;
  /** The file does not say which values are inputs and outputs, so its runtime feeds and fetches any that it is told. */
  readonly hasOpenInterface?: boolean;

  reader(): Promise<Reader>;
  /** Formats that share a reader share this object. */
  readonly sourceOps: SourceOps;
  /** The keys of a file's signatures, for each of its meta graphs. */
  signatures?(source: Source): Promise<{ tags: string[]; signatures: string[] }[]>;
  /** A file's own operators, whether or not the reader takes them. */
  operators?(source: Source): Promise<OpCount[]>;
  readonly output?: Output;
}

export interface WritableFormat<Name extends string = string> extends Format<Name> {
  readonly output: Output;
}

export interface FolderLayout {
  /** The usual name of such a folder. */
  readonly name: string;
  readonly mainFile: string;
  /** The paths of the other files that a new model must not meet. Anything else in the folder is the user's. */
  readonly parts: RegExp;
}

/** How a model is told by its content. `head` is a file's first bytes, read as Latin-1. */
export interface Detection {
  hasMagic?(head: string): boolean;
  /** For a protobuf, which has no magic number: whether its fields are this format's. */
  hasFields?(outline: Outline): boolean;
  /** For a format that is a zip archive, which may also be found unpacked: the files that it holds. */
  readonly archive?: { readonly mainFile: string; readonly parts: readonly string[] };
  /** For a model of several files that goes by their common prefix: how their names end. */
  readonly siblings?: { readonly main: string; readonly parts: RegExp };
}

/** The ops or layers that a reader takes, by the names that its format gives them. */
export interface SourceOps {
  readonly name: string;
  list(): Promise<readonly string[]>;
}

/** A runtime that takes only a part of a format. */
export interface Device {
  /** As `--device` takes it. */
  readonly name: DeviceName;
  readonly label: string;
  /** For any file of the format: the operators that the runtime would turn down, or get wrong. */
  objections?(source: Source): Promise<Blocker[]>;
  readonly embedding?: Embedding;
}

/** Gives the source files that hold a model, of which the one at `path` is first. */
export type Embedder = (path: string, model: Uint8Array, needs: FirmwareNeeds) => FileContents[];

/** For a device whose programs compile the model in. An output with one of the extensions is for that device. */
export interface Embedding {
  readonly extensions: readonly string[];
  embedder(): Promise<Embedder>;
}

export interface Output {
  readonly devices?: readonly Device[];
  /** Any other option is a usage error. */
  readonly options: readonly (keyof WriteOptions)[];
  /** Loads the writer. A format that has several profiles picks one by the options. */
  target(options: WriteOptions): Promise<Target>;
  /** Python that runs the model at the quoted `path` on `inputs`, a dict of arrays. */
  readonly python: { readonly imports: string; run(path: string): string[] };
}
