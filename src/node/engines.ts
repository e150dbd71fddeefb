import type { Engine } from "../engines/engine.js";
import { type OnnxRuntime, onnxJob, openInOnnxRuntime } from "../engines/onnx-runtime.js";
import { type InterpreterOption, shippedEngines } from "../engines/shipped.js";
import { EvaluationError } from "../graph/errors.js";
import { pythonEngine } from "./python-engine.js";

export interface EngineOptions extends InterpreterOption {
  /** A Python whose TensorFlow, LiteRT, ONNX Runtime or onert runs the models. */
  python?: string;
}

/** The runtimes to try, in order, before the interpreter. */
export function engines(options: EngineOptions): Engine[] {
  if (options.interpreter) return [];
  return [...(options.python ? [pythonEngine(options.python)] : []), nativeOnnxEngine, ...shippedEngines(options)];
}

const NATIVE_PACKAGE = "onnxruntime-node";

/** ONNX Runtime's native build, where the user has installed it. It is faster, and takes files of any size. */
const nativeOnnxEngine: Engine = async (file, role) => {
  if (file.format !== "onnx") return undefined;
  const runtime: OnnxRuntime | undefined = await import(/* @vite-ignore */ NATIVE_PACKAGE).catch(() => undefined);
  if (!runtime) return undefined;
  const { inputs = [], outputs = [] } = (await file.modelIfSupported()) ?? {};
  // It keeps tensors in plain objects, by name.
  if ([...inputs, ...outputs].includes("__proto__")) return undefined;
  const job = file.path ? { model: file.path, externalData: [], role } : onnxJob(file, role);
  return openInOnnxRuntime(runtime, `${NATIVE_PACKAGE} ${runtime.env.versions.common}`, job, (error) => {
    throw new EvaluationError(error instanceof Error ? error.message : String(error));
  });
};
