/**
 * Where the runtimes lie. `scripts/runtimes.mjs` makes them, and the build points these paths at the copy in the package.
 * Each is spelled out, which is how a user's bundler finds the files that it has to take along.
 */
import type { RuntimeFiles } from "./threaded-session.js";

export const onnxFiles = (): RuntimeFiles => ({
  script: new URL("../../../.cache/runtimes/onnx-thread.js", import.meta.url),
  wasm: new URL("../../../.cache/runtimes/onnx.wasm", import.meta.url),
});

export const liteRtFiles = (): RuntimeFiles => ({
  script: new URL("../../../.cache/runtimes/litert-thread.js", import.meta.url),
  wasm: new URL("../../../.cache/runtimes/litert.wasm", import.meta.url),
});
