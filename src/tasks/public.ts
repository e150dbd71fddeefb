/** What the library on files and the library on bytes both export. */
import type { OpSupport } from "./ops.js";

export type { DeviceName, FirmwareNeeds } from "../formats/format.js";
export type { OpCount } from "../formats/op-counts.js";
export type { SourceFormat, TargetFormat } from "../formats/registry.js";
export type { StateStart } from "../formats/starts.js";
export type { DType } from "../graph/dtype.js";
export {
  type Blocker,
  EvaluationError,
  InvalidModelError,
  OutputError,
  TensorferryError,
  UnsupportedError,
  UsageError,
} from "../graph/errors.js";
export type { Streaming } from "../passes/streaming/index.js";
export type { Phase } from "./convert.js";
export type { Inputs, TensorData } from "./data/inputs.js";
export { VerificationError } from "./errors.js";
export type { Inspection, InspectOptions } from "./inspect.js";
export type { Port } from "./model-interface.js";
export type { CalibrationData } from "./quantize/options.js";
export type { Quantization } from "./quantize/summary.js";
export type { RunResult } from "./run.js";
export type { Verification } from "./verify.js";
export type { OpSupport };

/** Lists the ops that each reader takes, and how each target gets each core op. */
export async function ops(): Promise<OpSupport> {
  const { listOps } = await import("./ops.js");
  return listOps();
}
