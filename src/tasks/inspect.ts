import type { SourceFormat } from "../formats/detect.js";
import type { ModelFile } from "../formats/model-file.js";
import { formatNames, type TargetFormat, targetFormats, targets } from "../formats/registry.js";
import { type Blocker, UnsupportedError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import { printGraph } from "../graph/printer.js";
import { prepare } from "../passes/pipeline.js";
import { type Census, census } from "./census.js";
import { interfaceOf, type ModelInterface } from "./model-interface.js";
import { beginStep, type TaskOptions } from "./task.js";

export interface InspectOptions extends TaskOptions {
  /** Adds the graph as text. */
  graph?: boolean;
}

export interface Inspection extends ModelInterface, Census {
  format: SourceFormat;
  bytes: number;
  signatures: string[];
  targets: { format: TargetFormat; converts: boolean; blockers: readonly Blocker[] }[];
  graph?: string;
  notes: string[];
}

/** A model that its reader refuses is described by its blockers alone. */
export async function inspectModel(file: ModelFile, options: InspectOptions): Promise<Inspection> {
  beginStep(options, `Reading the ${formatNames[file.format]} model`);
  const model = await file.modelIfSupported();
  const verdicts = [];
  for (const format of targetFormats) {
    beginStep(options, `Trying ${formatNames[format]}`);
    const blockers = await file
      .model()
      .then((read) => tryTarget(read, format))
      .catch((error) => (error instanceof UnsupportedError ? error.blockers : Promise.reject(error)));
    verdicts.push({ format, converts: !blockers, blockers: blockers ?? [] });
  }
  return {
    format: file.format,
    bytes: file.bytes,
    signatures: [],
    ...(model ? interfaceOf(model) : { inputs: [], outputs: [], state: [] }),
    ...(model ? census(model.graph) : { nodes: 0, ops: [], parameters: 0, tables: [] }),
    targets: verdicts,
    ...(model && options.graph && { graph: printGraph(model.graph) }),
    notes: [...(model?.notes ?? [])],
  };
}

async function tryTarget(model: Model, format: TargetFormat): Promise<undefined> {
  const target = await targets[format]();
  await target.write(prepare(model, target.capabilities({}), {}), "model", {});
}
