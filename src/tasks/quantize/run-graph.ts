/** Runs graphs in the ONNX Runtime that comes with the package, which gives the same numbers on every machine. */
import type { Session, Tensors } from "../../engines/engine.js";
import { onnxFiles } from "../../engines/webassembly/files.js";
import { threadedSession } from "../../engines/webassembly/threaded-session.js";
import { onnx } from "../../formats/onnx/descriptor.js";
import { refuse, UnsupportedError } from "../../graph/errors.js";
import type { Graph, Model } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Capabilities } from "../../passes/capabilities.js";
import { lowerAsItIs, prepare } from "../../passes/pipeline.js";
import { concatenate } from "../convert.js";
import { beginStep, type TaskOptions } from "../task.js";

/** Takes and gives tensors in the order of a graph's inputs and outputs. */
export interface Run {
  (inputs: readonly Tensor[]): Promise<Tensor[]>;
  /** How many calls may be under way at once. */
  threads?: number;
}

type Lower = (model: Model, to: Capabilities) => Model;

/** The first that has 16-bit levels. */
const WRITING = { opset: 21 };
/** The runtime has 32-bit memory, and holds a model's weights several times. */
const MAX_BYTES = 1e9;

const INSTEAD = "--weights int8 makes the file as small, and measures nothing";

const numbered = (prefix: string, { length }: readonly unknown[]) => indices(length).map((i) => `${prefix}${i}`);

const named = (graph: Graph): Model => ({
  graph,
  inputs: numbered("input", graph.inputs),
  outputs: numbered("output", graph.outputs),
  states: [],
  notes: [],
});

export function runOf(session: Session, model: Pick<Model, "inputs" | "outputs">, signal?: AbortSignal): Run {
  return async (inputs) => {
    const outputs: Tensors = await session.run(new Map(model.inputs.map((name, i) => [name, inputs[i]])), signal);
    return model.outputs.flatMap((name) => outputs.get(name) ?? []);
  };
}

/** Makes the calls side by side, as far as there are threads, and gives their results in order. */
export async function* runEach<Item>(run: Run, items: readonly Item[], inputsOf: (item: Item) => readonly Tensor[]) {
  const together = run.threads ?? 1;
  for (let first = 0; first < items.length; first += together) {
    const some = items.slice(first, first + together);
    const outcomes = await Promise.allSettled(some.map(async (item) => run(inputsOf(item))));
    for (const [i, outcome] of outcomes.entries()) {
      if (outcome.status === "rejected") throw outcome.reason;
      yield [some[i], outcome.value] as const;
    }
  }
}

const open = (model: Uint8Array) => threadedSession(onnxFiles(), { model, externalData: [], role: "source" });

export class GraphRunner {
  /** With its version, once a graph has run. */
  engine = "";
  /** How many calls of a graph may run at once. The results do not depend on it. */
  threads = 1;
  /** The runtime's compiled code lives as long as any thread has it, so one stays open on a graph that does nothing. */
  #keeper?: Promise<Session>;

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

  async close(): Promise<void> {
    await this.#keeper?.then((session) => session.close());
  }

  async #withGraph<T>(graph: Graph, lower: Lower, use: (run: Run) => Promise<T>): Promise<T> {
    const model = named(graph);
    const bytes = await serialized(model, lower);
    this.#keeper ??= serialized(named(idleGraph()), lowerAsItIs).then(open);
    this.engine = (await this.#keeper).engine;
    const sessions: Session[] = [];
    const idle: Session[] = [];
    const run: Run = async (inputs) => {
      const session = idle.pop() ?? (await open(bytes));
      if (!sessions.includes(session)) sessions.push(session);
      return runOf(session, model, this.options.signal)(inputs).finally(() => idle.push(session));
    };
    run.threads = this.threads;
    try {
      return await use(run);
    } finally {
      await Promise.all(sessions.map((session) => session.close()));
    }
  }
}

function idleGraph(): Graph {
  const b = new Builder();
  return b.finish([b.neg(b.input({ dtype: "float32", shape: [] }))]);
}

async function serialized(model: Model, lower: Lower): Promise<Uint8Array> {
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
    throw new UnsupportedError(
      error.blockers.map((each) => ({ ...each, reason: `${cause}, and ${each.reason}`, remedy: INSTEAD })),
    );
  }
}
