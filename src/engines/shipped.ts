import type { Engine } from "./engine.js";
import { liteRtEngine } from "./webassembly/litert-engine.js";
import { onnxEngine } from "./webassembly/onnx-engine.js";

export interface InterpreterOption {
  /** Runs the models in the built-in interpreter, and in no runtime. */
  interpreter?: boolean;
}

/** The runtimes that come with the package. Neither is loaded until a model of its format is to run. */
export function shippedEngines({ interpreter }: InterpreterOption): Engine[] {
  const engine: Engine = async (file, role) =>
    (await onnxEngine(file, role)) ??
    (await liteRtEngine(file, role)) ??
    `No runtime for ${file.descriptor.label} models comes with tensorferry.`;
  return interpreter ? [] : [engine];
}
