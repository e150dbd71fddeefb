import { UsageError } from "../../../graph/errors.js";
import type { Target, WriteOptions } from "../../format.js";
import { cpuProfile } from "../profiles/cpu/index.js";
import { targetOf } from "./profile.js";

export const tfliteTarget = targetOf(cpuProfile);

export async function targetFor({ device, weights }: WriteOptions): Promise<Target> {
  if (device === "gpu") return targetOf((await import("../profiles/gpu/index.js")).gpuProfile);
  if (device !== "micro") return tfliteTarget;
  if (weights === "float16") throw new UsageError("TFLite Micro has no float16. Pass --weights int8");
  return targetOf((await import("../profiles/micro/index.js")).microProfile);
}
