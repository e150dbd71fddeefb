// node scripts/build.mjs [OUTDIR] [--page]
// Bundles the library, the command and the runtimes, and with --page the browser page too.
// Each format is a chunk of its own, loaded when a conversion needs it.
// Dependencies are bundled too, since Node takes longer to find their many files than a small conversion takes.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { noticesFor } from "./notices/notices.mjs";
import { buildRuntimes, RUNTIMES } from "./runtimes.mjs";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { page: { type: "boolean" } } });
const outdir = positionals[0] ?? "dist";

/** The one copy of the runtimes lies inside the page's folder, so that the folder can be hosted by itself. */
const runtimesInPackage = {
  name: "runtimes-in-package",
  setup(builder) {
    builder.onLoad({ filter: /engines[/\\]webassembly[/\\]files\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll(`../../../${RUNTIMES}/`, "../web/runtimes/"),
      loader: "ts",
    }));
  },
};

// Each step gives the paths of the files that it bundled.

async function buildLibrary() {
  const { metafile } = await build({
    entryPoints: ["src/index.ts", "src/bytes.ts", "src/cli/main.ts"],
    outdir,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    // Neutral, so that the chunks which bytes.js shares with the rest take nothing from Node.
    platform: "neutral",
    mainFields: ["module", "main"],
    target: "node20",
    external: ["node:*", "commander"],
    plugins: [runtimesInPackage],
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}

async function buildPage() {
  const vite = await import("vite");
  const modules = [];
  const recordModules = () => ({
    name: "record-modules",
    generateBundle(_, bundle) {
      modules.push(...Object.values(bundle).flatMap((file) => file.moduleIds ?? []));
    },
  });
  await buildRuntimes(RUNTIMES);
  await vite.build({
    root: "web",
    logLevel: "error",
    plugins: [recordModules()],
    worker: { plugins: () => [recordModules()] },
    build: { outDir: resolve(outdir, "web") },
  });
  return modules;
}

rmSync(outdir, { recursive: true, force: true });
const bundled = [
  ...(await buildLibrary()),
  ...(values.page ? await buildPage() : []),
  ...(await buildRuntimes(`${outdir}/web/runtimes`)),
];
cpSync("src/engines/python", `${outdir}/engines/python`, {
  recursive: true,
  filter: (path) => !path.includes("__pycache__"),
});

const notices = noticesFor(
  bundled,
  values.page ? ["node_modules/esbuild", "node_modules/vite"] : ["node_modules/esbuild"],
);
for (const folder of [outdir, `${outdir}/web`]) writeFileSync(`${folder}/THIRD-PARTY-NOTICES.txt`, notices);
