import type { Entry } from "../../formats/tflite/read/signature.js";

export interface LiteRtJob {
  readonly file: Uint8Array;
  readonly entry: Entry;
}

/** How LiteRT says that it has no kernel for an operator. Its WebAssembly build has fewer than the others. */
export const MISSING_OP = /didn't find op|unresolved custom op|out of range/i;
