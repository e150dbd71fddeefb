import type { ReadOptions } from "../formats/format.js";

export interface TaskOptions extends ReadOptions {
  /** Called as each step begins, with a few words that describe it. */
  onProgress?: (step: string) => void;
  /** Stops the task before its next step. */
  signal?: AbortSignal;
}

export function beginStep({ onProgress, signal }: TaskOptions, step: string): void {
  signal?.throwIfAborted();
  onProgress?.(step);
}
