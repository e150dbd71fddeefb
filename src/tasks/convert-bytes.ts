import type { ModelFile } from "../formats/model-file.js";
import { UsageError } from "../graph/errors.js";
import {
  type Adaptations,
  type ConversionOptions,
  chooseTarget,
  convertModel,
  gather,
  type Summary,
} from "./convert.js";

export interface ConvertOptions extends ConversionOptions {
  /** The name of the output's file or folder. Without `to`, it gives the target. The default is like `model.onnx`. */
  output?: string;
}

export interface ConvertResult extends Summary {
  output: string;
  /** Every file by its path, with the main one first. A SavedModel's paths start with `output`. */
  files: Map<string, Uint8Array>;
}

export async function convertBytes(
  source: ModelFile,
  options: ConvertOptions,
  adaptations?: Adaptations,
): Promise<ConvertResult> {
  if (!options.to && !options.output) throw new UsageError("Pass `to`, or an `output` whose name tells the target");
  const output = options.output ?? (options.to === "savedmodel" ? "saved_model" : `model.${options.to}`);
  const conversion = await convertModel(source, chooseTarget(options, output), output, options, adaptations);
  const files = gather(conversion.files);
  const bytes = [...files.values()].reduce((sum, file) => sum + file.length, 0);
  const verification = options.verify
    ? await (await import("./verify.js")).verifyConversion(source, files, output, [], options)
    : undefined;
  return { ...conversion.summarize(bytes, verification), output, files };
}
