/** A model's interface is changed twice: as the user asks, and then as the device demands. */
import type { Target } from "../../formats/format.js";
import { UsageError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";
import { changeInterface, type InterfaceChange } from "../../passes/interface/change.js";
import type { InterfaceOptions } from "./options.js";
import { requestedChange } from "./requested.js";

export interface Refitted {
  readonly model: Model;
  /** In the order in which they were made. */
  readonly changes: readonly InterfaceChange[];
}

export function refit(source: Model, options: InterfaceOptions, target: Target | undefined): Refitted {
  const requested = requestedChange(source, options);
  const asAsked = changeInterface(source, requested);
  const demanded = target?.fitInterface?.(asAsked);
  if (!demanded) return { model: asAsked, changes: [requested] };
  for (const [name, type] of Object.entries(options.inputTypes ?? {})) {
    const given = demanded.inputs.get(name)?.type.dtype ?? type;
    if (given === type) continue;
    throw new UsageError(`This device takes no ${type} input. --input-type ${name}=float32 keeps --mean and --std`);
  }
  return { model: changeInterface(asAsked, demanded), changes: [requested, demanded] };
}
