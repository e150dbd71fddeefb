/** The script of ONNX Runtime's thread. */
import * as runtime from "onnxruntime-web/wasm";
import { EvaluationError } from "../../graph/errors.js";
import { type OnnxJob, type OnnxRuntime, openInOnnxRuntime } from "../onnx-runtime.js";
import { isReport, serve } from "./serve.js";

// The runtime keeps tensors in plain objects, by name. Without this accessor, `__proto__` is a name like any other.
Reflect.deleteProperty(Object.prototype, "__proto__");

function failed(error: unknown): never {
  throw isReport(error) ? new EvaluationError(error.message.replace(/^.*?ERROR_MESSAGE: /, "").trim()) : error;
}

serve(async (job: OnnxJob, wasm) => {
  runtime.env.logLevel = "fatal";
  runtime.env.wasm.numThreads = 1;
  runtime.env.wasm.wasmBinary = wasm;
  const engine = `onnxruntime-web ${runtime.env.versions.common} (ONNX Runtime in WebAssembly)`;
  return openInOnnxRuntime(runtime as unknown as OnnxRuntime, engine, job, failed);
});
