import type { Engine } from "../engines/engine.js";
import type { WritableFormat } from "../formats/descriptor.js";
import type {
  Chunk,
  DeviceName,
  FileContents,
  FirmwareNeeds,
  ReadOptions,
  Target,
  WriteOptions,
  Written,
} from "../formats/format.js";
import type { ModelFile } from "../formats/model-file.js";
import { type OpCount, totalCount } from "../formats/op-counts.js";
import type { SourceFormat, TargetFormat } from "../formats/registry.js";
import { MAX_INT32 } from "../formats/size-limits.js";
import { InvalidModelError, UnsupportedError, UsageError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import { prepare } from "../passes/pipeline.js";
import { withSourcesIntegerPorts } from "../passes/quantization/sources.js";
import type { Streaming } from "../passes/streaming/index.js";
import { carry } from "./carry.js";
import { embeddingDevice, withDefaults } from "./choose-target.js";
import { refit } from "./interface/index.js";
import type { InterfaceOptions } from "./interface/options.js";
import { interfaceOf, type ModelInterface } from "./model-interface.js";
import type { Quantized } from "./quantize/index.js";
import type { QuantizeOptions } from "./quantize/options.js";
import type { Quantization } from "./quantize/summary.js";
import type { Refused } from "./refusals/conversion.js";
import type { StreamOptions } from "./stream/options.js";
import { beginStep, type TaskOptions } from "./task.js";
import type { CheckOptions, Verification } from "./verify.js";

/** The phases of a conversion, in order. Only `write` touches the output's place on disk. */
export type Phase = "read" | "optimize" | "serialize" | "verify" | "write";

export interface ConversionOptions
  extends TaskOptions,
    WriteOptions,
    InterfaceOptions,
    StreamOptions,
    QuantizeOptions,
    CheckOptions {
  to?: TargetFormat;
  /** Compares the result with the source, and throws a `VerificationError` unless they agree. */
  verify?: boolean;
  /** Called as each phase begins. The text that `onProgress` gets is for people, and this is for programs. */
  onPhase?: (phase: Phase) => void;
}

export interface Summary extends ModelInterface {
  from: SourceFormat;
  to: TargetFormat;
  device?: DeviceName;
  sourceBytes: number;
  bytes: number;
  /** How many operators the written file holds, with those of a loop counted once. */
  nodes: number;
  /** Those operators by the target's own names, the most frequent first. */
  operators: OpCount[];
  /** For a microcontroller. */
  firmware?: FirmwareNeeds;
  /** With `stream`: the steps that each call takes and gives, and their delay. */
  stream?: Streaming;
  /** With `quantize`: the error that was measured, and what stayed wide. */
  quantization?: Quantization;
  seconds: number;
  /** Whatever the user has to know. */
  notes: string[];
  verification?: Verification;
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
  /** Throws unless the files give the source's answers. Gives them anew, as it has taken their chunks. */
  verify(engines: readonly Engine[]): Promise<{ files: FileContents[]; verification: Verification }>;
  summarize(bytes: number, verification?: Verification): Summary;
}

/** Reads, lowers and serialises a model. `name` is the output's file or folder name. */
export async function convertModel(
  source: ModelFile,
  to: WritableFormat<TargetFormat>,
  name: string,
  options: ConversionOptions,
  adaptations: Adaptations = {},
): Promise<Conversion> {
  try {
    return await runPhases(source, to, name, options, adaptations);
  } catch (error) {
    throw error instanceof InvalidModelError ? blameLongAxis(error, options) : error;
  }
}

/** Many models count sizes in 32 bits. With a larger one, which wraps, their shapes no longer agree. */
function blameLongAxis(error: InvalidModelError, { dims = {}, shapes = {} }: ReadOptions): Error {
  const size = [...Object.values(dims), ...Object.values(shapes).flat()].find((each) => each > MAX_INT32);
  if (size === undefined) return error;
  return new UsageError(`With the size ${size}, which does not fit in 32 bits, the model fails: ${error.message}`);
}

/** Takes a model as it was read to the target's files. */
async function compile(model: Model, to: WritableFormat, target: Target, name: string, given: ConversionOptions) {
  const options = withDefaults(given, target, model);
  options.onPhase?.("optimize");
  const step = `Optimising for ${to.label}`;
  beginStep(options, step);
  const onPass = (pass: string) => beginStep(options, `${step}: after ${pass}`);
  const { model: source, pair, changes } = await refit(model, options, target);
  const capabilities = target.capabilities(options);
  const lower = (from: Model) => prepare(from, capabilities, { ...options, onPass });
  const write = async (lowered: Model) => target.write({ ...lowered, metadata: [] }, name, options);
  const integerIo = options.integerIo || capabilities.integers?.onlyIntegers;
  const { quantize: mode } = options;

  let quantized: Quantized | undefined;
  if (mode) {
    const { quantize } = await import("./quantize/index.js");
    quantized = await quantize({ ...options, mode, integerIo, source, pair, capabilities, lower, write });
  }
  const bare = quantized?.model ?? lower(integerIo ? withSourcesIntegerPorts(source, capabilities) : source);
  const isRefitted = changes.some(({ inputs, outputs }) => inputs.size + outputs.size > 0);
  const isCut = options.inputs ?? options.outputs;
  const isUnchanged = !isRefitted && !isCut && !pair && !integerIo && source.states.length === 0;
  const lowered = carry(source, bare, target, isUnchanged);
  options.onPhase?.("serialize");
  beginStep(options, "Serialising");
  return { lowered, quantized, stream: pair?.report, written: await target.write(lowered, name, options) };
}

async function runPhases(
  source: ModelFile,
  to: WritableFormat<TargetFormat>,
  output: string,
  given: ConversionOptions,
  adaptations: Adaptations,
): Promise<Conversion> {
  const start = performance.now();
  const host = embeddingDevice(output);
  const options = host ? { ...given, device: host.name } : given;
  const name = host ? `model.${to.extensions[0]}` : output;
  const target = await to.output.target(options);
  // This checks the target's own options before the model is read.
  target.capabilities(options);
  options.onPhase?.("read");
  beginStep(options, `Reading the ${source.descriptor.label} model`);
  const read = (settings: ReadOptions) => adaptations.read?.(source, settings) ?? source.read(settings);
  const lower = async (model: Model, changes: ConversionOptions) =>
    prepare(
      (await refit(model, changes, target)).model,
      target.capabilities(withDefaults(options, target, model)),
      options,
    );
  const again: Refused = {
    options,
    read,
    tryPart: (model) => lower(model, {}),
    // Lowering alone tells whether a model could be quantised.
    tryWhole: (model) =>
      options.quantize ? lower(model, options) : compile(model, to, target, name, { ...options, onPhase: undefined }),
  };
  const explaining = (model?: Model) => async (error: unknown) => {
    if (!(error instanceof UnsupportedError)) throw error;
    throw await (await import("./refusals/index.js")).explain(error, again, model);
  };
  const model = await (adaptations.read ? read(options) : source.model()).catch(explaining());
  const { lowered, quantized, stream, written } = await compile(model, to, target, name, options).catch(
    explaining(model),
  );
  adaptations.lowered?.(lowered);

  const { firmware } = written;
  const embed = await host?.embedding?.embedder();
  const packed = (files: FileContents[]) =>
    embed && firmware
      ? embed(output, concatenate([...files[0].chunks]), firmware)
      : (adaptations.pack?.(files, name) ?? files);
  return {
    files: packed(plainFiles(written)),
    async verify(engines) {
      options.onPhase?.("verify");
      const { verifyConversion } = await import("./verify.js");
      const whole = gather(plainFiles(written));
      const files = written.files.map((file, i) => ({ ...file, chunks: [[...whole.values()][i]] }));
      const verification = await verifyConversion(source, whole, name, engines, options, quantized?.heldOut);
      return { files: packed(files), verification };
    },
    summarize: (bytes, verification) => ({
      from: source.format,
      to: to.name,
      ...(options.device && { device: options.device }),
      ...interfaceOf(lowered),
      sourceBytes: source.bytes,
      bytes,
      nodes: totalCount(written.operators),
      operators: written.operators,
      ...(firmware && { firmware }),
      ...(stream && { stream }),
      ...(quantized && { quantization: quantized.report }),
      seconds: (performance.now() - start) / 1000,
      notes: [...lowered.notes, ...(written.notes ?? []), ...(target.notes?.(bytes) ?? [])],
      ...(verification && { verification }),
    }),
  };
}

export const plainFiles = ({ files }: Written): FileContents[] =>
  files.map((file) => ({ ...file, chunks: bytesOf(file.chunks) }));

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
