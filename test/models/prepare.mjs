// Fills .cache/models with the published models. PyTorch, which exports three of them, comes from conda-forge.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const environment = ".cache/env";
const packages = ["python=3.13", "pytorch-cpu=2.10", "timm=1.0.27", "transformers=5.9", "onnx", "onnxscript"];
const run = (command, ...args) => execFileSync(command, args, { stdio: "inherit" });

if (!existsSync(`${environment}/bin/python`))
  run("micromamba", "create", "-y", "-p", `./${environment}`, "-c", "conda-forge", ...packages);
run(`${environment}/bin/python`, "test/models/fetch.py", ".cache/models");
