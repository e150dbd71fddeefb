import type { Command } from "commander";
import { convertAndReport } from "./convert.js";
import { addMootFlags, type FlagTable } from "./old-flags.js";
import { addExamples } from "./options.js";

const moot: FlagTable = {
  "--device <name>": "the SavedModel runs on any device",
  "--strict <bool>": "the result always has the source's semantics",
  "--logging_level <level>": "there is no log beyond this summary",
  "--auto_cast <bool>": "types that TensorFlow lacks for an op are always cast, where that keeps the values",
};

export function registerOnnxTf(program: Command): void {
  const parent = program.command("onnx-tf").description("in place of onnx-tf");
  const command = parent
    .command("convert")
    .description("convert an ONNX model to a SavedModel")
    .requiredOption("-i, --infile <file>", "the ONNX model")
    .requiredOption("-o, --outdir <folder>", "the SavedModel to write")
    .option("-e, --extdatadir <folder>", "where the model's external data lies (default: beside it)")
    .option("--json", "print the result as JSON");
  const notes = addMootFlags(command, moot);
  command.action((flags: { infile: string; outdir: string; extdatadir?: string; json?: boolean }) =>
    convertAndReport(
      flags.infile,
      { to: "savedmodel", output: flags.outdir },
      { json: flags.json, notes: notes(), dataFolder: flags.extdatadir },
    ),
  );
  for (const each of [parent, command]) addExamples(each, "onnx-tf convert -i model.onnx -o saved_model");
}
