// Writes docs/ops.md from the built library's tables. With --check, it fails if the page is stale.
import { readFileSync, writeFileSync } from "node:fs";
import { ops } from "../dist/index.js";

const path = "docs/ops.md";
const { readers, formats, core } = await ops();
const row = (cells) => `| ${cells.join(" | ")} |`;
const mark = (way) => (way === "native" ? "●" : "○");

const page = `# Supported ops

\`tensorferry ops\` prints these tables, and \`node scripts/ops-page.mjs\` writes this page from them after a build.
\`tensorferry inspect MODEL\` tells whether one model converts.

${readers.map(({ name, ops }) => `## Read from ${name} (${ops.length})\n\n${ops.map((op) => `\`${op}\``).join(", ")}\n`).join("\n")}
## Written to each target

Readers translate into these ${core.length} core ops.

- ● The target has the op. Dtypes, ranks and attributes that it lacks are rewritten.
- ○ The op is rewritten into others. A use that has no such form is refused.

${row(["Core op", ...formats.map(({ label }) => label)])}
${row(Array(1 + formats.length).fill("---"))}
${core.map(({ name, targets }) => row([`\`${name}\``, ...formats.map((format) => mark(targets[format.name]))])).join("\n")}
`;

if (!process.argv.includes("--check")) writeFileSync(path, page);
else if (readFileSync(path, "utf8") !== page) {
  console.error(`${path} is stale: run npm run build && node scripts/ops-page.mjs`);
  process.exit(1);
}
