import type { Command } from "commander";
import { type RunOptions, type RunResult, run } from "../index.js";
import { addEngineOptions, addExamples, addReadOptions, libraryOptions, type ReadFlags } from "./options.js";
import { formatType } from "./ports.js";
import { noteLines, report, safe, showProgress, table } from "./terminal.js";

const shownValues = 8;

export function registerRun(program: Command): void {
  const command = program
    .command("run")
    .description("run a model once")
    .argument("<model>", "a model file or SavedModel folder")
    .argument("[inputs...]", "a .npz, .npy or JSON file, or NAME=FILE for each input")
    .option("--data <file>", "the same as a file among the inputs")
    .option("-o, --output <file>", "save the outputs as .npz");
  addReadOptions(addEngineOptions(command)).action(
    async (model: string, files: string[], { data, ...flags }: ReadFlags & RunOptions & { data?: string }) => {
      const inputs = data ? [...files, data] : files;
      const result = await run(model, inputs, { ...libraryOptions(flags), onProgress: showProgress });
      const { toJson } = await import("../tasks/data/json.js");
      const outputs = () => Object.fromEntries(Object.entries(result.outputs).map(([name, x]) => [name, toJson(x)]));
      report(flags.json ? { ...result, outputs: outputs() } : {}, flags.json, () => describeRun(result));
    },
  );
  addExamples(
    command,
    "run model.onnx inputs.npz -o outputs.npz",
    "run model.tflite ids=ids.npy mask=mask.json --json",
  );
}

function describeRun({ engine, outputs, notes }: RunResult): string[] {
  const show = (value: unknown) =>
    typeof value === "number" && !Number.isInteger(value) ? value.toPrecision(5) : String(value);
  const rows = Object.entries(outputs).map(([name, tensor]) => {
    const values = Array.from({ length: Math.min(shownValues, tensor.data.length) }, (_, i) => show(tensor.data[i]));
    return [name, formatType(tensor), [...values, ...(tensor.data.length > shownValues ? ["…"] : [])].join(" ")];
  });
  return [safe(`Ran in ${engine}`), ...table(rows), ...noteLines(notes)];
}
