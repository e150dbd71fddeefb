// Bundles the library and the command. Each format is a chunk of its own, loaded when a conversion needs it.
// Dependencies are bundled too, since Node takes longer to find their many files than a small conversion takes.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "dist";

rmSync(outdir, { recursive: true, force: true });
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
  metafile: true,
});
cpSync("src/engines/python", `${outdir}/engines/python`, {
  recursive: true,
  filter: (path) => !path.includes("__pycache__"),
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...texts.map((file) => readFileSync(`${folder}/${file}`, "utf8"))].join(
    "\n\n",
  );
});
writeFileSync(`${outdir}/THIRD-PARTY-NOTICES.txt`, `These packages are bundled here.\n\n${notices.join("\n\n")}\n`);
