import type { Reply, Request, Result, Task } from "./worker.js";

/** Runs a task in a worker of its own, so that its memory goes with it. */
export function runJob<T extends Task>(
  task: T,
  request: Request<T>,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<Result<T>> {
  signal.throwIfAborted();
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  return new Promise<Result<T>>((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    worker.onerror = ({ message }) => reject(new Error(message ?? "The converter could not be loaded"));
    worker.onmessage = ({ data }: MessageEvent<Reply<Result<T>>>) => {
      if ("step" in data) onStep(data.step);
      else if ("error" in data) reject(new Error(data.error));
      else resolve(data.result);
    };
    worker.postMessage({ task, request });
  }).finally(() => worker.terminate());
}
