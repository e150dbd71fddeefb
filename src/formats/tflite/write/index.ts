import { UsageError } from "../../../graph/errors.js";
import type { Target, WriteOptions } from "../../format.js";
import { cpuProfile } from "../profiles/cpu/index.js";
import { targetOf } from "./profile.js";

export const tfliteTarget = targetOf(cpuProfile());

export async function targetFor({
  device,
  weights,
  quantize,
  allowExtremes,
  allowEmpty,
}: WriteOptions): Promise<Target> {
  if (allowExtremes && device && device !== "micro") {
    throw new UsageError(`--allow-extremes does not apply to --device ${device}`);
  }
  if (device === "gpu") {
    if (quantize) throw new UsageError("LiteRT's GPU accelerator computes in floats. --weights makes its file smaller");
    return targetOf((await import("../profiles/gpu/index.js")).gpuProfile);
  }
  if (device === "ethos-u") {
    if (weights || quantize === "dynamic") throw new UsageError("Ethos-U takes only integers. Pass --quantize int8");
    return targetOf((await import("../profiles/ethos-u/index.js")).ethosProfile);
  }
  if (device !== "micro") return targetOf(cpuProfile({ allowExtremes, allowEmpty }));
  if (weights === "float16") throw new UsageError("TFLite Micro has no float16. Pass --weights int8");
  if (quantize === "dynamic") throw new UsageError("TFLite Micro has no dynamic kernels. Pass --quantize int8");
  return targetOf((await import("../profiles/micro/index.js")).microProfile(allowExtremes));
}
