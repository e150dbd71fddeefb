import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { targetFor } from "../../src/formats/tflite/write/index.js";
import type { Setting } from "../ops/replay.js";

export const TFLITE_DEVICES = ["gpu", "micro"] as const;

export const tensorrt: Setting = {
  format: "onnx",
  target: onnxTarget,
  options: { device: "tensorrt" },
  dynamic: true,
  runner: "devices.run_for_tensorrt",
};

export async function settingFor(device: (typeof TFLITE_DEVICES)[number], options = {}): Promise<Setting> {
  const all = { ...options, device };
  return {
    format: "tflite",
    target: await targetFor(all),
    options: all,
    dynamic: false,
    runner: `devices.run_on_${device}`,
  };
}
