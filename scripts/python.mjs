// Sets up the tests' pinned Python environment if it is missing or stale, then runs it with any arguments.
// With `--old` first, it is the environment of the older runtimes, which need another NumPy. With `--newest`, it is
// that of the newest `onnx`, whose operator tests cover the opsets that the pinned ONNX Runtime lacks.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const OTHERS = new Map([
  ["--old", [".cache/old-runtimes", "test/python/old-requirements.txt"]],
  ["--newest", [".cache/newest-onnx", "test/python/newest-requirements.txt"]],
]);
const other = OTHERS.get(process.argv[2]);
const args = process.argv.slice(other ? 3 : 2);
const [folder, requirements] = other ?? [".venv", "test/python/requirements.txt"];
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
