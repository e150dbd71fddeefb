import { cpuProfile } from "../profiles/cpu/index.js";
import { targetOf } from "./profile.js";

export const tfliteTarget = targetOf(cpuProfile);
