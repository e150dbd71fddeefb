import { execFileSync, type SpawnSyncOptions, spawnSync } from "node:child_process";
import { join, resolve } from "node:path";

export const example = resolve("examples/lstm.onnx");

let built: string | undefined;

/** The folder of a fresh build, made once. Each worker has its own, since a build empties its folder first. */
export function dist(): string {
  const folder = resolve(`.cache/builds/${process.env.VITEST_POOL_ID}`);
  if (!built) execFileSync(process.execPath, ["scripts/build.mjs", folder]);
  built = folder;
  return built;
}

export const main = (): string => join(dist(), "cli/main.js");

export function tensorferry(args: readonly string[], options: SpawnSyncOptions = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [main(), ...args], { ...options, encoding: "utf8" });
  return { status, stdout, stderr };
}
