/**
 * V8 doubles its space for young objects as they come, up to 48 MB, which is a third of what an ordinary conversion takes.
 * A small space costs time only on a large graph, so it stays small until the work has turned out to be long.
 */
import { setFlagsFromString } from "node:v8";

const LONG_MS = 1000;

export const keepHeapSmall = (): void => setFlagsFromString("--semi-space-growth-factor=1");

export function growHeapIfLong(): void {
  if (performance.now() > LONG_MS) setFlagsFromString("--semi-space-growth-factor=2");
}
