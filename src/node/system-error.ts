import { getSystemErrorMap } from "node:util";

/** The operating system's words for a failed call, such as "no space left on device". Any other error is thrown on. */
export function systemReason(error: unknown): string {
  if (!(error instanceof Error && "errno" in error && typeof error.errno === "number")) throw error;
  return getSystemErrorMap().get(error.errno)?.[1] ?? error.message;
}
