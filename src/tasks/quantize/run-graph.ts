/** Runs graphs in the ONNX Runtime that comes with the package, which gives the same numbers on every machine. */
import type { Session, Tensors } from "../../engines/engine.js";
import { onnxFiles } from "../../engines/webassembly/files.js";
import { threadedSession } from "../../engines/webassembly/threaded-session.js";
import { onnx } from "../../formats/onnx/descriptor.js";
import { refuse, UnsupportedError } from "../../graph/errors.js";
import type { Graph, Model } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import type { Capabilities } from "../../passes/capabilities.js";
import { lowerAsItIs, prepare } from "../../passes/pipeline.js";
import { concatenate } from "../convert.js";
import { beginStep, type TaskOptions } from "../task.js";

/** Takes and gives tensors in the order of a graph's inputs and outputs. */
export type Run = (inputs: readonly Tensor[]) => Promise<Tensor[]>;

/** The first that has 16-bit levels. */
const WRITING = { opset: 21 };
/** The runtime has 32-bit memory, and holds a model's weights several times. */
const MAX_BYTES = 1e9;

const INSTEAD = "--weights int8 makes the file as small, and measures nothing";

const numbered = (prefix: string, { length }: readonly unknown[]) => indices(length).map((i) => `${prefix}${i}`);

export function runOf(session: Session, model: Pick<Model, "inputs" | "outputs">, signal?: AbortSignal): Run {
  return async (inputs) => {
    const outputs: Tensors = await session.run(new Map(model.inputs.map((name, i) => [name, inputs[i]])), signal);
    return model.outputs.flatMap((name) => outputs.get(name) ?? []);
  };
}

export class GraphRunner {
  /** With its version, once a graph has run. */
  engine = "";

  constructor(private readonly options: TaskOptions) {}

  step(text: string): void {
    beginStep(this.options, text);
  }

  /** For a graph as it was read. */
  withSource<T>(graph: Graph, use: (run: Run) => Promise<T>): Promise<T> {
    return this.#withGraph(graph, prepare, use);
  }

  /** For a graph whose every rounding has to stay where it is. */
  withLowered<T>(graph: Graph, use: (run: Run) => Promise<T>): Promise<T> {
    return this.#withGraph(graph, lowerAsItIs, use);
  }

  async #withGraph<T>(graph: Graph, lower: (model: Model, to: Capabilities) => Model, use: (run: Run) => Promise<T>) {
    const names = { inputs: numbered("input", graph.inputs), outputs: numbered("output", graph.outputs) };
    const model = await serialized({ graph, ...names, states: [], notes: [] }, lower);
    const session = await threadedSession(onnxFiles(), { model, externalData: [], role: "source" });
    this.engine = session.engine;
    try {
      return await use(runOf(session, names, this.options.signal));
    } finally {
      await session.close();
    }
  }
}

async function serialized(model: Model, lower: (model: Model, to: Capabilities) => Model): Promise<Uint8Array> {
  const target = await onnx.output.target(WRITING);
  try {
    const { files } = await target.write(lower(model, target.capabilities(WRITING)), "model.onnx", WRITING);
    const chunks = files.flatMap((file) => [...file.chunks]);
    if (chunks.reduce((sum, { byteLength }) => sum + byteLength, 0) > MAX_BYTES) {
      refuse(`it takes no model of more than ${MAX_BYTES / 1e9} GB`);
    }
    return concatenate(chunks.map((chunk) => (chunk instanceof Uint8Array ? chunk : chunk.bytes())));
  } catch (error) {
    if (!(error instanceof UnsupportedError)) throw error;
    const cause = "--quantize measures the error in the ONNX Runtime that comes with tensorferry";
    throw new UnsupportedError(error.blockers.map((each) => ({ ...each, reason: `${cause}, and ${each.reason}`, remedy: INSTEAD })));
  }
}
