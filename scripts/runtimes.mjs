// Makes the runtimes that ship with the package: for each, the script of its thread and its WebAssembly.
import { copyFileSync, readFileSync } from "node:fs";
import { build } from "esbuild";

/** Where src/engines/webassembly/files.ts looks for them. */
export const RUNTIMES = ".cache/runtimes";

const BINARIES = {
  "onnx.wasm": "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
  // The build without relaxed SIMD, which Node 20 lacks, and whose results depend on the processor.
  "litert.wasm": "node_modules/@litertjs/core/wasm/litert_wasm_compat_internal.wasm",
};

/** LiteRT's loader is a classic script. */
const liteRtLoader = {
  name: "litert-loader",
  setup(builder) {
    builder.onLoad({ filter: /litert_wasm_compat_internal\.js$/ }, ({ path }) => ({
      contents: `${readFileSync(path, "utf8")}\nexport default ModuleFactory;`,
    }));
  },
};

/** Gives the paths of the files that went into them. */
export async function buildRuntimes(outdir) {
  const { metafile } = await build({
    entryPoints: ["src/engines/webassembly/onnx-thread.ts", "src/engines/webassembly/litert-thread.ts"],
    outdir,
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2023",
    external: ["node:*"],
    // The loaders are handed their WebAssembly. In Node they would look for it on disk, with `require`.
    define: { "globalThis.process": "undefined" },
    plugins: [liteRtLoader],
    logOverride: { "commonjs-variable-in-esm": "silent" },
    metafile: true,
  });
  for (const [name, path] of Object.entries(BINARIES)) copyFileSync(path, `${outdir}/${name}`);
  return [...Object.keys(metafile.inputs), ...Object.values(BINARIES)];
}

/** Vitest's global set-up, for the tests that run the source. */
export async function setup() {
  await buildRuntimes(RUNTIMES);
}
