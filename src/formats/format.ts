import type { Annotation, Model } from "../graph/graph.js";
import type { Tensor } from "../graph/tensor.js";
import type { Capabilities } from "../passes/capabilities.js";
import type { InterfaceChange } from "../passes/interface/change.js";
import type { OpCount } from "./op-counts.js";

/**
 * The folder that a model lies in. Paths are relative to it and use `/`.
 * A path that leaves the folder, and a file that is missing, throw an `InvalidModelError`.
 */
export interface Folder {
  has(path: string): boolean;
  /** The names of the entries directly inside `path`, sorted. A file has none. */
  list(path?: string): string[];
  size(path: string): number;
  read(path: string, offset?: number, length?: number): Uint8Array;
}

/** A model to read: `file` inside `folder`. For a SavedModel, `file` is `saved_model.pb`. */
export interface Source {
  readonly folder: Folder;
  readonly file: string;
}

export interface ReadOptions {
  /** Sizes for dynamic dimensions, by the dimension's name. */
  dims?: Readonly<Record<string, number>>;
  /** Shapes by input name; -1 leaves a dimension dynamic. */
  shapes?: Readonly<Record<string, readonly number[]>>;
  /** Values of the source that become the inputs and outputs, in this order. */
  inputs?: readonly string[];
  outputs?: readonly string[];
  /** The SavedModel meta graph to read, by its comma-separated tags. */
  tag?: string;
  signature?: string;
  /** Source ops to let through where they have no standard form, each as `NAME` or `NAME:DOMAIN`. */
  customOps?: readonly string[];
  /** Lets `customOps` through even where they have a standard form. */
  forceCustomOps?: boolean;
  /** Keeps the model right where a dynamic size is 0, at a cost in speed. */
  allowEmpty?: boolean;
  /** Called as each step begins, and now and then within a long one, with a few words that describe it. */
  onProgress?: (step: string) => void;
}

export type DeviceName = "gpu" | "micro" | "ethos-u" | "tensorrt";

export type QuantizeMode = "dynamic" | "int8";

export interface WriteOptions extends Pick<ReadOptions, "allowEmpty"> {
  /** Writes only what this device's runtime takes, so that the whole model runs there. */
  device?: DeviceName;
  /** The ONNX opset. */
  opset?: number;
  /** Writes out the steps of every loop whose trip count is known. */
  unroll?: boolean;
  /** Keeps the model right for huge values, infinities and NaN anywhere in it, at a cost in speed. */
  allowExtremes?: boolean;
  /** Stores large float weights in a smaller type. */
  weights?: "float16" | "int8";
  /** Computes in integers: with ranges that are found on each call, or with fixed scales from calibration. */
  quantize?: QuantizeMode;
  /** Allows the `ai.onnx.contrib` ops of onnxruntime-extensions, which hash strings. */
  contribOps?: boolean;
}

/** A tensor stands for its bytes, which are computed when they are written, so that only one is held at a time. */
export type Chunk = Uint8Array | Tensor;

export interface OutputFile {
  /** Relative to the folder that holds the output: `name` itself, a file beside it, or a file under `name/`. */
  readonly path: string;
  readonly chunks: Iterable<Chunk>;
  readonly mayReplace?: FileContents["mayReplace"];
}

export interface FileContents {
  /** Relative to the folder that holds the output. */
  readonly path: string;
  readonly chunks: Iterable<Uint8Array>;
  /** For a file that the user did not name: whether the one that is in its place is an earlier output. */
  readonly mayReplace?: (old: Uint8Array) => boolean;
}

export interface Written {
  /** The main file is first. */
  readonly files: OutputFile[];
  /** The operators that the files hold, by the format's own names. Those of a loop count once. */
  readonly operators: OpCount[];
  /** What the user has to know about these files. */
  readonly notes?: readonly string[];
  readonly firmware?: FirmwareNeeds;
}

/** What a program for a microcontroller has to give the model. */
export interface FirmwareNeeds {
  /** The methods to call on a `MicroMutableOpResolver`. */
  readonly register: readonly string[];
  /** The size of the model, which lies in flash. */
  readonly modelBytes: number;
  /** An estimate of the memory that the interpreter needs, which errs towards too much. */
  readonly arenaBytes: number;
}

export type Reader = (source: Source, options: ReadOptions) => Model | Promise<Model>;

export interface Target {
  /** For a target that cannot keep every interface: what has to change in this model's. It may `refuse` the model. */
  fitInterface?(model: Model): InterfaceChange;
  /** The options that this model needs, for where the user has not set them. */
  defaultsFor?(model: Model): Pick<WriteOptions, "opset">;
  /** What the format can express. The pipeline lowers a model until it fits. */
  capabilities(options: WriteOptions): Capabilities;
  /** Whether the format has a place for this piece of metadata. `write` gets no other. */
  holds(annotation: Annotation): boolean;
  /** Serialises a lowered model. `name` is the output's file or folder name. */
  write(model: Model, name: string, options: WriteOptions): Written | Promise<Written>;
  /** What the user has to know about an output of this many bytes. */
  notes?(bytes: number): string[];
}
