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
import { convert, type ConvertResult, InvalidModelError, verify } from "tensorferry";
import * as bytes from "tensorferry/bytes";

const summary: ConvertResult = await convert("lstm.onnx", { output: "library.tflite" });
if (summary.to !== "tflite") throw new Error("wrong target");
const error = await bytes.convert(new Uint8Array(), { to: "onnx" }).catch((thrown: unknown) => thrown);
if (!(error instanceof InvalidModelError)) throw new Error("the two entry points do not share their errors");

const inMemory = await bytes.convert(new Uint8Array([${[...readFileSync("examples/lstm.onnx")]}]), { to: "tflite", verify: true });
const verifications = [await verify("lstm.onnx", "library.tflite"), inMemory.verification];
console.log(JSON.stringify(verifications));

// @ts-expect-error: the types have to be real ones, and not any.
export const wrong = () => convert("lstm.onnx", { output: "x", to: "pdf" });
`;

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, stdio: "inherit" });

const json = (cwd, command, ...args) => JSON.parse(execFileSync(command, args, { cwd, encoding: "utf8" }));

function assertRanInRuntimes({ ok, engines }) {
  assert.ok(ok);
  assert.match(engines.source, /ONNX Runtime in WebAssembly/);
  assert.match(engines.converted, /LiteRT in WebAssembly/);
}

function check(name, specifier) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "use.ts"), program);
  copyFileSync("examples/lstm.onnx", join(folder, "lstm.onnx"));
  run(folder, "npm", "install", "--no-audit", "--no-fund", specifier);

  const convert = ["convert", "lstm.onnx", "-o", "command.tflite", "--verify", "--json"];
  assertRanInRuntimes(json(folder, "npx", "--no", "tensorferry", ...convert).verification);
  run(folder, resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2022", "use.ts");
  json(folder, process.execPath, "use.js").forEach(assertRanInRuntimes);
  assert.deepEqual(readFileSync(join(folder, "library.tflite")), readFileSync(join(folder, "command.tflite")));
  assert.ok(statSync(join(folder, "node_modules/tensorferry/dist/engines/python/serve.py")).isFile());

  const modules = join(folder, "node_modules");
  const paths = readdirSync(modules, { recursive: true });
  assert.equal(paths.filter((path) => path.endsWith(".wasm")).length, 2);
  const size = paths.reduce((sum, path) => sum + statSync(join(modules, path)).size, 0);
  assert.ok(size <= sizeLimit, `the install takes ${size} bytes`);
  console.log(
    `From the ${name}: the command, both typed imports and both runtimes work, in ${(size / 1e6).toFixed(1)} MB`,
  );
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
