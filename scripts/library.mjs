// Bundles the library and the command. Loading them is a third of a small conversion, and Node pays for each file and each byte.
// So dependencies are bundled too, each format is loaded only when it is needed, and what is always loaded together is one file.
import { relative } from "node:path";
import { build } from "rolldown";
import { esmExternalRequirePlugin } from "rolldown/plugins";
import { RUNTIMES } from "./runtimes.mjs";

const CHUNKS = {
  compiler: [
    /^src\/(graph|ops|interpreter|formats\/reading)\//,
    /^src\/passes\/(?!streaming|quantization)/,
    /^src\/formats\/(?!zip)[^/]+$/,
    /^src\/tasks\/(convert|errors|public)\.ts$/,
  ],
  "tflite-schema": [/^src\/formats\/tflite\/(schema|flatbuffer)\//],
  "tflite-writer": [/^src\/formats\/tflite\/(operators\/|write\/(?!index|archive))/],
};

const inProject = (path) => relative(".", path).replaceAll("\\", "/");

const groups = Object.entries(CHUNKS).map(([name, patterns]) => ({
  name,
  test: (path) => patterns.some((pattern) => pattern.test(inProject(path))),
}));

/** The one copy of the runtimes lies inside the page's folder, so that the folder can be hosted by itself. */
const runtimesInPackage = {
  name: "runtimes-in-package",
  transform: {
    filter: { id: /engines[/\\]webassembly[/\\]files\.ts$/ },
    handler: (code) => code.replaceAll(`../../../${RUNTIMES}/`, "../web/runtimes/"),
  },
};

/** Gives the paths of the files that went into them. */
export async function buildLibrary(outdir) {
  const { output } = await build({
    input: { index: "src/index.ts", bytes: "src/bytes.ts", "cli/main": "src/cli/main.ts" },
    // Neutral, so that the chunks which bytes.js shares with the rest take nothing from Node.
    platform: "neutral",
    resolve: { mainFields: ["module", "main"] },
    transform: { target: "node20" },
    plugins: [runtimesInPackage, esmExternalRequirePlugin({ external: [/^node:/] })],
    output: {
      dir: outdir,
      chunkFileNames: "chunks/[name]-[hash].js",
      codeSplitting: { groups },
      // Functions and classes keep their names, for stack traces and for the names of errors.
      minify: { compress: { keepNames: { function: true, class: true } }, mangle: { keepNames: true } },
    },
  });
  return output.flatMap((file) => file.moduleIds ?? []);
}
