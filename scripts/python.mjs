// Sets up the tests' pinned Python environment in .venv if it is missing or stale, then runs it with any arguments.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const requirements = "test/python/requirements.txt";
const python = ".venv/bin/python";
const stamp = ".venv/installed.txt";
const wanted = readFileSync(requirements, "utf8");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  console.error(`Installing ${requirements} into .venv; this takes a few minutes, once.`);
  execFileSync(process.env.PYTHON ?? "python3", ["-m", "venv", ".venv"], { stdio: "inherit" });
  execFileSync(python, ["-m", "pip", "install", "--quiet", "-r", requirements], { stdio: "inherit" });
  writeFileSync(stamp, wanted);
}
if (process.argv.length > 2) process.exit(spawnSync(python, process.argv.slice(2), { stdio: "inherit" }).status ?? 1);
