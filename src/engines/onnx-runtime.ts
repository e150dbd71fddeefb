/** A session over ONNX Runtime's JavaScript API, which its WebAssembly and native builds share. */
import type { ModelFile } from "../formats/model-file.js";
import type { DType } from "../graph/dtype.js";
import { Tensor } from "../graph/tensor.js";
import { type Role, type Session, type Tensors, timeCalls } from "./engine.js";

interface RuntimeTensor {
  readonly type: DType;
  readonly dims: readonly number[];
  readonly data: ArrayBufferView | string[];
}

/** What we use of the API. */
export interface OnnxRuntime {
  env: { versions: { common: string } };
  Tensor: new (type: DType, data: unknown, dims: readonly number[]) => RuntimeTensor;
  InferenceSession: {
    create(
      model: string | Uint8Array,
      options: object,
    ): Promise<{
      inputNames: readonly string[];
      run(feed: Record<string, RuntimeTensor>, options: object): Promise<Record<string, RuntimeTensor>>;
      release(): Promise<void>;
    }>;
  };
}

export interface OnnxJob {
  /** The file's bytes, or its path for the native build. */
  readonly model: string | Uint8Array;
  readonly externalData: readonly { path: string; data: Uint8Array }[];
  readonly role: Role;
}

/** For a file that has been read, so that its external data is known. */
export function onnxJob({ source: { folder, file }, used }: ModelFile, role: Role): OnnxJob {
  const sideFiles = [...used.keys()].filter((path) => path !== file);
  return { model: folder.read(file), externalData: sideFiles.map((path) => ({ path, data: folder.read(path) })), role };
}

const quiet = { logSeverityLevel: 4 };

/** `failed` turns whatever the runtime throws into the error to throw. */
export async function openInOnnxRuntime(
  runtime: OnnxRuntime,
  engine: string,
  { model, externalData, role }: OnnxJob,
  failed: (error: unknown) => never,
): Promise<Session> {
  const graphOptimizationLevel = role === "source" ? "disabled" : "all";
  const options = { ...quiet, intraOpNumThreads: 1, graphOptimizationLevel, externalData };
  const session = await runtime.InferenceSession.create(model, options).catch(failed);

  const caller = (feed: Tensors) => {
    const tensors = [...feed].map(([input, x]) => [input, new runtime.Tensor(x.dtype, elementsOf(x), x.shape)]);
    return () => session.run(Object.fromEntries(tensors), quiet).catch(failed);
  };
  return {
    engine,
    inputs: session.inputNames,
    run: async (feed) => new Map(Object.entries(await caller(feed)()).map(([output, y]) => [output, fromRuntime(y)])),
    time: (feed, calls) => timeCalls(caller(feed), calls),
    close: () => session.release(),
  };
}

const elementsOf = (x: Tensor) => (x.dtype === "float16" ? new Uint16Array(new Uint8Array(x.bytes()).buffer) : x.data);

function fromRuntime({ type, dims, data }: RuntimeTensor): Tensor {
  if (Array.isArray(data)) return Tensor.of(type, dims, data);
  return Tensor.fromBytes(type, dims, new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
}
