import type { ReadOptions } from "../formats/format.js";

export interface TaskOptions extends ReadOptions {
  /** Stops the task before its next step. */
  signal?: AbortSignal;
}

export function beginStep({ onProgress, signal }: TaskOptions, step: string): void {
  signal?.throwIfAborted();
  onProgress?.(step);
}
