import type { ModelFile } from "../formats/model-file.js";
import type { DType } from "../graph/dtype.js";
import { EvaluationError } from "../graph/errors.js";
import { Tensor } from "../graph/tensor.js";
import { type Session, type Tensors, timeCalls } from "./engine.js";

interface RuntimeTensor {
  readonly type: DType;
  readonly dims: readonly number[];
  readonly data: ArrayBufferView | string[];
}

/** What we use of the API that `onnxruntime-node` and `onnxruntime-web` share. */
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

/** Models load one after another, since `onnxruntime-web` keeps the external data of all in one table. */
const lastLoads = new WeakMap<OnnxRuntime, Promise<unknown>>();

const quiet = { logSeverityLevel: 4 };

/** Loads an ONNX file in the npm package `name`. Only `onnxruntime-node` can open files itself. */
export async function openInOnnxRuntime(runtime: OnnxRuntime, name: string, file: ModelFile): Promise<Session> {
  const { folder, file: main } = file.source;
  const path = name === "onnxruntime-node" ? file.path : undefined;
  const sideFiles = path ? [] : [...file.used.keys()].filter((used) => used !== main);
  const externalData = sideFiles.map((used) => ({ path: used, data: folder.read(used) }));
  const options = { ...quiet, intraOpNumThreads: 1, externalData };
  const model = path ?? folder.read(main);
  const create = () => runtime.InferenceSession.create(model, options);
  const loading = (lastLoads.get(runtime) ?? Promise.resolve()).then(create, create);
  lastLoads.set(runtime, loading);
  const session = await loading.catch(failed);

  const elements = (x: Tensor) => (x.dtype === "float16" ? new Uint16Array(new Uint8Array(x.bytes()).buffer) : x.data);
  const caller = (feed: Tensors) => {
    const tensors = [...feed].map(([input, x]) => [input, new runtime.Tensor(x.dtype, elements(x), x.shape)]);
    return () => session.run(Object.fromEntries(tensors), quiet).catch(failed);
  };
  return {
    engine: `${name} ${runtime.env.versions.common}`,
    inputs: session.inputNames,
    run: async (feed) => new Map(Object.entries(await caller(feed)()).map(([output, y]) => [output, fromRuntime(y)])),
    time: (feed, calls) => timeCalls(caller(feed), calls),
    close: () => session.release(),
  };
}

function fromRuntime({ type, dims, data }: RuntimeTensor): Tensor {
  if (Array.isArray(data)) return Tensor.of(type, dims, data);
  return Tensor.fromBytes(type, dims, new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
}

function failed(error: unknown): never {
  throw new EvaluationError(error instanceof Error ? error.message : `ONNX Runtime failed with code ${error}`);
}
