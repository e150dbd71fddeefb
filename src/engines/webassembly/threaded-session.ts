/**
 * Runs a model in a thread of its own. The runtime's memory goes with the thread, so a runtime that traps, aborts or
 * never returns harms neither the process nor another model. The next call after that gets a new thread.
 */
import { EvaluationError } from "../../graph/errors.js";
import type { Session } from "../engine.js";
import { readAsset, startThread, type Thread } from "./host.js";
import { pack, type Reply, type Request, type Results, unpack } from "./messages.js";

export interface RuntimeFiles {
  readonly script: URL;
  readonly wasm: URL;
}

/** The runtime itself gave out, as against a model that it turned down. */
export class RuntimeCrash extends EvaluationError {}

/** A thread that takes one request at a time. */
class Line<Job> {
  ended = false;
  private readonly thread: Thread;
  private receive?: (reply: Reply<never>) => void;

  constructor(script: URL) {
    this.thread = startThread(script);
    this.thread.listen((reply: Reply<never>) => this.receive?.(reply));
    this.thread.onFailure((error) => {
      this.ended = true;
      this.receive?.({ error, crashed: true });
    });
  }

  async ask<Call extends keyof Results>(
    request: Request<Job> & { call: Call },
    signal?: AbortSignal,
  ): Promise<Results[Call]> {
    signal?.throwIfAborted();
    const interrupt = () => this.receive?.({ error: "interrupted", crashed: true });
    signal?.addEventListener("abort", interrupt);
    const reply = await new Promise<Reply<Results[Call]>>((resolve) => {
      this.receive = resolve;
      this.thread.send(request);
    });
    signal?.removeEventListener("abort", interrupt);
    if ("result" in reply) return reply.result;
    if (!reply.crashed) throw new EvaluationError(reply.error);
    await this.end();
    signal?.throwIfAborted();
    throw new RuntimeCrash(`The runtime crashed: ${reply.error}`);
  }

  async end(): Promise<void> {
    this.ended = true;
    await this.thread.terminate();
  }
}

export async function threadedSession<Job>(files: RuntimeFiles, job: Job): Promise<Session> {
  const start = async () => {
    const wasm = await readAsset(files.wasm);
    const line = new Line<Job>(files.script);
    try {
      return { line, ...(await line.ask({ call: "load", job, wasm })) };
    } catch (error) {
      await line.end();
      throw error;
    }
  };
  let current = await start();
  const workingLine = async () => {
    if (current.line.ended) current = await start();
    return current.line;
  };
  return {
    engine: current.engine,
    inputs: current.inputs,
    run: async (feed, signal) => unpack(await (await workingLine()).ask({ call: "run", feed: pack(feed) }, signal)),
    time: async (feed, calls) => (await workingLine()).ask({ call: "time", feed: pack(feed), calls }),
    close: () => current.line.end(),
  };
}
