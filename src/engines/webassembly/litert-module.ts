/**
 * LiteRT's WebAssembly module, through its own bindings. The JavaScript API that comes with it takes only three dtypes,
 * and loads the module as a classic script into one global.
 */
import createModule from "@litertjs/core/wasm/litert_wasm_compat_internal.js";
import { EvaluationError } from "../../graph/errors.js";
import type { Tensor } from "../../graph/tensor.js";
import { isReport } from "./serve.js";

/** An object in the module's memory. */
interface Owned {
  delete(): void;
}

interface Vector<Element> extends Owned {
  size(): number;
  get(index: number): Element;
  push_back(element: Element): void;
}

interface TensorBuffer extends Owned {
  lock(mode: unknown): number;
  unlock(): void;
  packedSize(): number;
}

interface LoadedModel extends Owned {
  getSignature(index: 0): Owned & { inputNames(): Vector<string>; outputNames(): Vector<string> };
  getInputTensorType(signature: 0, input: number): Owned;
}

interface Bindings {
  readonly HEAPU8: Uint8Array;
  _malloc(size: number): number;
  _free(address: number): void;
  setupLogging(): void;
  LiteRtEnvironment: { create(gpu: null): Owned };
  loadModel(environment: Owned, address: number, size: number): LoadedModel;
  compileModel(
    environment: Owned,
    model: LoadedModel,
    options: object,
  ): Owned & { run(signature: 0, inputs: TensorBuffer[]): TensorBuffer[] };
  LiteRtTensorBuffer: { createManaged(environment: Owned, kind: unknown, type: Owned, size: number): TensorBuffer };
  LiteRtTensorBufferType: { HOST_MEMORY: unknown };
  LiteRtTensorBufferLockMode: { READ: unknown; WRITE: unknown };
}

/** A file whose first signature has fixed sizes. */
export interface CompiledModel {
  /** `read` gets a view of each output's buffer, which lasts until it returns. */
  run<Result>(feed: ReadonlyMap<string, Tensor>, read: (buffer: (name: string) => Uint8Array) => Result): Result;
  delete(): void;
}

const OPTIONS = { accelerator: "wasm", cpuOptions: { numThreads: 1 }, gpuOptions: {}, webNNOptions: {} };

export class LiteRtModule {
  private readonly environment: Owned;

  /** `log` fills with the lines that the module prints. */
  private constructor(
    private readonly bindings: Bindings,
    private readonly log: string[],
  ) {
    bindings.setupLogging();
    this.environment = bindings.LiteRtEnvironment.create(null);
  }

  static async start(wasmBinary: Uint8Array): Promise<LiteRtModule> {
    const log: string[] = [];
    const print = (line: string) => log.push(line);
    return new LiteRtModule((await createModule({ wasmBinary, print, printErr: print })) as Bindings, log);
  }

  /** Compiles the file that `parts` make up. */
  compile(parts: readonly Uint8Array[]): CompiledModel {
    const { bindings, environment } = this;
    const size = parts.reduce((sum, part) => sum + part.length, 0);
    const address = bindings._malloc(size) >>> 0;
    if (address === 0) throw new RangeError("out of memory");
    let end = address;
    for (const part of parts) {
      bindings.HEAPU8.set(part, end);
      end += part.length;
    }
    const owned: Owned[] = [{ delete: () => bindings._free(address) }];
    try {
      const model = keep(owned, () => this.call(() => bindings.loadModel(environment, address, size)));
      const compiled = keep(owned, () => this.call(() => bindings.compileModel(environment, model, OPTIONS)));
      const signature = keep(owned, () => model.getSignature(0));
      const inputNames = toArray(signature.inputNames());
      const outputNames = toArray(signature.outputNames());
      const types = inputNames.map((_, index) => keep(owned, () => model.getInputTensorType(0, index)));
      return {
        run: (feed, read) => {
          const buffers: Owned[] = [];
          try {
            const inputs = inputNames.map((name, i) => keep(buffers, () => this.upload(feed.get(name), types[i])));
            const outputs = this.call(() => compiled.run(0, inputs));
            buffers.push(...outputs);
            return read((name) => this.view(outputs[outputNames.indexOf(name)]));
          } finally {
            release(buffers);
          }
        },
        delete: () => release(owned),
      };
    } catch (error) {
      release(owned);
      throw error;
    }
  }

  private upload(tensor: Tensor | undefined, type: Owned): TensorBuffer {
    if (!tensor) throw new EvaluationError("An input is missing");
    const { bindings, environment } = this;
    const size = tensor.byteLength;
    const kind = bindings.LiteRtTensorBufferType.HOST_MEMORY;
    const buffer = this.call(() => bindings.LiteRtTensorBuffer.createManaged(environment, kind, type, size));
    const address = buffer.lock(bindings.LiteRtTensorBufferLockMode.WRITE) >>> 0;
    bindings.HEAPU8.set(tensor.bytes(), address);
    buffer.unlock();
    return buffer;
  }

  private view(buffer: TensorBuffer): Uint8Array {
    const address = buffer.lock(this.bindings.LiteRtTensorBufferLockMode.READ) >>> 0;
    buffer.unlock();
    return this.bindings.HEAPU8.subarray(address, address + buffer.packedSize());
  }

  /** The module's exceptions hold only places in its source. The reason is in its log, where it also reports some failures alone. */
  private call<Result>(action: () => Result): Result {
    this.log.length = 0;
    try {
      return action();
    } catch (error) {
      if (!isReport(error)) throw error;
      const reasons = this.log.filter((line) => line.startsWith("ERROR: ")).map((line) => line.slice("ERROR: ".length));
      throw new EvaluationError((reasons.slice(0, 2).join(" ") || error.message).replace(/\s+/g, " "));
    }
  }
}

function keep<Thing extends Owned>(owned: Owned[], make: () => Thing): Thing {
  const thing = make();
  owned.push(thing);
  return thing;
}

function release(owned: Owned[]): void {
  for (const thing of owned.splice(0).reverse()) thing.delete();
}

function toArray<Element>(vector: Vector<Element>): Element[] {
  const elements = Array.from({ length: vector.size() }, (_, index) => vector.get(index));
  vector.delete();
  return elements;
}
