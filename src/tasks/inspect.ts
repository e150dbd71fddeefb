import type { Output } from "../formats/descriptor.js";
import type { DeviceName, WriteOptions } from "../formats/format.js";
import type { ModelFile } from "../formats/model-file.js";
import type { OpCount } from "../formats/op-counts.js";
import { devices, type SourceFormat, type TargetFormat, writableFormats } from "../formats/registry.js";
import { type Blocker, UnsupportedError, UsageError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import { printGraph } from "../ops/printer.js";
import { prepare } from "../passes/pipeline.js";
import { isQuantized, withSourcesIntegerPorts } from "../passes/quantization/sources.js";
import { type Census, census } from "./census.js";
import { withDefaults } from "./choose-target.js";
import { refit } from "./interface/index.js";
import { interfaceOf, type ModelInterface } from "./model-interface.js";
import { beginStep, type TaskOptions } from "./task.js";

export interface InspectOptions extends TaskOptions {
  /** Adds the graph as text. */
  graph?: boolean;
}

export interface DeviceVerdict {
  name: DeviceName;
  /** Whether the model converts with this `--device`. */
  converts: boolean;
  blockers: readonly Blocker[];
  /** For a file that is already in the device's format: its operators that the device would turn down, or get wrong. */
  turnsDown?: readonly Blocker[];
}

export interface Inspection extends ModelInterface, Census {
  format: SourceFormat;
  bytes: number;
  /** `tags` choose the meta graph of a SavedModel. */
  signatures: { key: string; tags: string[] }[];
  /** For a TFLite or Circle file: its own operators, of all subgraphs. `ops` are those of the graph that it is read into. */
  operators?: OpCount[];
  targets: { format: TargetFormat; converts: boolean; blockers: readonly Blocker[] }[];
  devices: DeviceVerdict[];
  graph?: string;
  notes: string[];
}

/** A model that its reader refuses is described by its signatures, operators and blockers alone. */
export async function inspectModel(file: ModelFile, options: InspectOptions): Promise<Inspection> {
  beginStep(options, `Reading the ${file.descriptor.label} model`);
  // With no option given, a usage error is the reader asking for one, such as which signature to take.
  const asking = !(["dims", "shapes", "inputs", "outputs", "tag", "signature"] as const).some((key) => options[key]);
  const blockersOf = (error: unknown): readonly Blocker[] => {
    if (error instanceof UnsupportedError) return error.blockers;
    if (error instanceof UsageError && asking) return [{ op: "", node: "", reason: error.message }];
    throw error;
  };
  const unread = await file.model().then(() => undefined, blockersOf);
  const model = unread ? undefined : await file.model();
  const verdicts = [];
  for (const { name, label, output } of writableFormats) {
    beginStep(options, `Trying ${label}`);
    const blockers = model ? await tryTarget(model, output).catch(blockersOf) : unread;
    verdicts.push({ format: name, converts: !blockers, blockers: blockers ?? [] });
  }
  const onDevices: DeviceVerdict[] = [];
  for (const { name, label, format, objections } of devices) {
    beginStep(options, `Trying ${label}`);
    const blockers = model ? await tryTarget(model, format.output, { device: name }).catch(blockersOf) : unread;
    const turnsDown = format.name === file.format ? await objections?.(file.source) : undefined;
    onDevices.push({ name, converts: !blockers, blockers: blockers ?? [], ...(turnsDown && { turnsDown }) });
  }
  const graphs = (await file.descriptor.signatures?.(file.source)) ?? [];
  const operators = await file.descriptor.operators?.(file.source);
  return {
    format: file.format,
    bytes: file.bytes,
    signatures: graphs.flatMap(({ tags, signatures }) => signatures.map((key) => ({ key, tags }))),
    ...(model ? interfaceOf(model) : { inputs: [], outputs: [], state: [] }),
    ...(model ? census(model.graph) : { nodes: 0, ops: [], parameters: 0, tables: [] }),
    ...(operators && { operators }),
    targets: verdicts,
    devices: onDevices,
    ...(model && options.graph && { graph: printGraph(model.graph) }),
    notes: [...(model?.notes ?? [])],
  };
}

async function tryTarget(model: Model, output: Output, given: WriteOptions = {}): Promise<undefined> {
  const target = await output.target(given);
  const options = withDefaults(given, target, model);
  const capabilities = target.capabilities(options);
  const fitted = (await refit(model, {}, target)).model;
  if (!capabilities.integers?.onlyIntegers) await target.write(prepare(fitted, capabilities), "model", options);
  else if (isQuantized(fitted))
    await target.write(prepare(withSourcesIntegerPorts(fitted, capabilities), capabilities), "model", options);
  // Without data, a float model can only be tried as far as its ops go.
  else prepare(fitted, capabilities);
}
