import type { SourceFormat } from "../formats/detect.js";
import type { Chunk, ReadOptions, WriteOptions } from "../formats/format.js";
import type { ModelFile } from "../formats/model-file.js";
import { type OpCount, totalCount } from "../formats/op-counts.js";
import { formatNames, type TargetFormat, targetFormats, targets } from "../formats/registry.js";
import { didYouMean } from "../formats/suggest.js";
import { UsageError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import { prepare } from "../passes/pipeline.js";
import { interfaceOf, type ModelInterface } from "./model-interface.js";
import { beginStep, type TaskOptions } from "./task.js";
import type { CheckOptions, Verification } from "./verify.js";

export interface ConversionOptions extends TaskOptions, WriteOptions, CheckOptions {
  to?: TargetFormat;
  /** Compares the result with the source, and throws a `VerificationError` unless they agree. */
  verify?: boolean;
}

export interface Summary extends ModelInterface {
  from: SourceFormat;
  to: TargetFormat;
  sourceBytes: number;
  bytes: number;
  /** How many operators the written file holds, with those of a loop counted once. */
  nodes: number;
  /** Those operators by the target's own names, the most frequent first. */
  operators: OpCount[];
  seconds: number;
  /** Whatever the user has to know. */
  notes: string[];
  verification?: Verification;
}

export interface FileContents {
  /** Relative to the folder that holds the output. */
  readonly path: string;
  readonly chunks: Iterable<Uint8Array>;
}

/** Where the command lines of other converters, and the web page, step into a conversion. */
export interface Adaptations {
  read?(source: ModelFile, options: ReadOptions): Promise<Model>;
  lowered?(model: Model): void;
  pack?(files: FileContents[], name: string): FileContents[];
}

export interface Conversion {
  /** The main file is first. Weights are computed as the chunks are taken, which can be done once. */
  readonly files: FileContents[];
  summarize(bytes: number, verification?: Verification): Summary;
}

/** Checks the options before any file is read, and gives the target: `to`, or what the output's name implies. */
export function chooseTarget(options: ConversionOptions, name: string): TargetFormat {
  const extension = /\.([a-z][^.]*)$/i.exec(name)?.[1].toLowerCase() ?? "savedmodel";
  const to = targetFormats.find(
    (format) => format === (options.to ?? extension.replace(/^(tf|saved_model)$/, "savedmodel")),
  );
  if (!to) {
    const problem = options.to ? `There is no target "${options.to}"` : `The name ${name} does not tell the target`;
    const hint = didYouMean(options.to ?? extension, targetFormats);
    throw new UsageError(`${problem}${hint}. Pass --to with one of ${targetFormats.join(", ")}`);
  }
  const onlyFor = (flag: string, used: unknown, ...formats: TargetFormat[]) => {
    if (!used || formats.includes(to)) return;
    throw new UsageError(
      `${flag} applies only to ${formats.map((format) => formatNames[format]).join(" and ")} output`,
    );
  };
  onlyFor("--opset", options.opset !== undefined, "onnx");
  onlyFor("--contrib-ops", options.contribOps, "onnx");
  onlyFor("--weights", options.weights, "onnx", "tflite");
  if (options.weights && !["float16", "int8"].includes(options.weights)) {
    throw new UsageError(`--weights takes float16 or int8, not "${options.weights}"`);
  }
  const check = (["data", "seed", "tolerance"] as const).find((key) => options[key] !== undefined);
  if (check && !options.verify) throw new UsageError(`--${check} needs --verify`);
  return to;
}

/** Reads, lowers and serialises a model. `name` is the output's file or folder name. */
export async function convertModel(
  source: ModelFile,
  to: TargetFormat,
  name: string,
  options: ConversionOptions,
  adaptations: Adaptations = {},
): Promise<Conversion> {
  const start = performance.now();
  const target = await targets[to]();
  const capabilities = target.capabilities(options);
  beginStep(options, `Reading the ${formatNames[source.format]} model`);
  const model = await (adaptations.read?.(source, options) ?? source.model());
  const step = `Optimising for ${formatNames[to]}`;
  beginStep(options, step);
  const onPass = (pass: string) => beginStep(options, `${step}: after ${pass}`);
  const lowered = prepare(model, capabilities, { ...options, onPass });
  adaptations.lowered?.(lowered);
  beginStep(options, "Serialising");
  const written = await target.write(lowered, name, options);
  const files = written.files
    .toSorted((a, b) => Number(b.path === name) - Number(a.path === name))
    .map(({ path, chunks }) => ({ path, chunks: bytesOf(chunks) }));
  return {
    files: adaptations.pack?.(files, name) ?? files,
    summarize: (bytes, verification) => ({
      from: source.format,
      to,
      ...interfaceOf(lowered),
      sourceBytes: source.bytes,
      bytes,
      nodes: totalCount(written.operators),
      operators: written.operators,
      seconds: (performance.now() - start) / 1000,
      notes: [...lowered.notes, ...(target.notes?.(bytes) ?? [])],
      ...(verification && { verification }),
    }),
  };
}

function* bytesOf(chunks: Iterable<Chunk>): Generator<Uint8Array> {
  for (const chunk of chunks) yield chunk instanceof Uint8Array ? chunk : chunk.bytes();
}

/** Each file whole, by its path. */
export function gather(files: readonly FileContents[]): Map<string, Uint8Array> {
  return new Map(files.map(({ path, chunks }) => [path, concatenate([...chunks])]));
}

export function concatenate(chunks: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
