import { refuse } from "../graph/errors.js";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Undefined where the bytes are not UTF-8. */
export function textIn(bytes: Uint8Array): string | undefined {
  try {
    return utf8.decode(bytes);
  } catch {
    return undefined;
  }
}

/** A string tensor's element. */
export const textOf = (bytes: Uint8Array): string =>
  textIn(bytes) ?? refuse("strings that are not UTF-8 are not supported");
