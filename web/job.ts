import type { Failure, Reply, Request, Result, Task } from "./work/worker.js";

export class JobError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

/** Runs a task in a worker of its own, so that its memory goes with it. */
export function runJob<T extends Task>(
  task: T,
  request: Request<T>,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<Result<T>> {
  signal.throwIfAborted();
  const worker = new Worker(new URL("./work/worker.ts", import.meta.url), { type: "module" });
  return new Promise<Result<T>>((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    worker.onerror = ({ message }) => reject(new Error(message ?? "The converter could not be loaded"));
    worker.onmessage = ({ data }: MessageEvent<Reply<Result<T>>>) => {
      if ("step" in data) onStep(data.step);
      else if ("failure" in data) reject(new JobError(data.failure));
      else resolve(data.result);
    };
    worker.postMessage({ task, request });
  }).finally(() => worker.terminate());
}
