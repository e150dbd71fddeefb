// node scripts/build.mjs [OUTDIR] [--page]
// Bundles the library, the command and the runtimes, and with --page the browser page too.
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { buildLibrary } from "./library.mjs";
import { noticesFor } from "./notices/notices.mjs";
import { buildRuntimes, RUNTIMES } from "./runtimes.mjs";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { page: { type: "boolean" } } });
const outdir = positionals[0] ?? "dist";

/** Gives the paths of the files that went into it. */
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
  ...(await buildLibrary(outdir)),
  ...(values.page ? await buildPage() : []),
  ...(await buildRuntimes(`${outdir}/web/runtimes`)),
];
cpSync("src/engines/python", `${outdir}/engines/python`, {
  recursive: true,
  filter: (path) => !path.includes("__pycache__"),
});

const bundlers = ["esbuild", "rolldown", ...(values.page ? ["vite"] : [])].map((name) => `node_modules/${name}`);
const notices = noticesFor(bundled, bundlers);
for (const folder of [outdir, `${outdir}/web`]) writeFileSync(`${folder}/THIRD-PARTY-NOTICES.txt`, notices);
