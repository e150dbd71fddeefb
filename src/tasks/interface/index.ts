/** A model's interface is changed as the user asks, then for streaming, and then as the device demands. */
import type { Target, WriteOptions } from "../../formats/format.js";
import { UsageError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";
import { changeInterface, type InterfaceChange } from "../../passes/interface/change.js";
import type { StreamPair } from "../stream/chunks.js";
import { chunksOf, type StreamOptions } from "../stream/options.js";
import type { InterfaceOptions } from "./options.js";
import { requestedChange } from "./requested.js";

export interface Refitted {
  readonly model: Model;
  /** In the order in which they were made. With streaming, they lead only as far as the model of whole sequences. */
  readonly changes: readonly InterfaceChange[];
  readonly pair?: StreamPair;
}

type Options = InterfaceOptions & StreamOptions & WriteOptions;

export async function refit(source: Model, options: Options, target: Target | undefined): Promise<Refitted> {
  const requested = requestedChange(source, options);
  const asAsked = changeInterface(source, requested);
  if (!options.stream) {
    const { model, changes } = fitDevice(asAsked, options, target);
    return { model, changes: [requested, ...changes] };
  }
  const { streamModel } = await import("../../passes/streaming/index.js");
  const streamed = streamModel(asAsked, chunksOf(asAsked, options.stream), target?.capabilities(options));
  const { model } = fitDevice(streamed.model, options, target);
  return { model, changes: [requested], pair: { whole: asAsked, live: model, report: streamed.report } };
}

function fitDevice(model: Model, options: InterfaceOptions, target: Target | undefined): Refitted {
  const demanded = target?.fitInterface?.(model);
  if (!demanded) return { model, changes: [] };
  for (const [name, type] of Object.entries(options.inputTypes ?? {})) {
    const given = demanded.inputs.get(name)?.type.dtype ?? type;
    if (given === type) continue;
    throw new UsageError(`This device takes no ${type} input. --input-type ${name}=float32 keeps --mean and --std`);
  }
  return { model: changeInterface(model, demanded), changes: [demanded] };
}
