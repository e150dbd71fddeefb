import type { Engine } from "../engines/engine.js";
import { type OnnxRuntime, openInOnnxRuntime } from "../engines/onnx-runtime.js";
import { pythonEngine } from "./python-engine.js";

export interface EngineOptions {
  /** A Python whose TensorFlow, LiteRT, ONNX Runtime or onert runs the models. */
  python?: string;
  /** Runs the models in the built-in interpreter, even where a runtime is installed. */
  interpreter?: boolean;
}

/** The runtimes to try, in order, before the interpreter. */
export function engines({ python, interpreter }: EngineOptions): Engine[] {
  if (interpreter) return [];
  return [...(python ? [pythonEngine(python)] : []), ...["onnxruntime-node", "onnxruntime-web"].map(npmEngine)];
}

function npmEngine(name: string): Engine {
  return async (file) => {
    if (file.format !== "onnx") return undefined;
    let runtime: OnnxRuntime;
    try {
      runtime = await import(/* @vite-ignore */ name);
    } catch {
      return undefined;
    }
    return openInOnnxRuntime(runtime, name, file);
  };
}
