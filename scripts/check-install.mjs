// Installs the package as a user would, from a tarball and from a git URL, in folders outside the checkout.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const sizeLimit = 40e6;
const program = `
import { convert, type ConvertResult, InvalidModelError } from "tensorferry";
import * as bytes from "tensorferry/bytes";

const summary: ConvertResult = await convert("lstm.onnx", { output: "library.tflite" });
if (summary.to !== "tflite") throw new Error("wrong target");
const error = await bytes.convert(new Uint8Array(), { to: "onnx" }).catch((thrown: unknown) => thrown);
if (!(error instanceof InvalidModelError)) throw new Error("the two entry points do not share their errors");

// @ts-expect-error: the types have to be real ones, and not any.
export const wrong = () => convert("lstm.onnx", { output: "x", to: "pdf" });
`;

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, stdio: "inherit" });

function check(name, specifier) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "use.ts"), program);
  copyFileSync("examples/lstm.onnx", join(folder, "lstm.onnx"));
  run(folder, "npm", "install", "--no-audit", "--no-fund", specifier);

  run(folder, "npx", "--no", "tensorferry", "convert", "lstm.onnx", "-o", "command.tflite", "--verify");
  run(folder, resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2022", "use.ts");
  run(folder, process.execPath, "use.js");
  assert.deepEqual(readFileSync(join(folder, "library.tflite")), readFileSync(join(folder, "command.tflite")));
  assert.ok(statSync(join(folder, "node_modules/tensorferry/dist/engines/python/serve.py")).isFile());

  const modules = join(folder, "node_modules");
  const size = readdirSync(modules, { recursive: true }).reduce(
    (sum, path) => sum + statSync(join(modules, path)).size,
    0,
  );
  assert.ok(size <= sizeLimit, `the install takes ${size} bytes`);
  console.log(`From the ${name}: the command and the typed import work, in ${(size / 1e6).toFixed(1)} MB`);
}

const scratch = mkdtempSync(join(tmpdir(), "tensorferry-install-"));
try {
  run(".", "npm", "pack", "--pack-destination", scratch);
  check("tarball", join(scratch, readdirSync(scratch)[0]));
  check(
    "repository",
    `git+${pathToFileURL(resolve("."))}#${String(execFileSync("git", ["rev-parse", "HEAD"])).trim()}`,
  );
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
