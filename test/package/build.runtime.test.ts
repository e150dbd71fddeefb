import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../harness/files.js";

const build = (cwd: string, ...args: string[]) =>
  spawnSync(process.execPath, ["scripts/build.mjs", ...args], { cwd, encoding: "utf8" });

test("the package has the terms of all that it bundles, and one copy of each runtime", () => {
  const dist = join(scratch(), "dist");
  expect(build(".", dist, "--page").status).toBe(0);
  const notices = readFileSync(join(dist, "THIRD-PARTY-NOTICES.txt"), "utf8").split(/^={100}\n/m);
  const terms = {
    "@bufbuild/protobuf": /Buf Technologies.*END OF TERMS.*Redistribution and use/s,
    "onnx-buf": /Copyright.*Permission is hereby granted/s,
    "@dagrejs/dagre": /Permission is hereby granted/,
    "onnxruntime-web": /Microsoft Corporation.*Permission is hereby granted/s,
    "@litertjs/core": /Google LLC.*END OF TERMS/s,
    XNNPACK: /Redistribution and use/,
  };
  for (const [name, text] of Object.entries(terms)) {
    expect(
      notices.find((notice) => notice.startsWith(`${name} `)),
      name,
    ).toMatch(text);
  }
  const binaries = readdirSync(dist, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".wasm"));
  expect(binaries.sort()).toEqual(["web/runtimes/litert.wasm", "web/runtimes/onnx.wasm"]);
});

test("the build fails when the page's worker bundles a package that has no licence text", () => {
  const root = scratch();
  for (const part of ["src", "web", "scripts", "examples", "package.json", "tsconfig.json"]) {
    cpSync(part, join(root, part), { recursive: true });
  }
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const stowaway = join(root, "web/node_modules/stowaway");
  mkdirSync(stowaway, { recursive: true });
  writeFileSync(join(stowaway, "package.json"), '{ "name": "stowaway", "version": "1.0.0" }');
  writeFileSync(join(stowaway, "index.js"), "globalThis.aboard = true;");
  writeFileSync(join(root, "web/work/worker.ts"), 'import "stowaway";');
  const { status, stderr } = build(root, "--page");
  expect(status).toBe(1);
  expect(stderr).toMatch(/stowaway 1.0.0 .* has no licence text/);
});
