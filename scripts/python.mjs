// Sets up the tests' pinned Python environment if it is missing or stale, then runs it with any arguments.
// With `--old` first, it is the environment of the older runtimes, which need another NumPy.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const isOld = process.argv[2] === "--old";
const args = process.argv.slice(isOld ? 3 : 2);
const folder = isOld ? ".cache/old-runtimes" : ".venv";
const requirements = isOld ? "test/python/old-requirements.txt" : "test/python/requirements.txt";
const python = `${folder}/bin/python`;
const stamp = `${folder}/installed.txt`;
const wanted = readFileSync(requirements, "utf8");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  console.error(`Installing ${requirements} into ${folder}; this takes a few minutes, once.`);
  execFileSync(process.env.PYTHON ?? "python3", ["-m", "venv", folder], { stdio: "inherit" });
  execFileSync(python, ["-m", "pip", "install", "--quiet", "-r", requirements], { stdio: "inherit" });
  writeFileSync(stamp, wanted);
}
if (args.length > 0) process.exit(spawnSync(python, args, { stdio: "inherit" }).status ?? 1);
