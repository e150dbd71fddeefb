import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { Engine, Role, Span, Tensors } from "../engines/engine.js";
import type { ModelFile } from "../formats/model-file.js";
import type { DType } from "../graph/dtype.js";
import { EvaluationError, UsageError } from "../graph/errors.js";
import { Tensor } from "../graph/tensor.js";
import { systemReason } from "./system-error.js";

/** The build keeps the script at the same place relative to this module. */
const script = fileURLToPath(new URL("../engines/python/serve.py", import.meta.url));

interface TensorHeader {
  name: string;
  dtype: DType;
  shape: readonly number[];
  bytes: number;
  strings: string[];
}

/** The protocol is described in serve.py. Each call's reply has only its own keys. */
interface Reply {
  error?: string;
  missing?: string;
  tensors: TensorHeader[];
  engine: string;
  inputs: string[];
  traces: boolean;
  delegates: boolean;
  ops: string[];
  milliseconds: number[];
  spans: Span[];
}

/** Runs each model in a process of its own, so that a runtime that aborts takes nothing else with it. */
export function pythonEngine(python: string): Engine {
  return async (file, role) => {
    const server = await Server.start(python);
    try {
      const { engine, inputs, traces, delegates, missing } = await load(server, file, role);
      if (missing) {
        await server.close();
        return `${python} lacks the module ${missing}, which it needs to run ${file.descriptor.label} models.`;
      }
      return {
        engine,
        inputs,
        run: async (feed) => (await server.ask({ call: "run" }, feed)).values,
        time: async (feed, calls) => (await server.ask({ call: "time", calls }, feed)).milliseconds,
        trace: traces ? async (feed) => (await server.ask({ call: "trace" }, feed)).spans : undefined,
        undelegated: delegates ? async () => (await server.ask({ call: "undelegated" }, new Map())).ops : undefined,
        close: () => server.close(),
      };
    } catch (error) {
      await server.close();
      throw error;
    }
  };
}

async function load(server: Server, file: ModelFile, role: Role): Promise<Reply> {
  const { format, path, source, options } = file;
  // These runtimes go by position, or have to be told which tensors to feed and fetch.
  const { inputs = [], outputs = [] } = (await file.modelIfSupported()) ?? {};
  const bytesOf = (name: string) => Tensor.fromBytes("uint8", [source.folder.size(name)], source.folder.read(name));
  const files = new Map(path ? [] : [...file.used.keys()].map((name) => [name, bytesOf(name)]));
  const { tag, signature } = options;
  const operators = (await file.descriptor.operators?.(source))?.map(({ name }) => name);
  const job = { path: path ?? source.file, role, inputs, outputs, tag, signature, operators };
  return server.ask({ call: "load", format, job }, files);
}

class Server {
  private lastWords = "";
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);
  private readonly closed: Promise<unknown>;

  private constructor(private readonly child: ChildProcessWithoutNullStreams) {
    this.chunks = child.stdout[Symbol.asyncIterator]();
    this.closed = new Promise((resolve) => child.on("close", resolve));
    child.stderr.on("data", (text) => {
      this.lastWords = `${this.lastWords}${text}`.slice(-1000);
    });
    // A process that has gone shows as the end of its replies.
    child.stdin.on("error", () => {});
  }

  static async start(python: string): Promise<Server> {
    const server = new Server(spawn(python, ["-B", script]));
    try {
      await once(server.child, "spawn");
    } catch (error) {
      throw new UsageError(`Cannot start the Python at ${python}: ${systemReason(error)}`);
    }
    return server;
  }

  async ask(request: object, feed: Tensors): Promise<Reply & { values: Tensors }> {
    const tensors = [...feed].map(([name, { dtype, shape, byteLength, data }]) => ({
      ...{ name, dtype, shape, bytes: byteLength },
      strings: dtype === "string" ? [...data] : undefined,
    }));
    this.child.stdin.write(`${JSON.stringify({ ...request, tensors })}\n`);
    for (const tensor of feed.values()) if (tensor.dtype !== "string") this.child.stdin.write(tensor.bytes());

    const reply: Reply = JSON.parse(String(await this.take((chunk) => chunk.indexOf("\n") + 1 || undefined)));
    if (reply.error) throw new EvaluationError(reply.error);
    const values = new Map<string, Tensor>();
    for (const { name, dtype, shape, bytes, strings } of reply.tensors) {
      const data = await this.take((chunk, before) => (before + chunk.length >= bytes ? bytes - before : undefined));
      values.set(name, dtype === "string" ? Tensor.of(dtype, shape, strings) : Tensor.fromBytes(dtype, shape, data));
    }
    return { ...reply, values };
  }

  /** Reads on until `end` finds the end of the piece in a chunk, which has `before` bytes ahead of it. */
  private async take(end: (chunk: Buffer, before: number) => number | undefined): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let before = 0, chunk = this.rest; ; ) {
      const at = end(chunk, before);
      if (at !== undefined) {
        this.rest = chunk.subarray(at);
        return Buffer.concat([...parts, chunk.subarray(0, at)]);
      }
      parts.push(chunk);
      before += chunk.length;
      const next = await this.chunks.next();
      if (next.done) {
        await this.closed;
        const cause = this.lastWords.trim().split("\n").at(-1);
        throw new EvaluationError(`Python stopped (${this.child.signalCode ?? this.child.exitCode}): ${cause}`);
      }
      chunk = next.value;
    }
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    await this.chunks.return?.();
    await this.closed;
  }
}
