import type { InterpreterOption } from "../engines/shipped.js";
import type { ModelFile } from "../formats/model-file.js";
import { UsageError } from "../graph/errors.js";
import { chooseTarget, targetNamed } from "./choose-target.js";
import { type Adaptations, type ConversionOptions, convertModel, gather, type Summary } from "./convert.js";

export interface ConvertOptions extends ConversionOptions, InterpreterOption {
  /** The name of the output's file or folder. Without `to`, it gives the target. The default is like `model.onnx`. */
  output?: string;
}

export interface ConvertResult extends Summary {
  output: string;
  /** Every file by its path, with the main one first. A SavedModel's paths start with `output`. */
  files: Map<string, Uint8Array>;
}

function outputName({ to, output }: ConvertOptions): string {
  if (output) return output;
  if (!to) throw new UsageError("Pass `to`, or an `output` whose name tells the target");
  const { folder, extensions } = targetNamed(to);
  return folder?.name ?? `model.${extensions[0]}`;
}

export async function convertBytes(
  source: ModelFile,
  options: ConvertOptions,
  adaptations?: Adaptations,
): Promise<ConvertResult> {
  const output = outputName(options);
  const conversion = await convertModel(source, chooseTarget(options, output), output, options, adaptations);
  const engines = options.verify && (await import("../engines/shipped.js")).shippedEngines(options);
  const verified = engines ? await conversion.verify(engines) : undefined;
  const files = gather((verified ?? conversion).files);
  const bytes = [...files.values()].reduce((sum, file) => sum + file.length, 0);
  return { ...conversion.summarize(bytes, verified?.verification), output, files };
}
