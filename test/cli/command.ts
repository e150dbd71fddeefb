import { execFileSync, type SpawnSyncOptions, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const example = resolve("examples/lstm.onnx");
export const pythonPath = resolve(".venv/bin/python");

let built: string | undefined;

/** The folder of a fresh build, made once. */
export function dist(): string {
  if (!built) execFileSync(process.execPath, ["scripts/build.mjs", ".cache/dist"]);
  built = resolve(".cache/dist");
  return built;
}

export const main = (): string => join(dist(), "cli/main.js");

export function tensorferry(args: readonly string[], options: SpawnSyncOptions = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [main(), ...args], { ...options, encoding: "utf8" });
  return { status, stdout, stderr };
}

/** An empty folder that goes away with the test. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "tensorferry-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
