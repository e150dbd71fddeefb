import type { Command } from "commander";
import { didYouMean } from "../formats/suggest.js";
import { UsageError } from "../graph/errors.js";
import { readUserFile } from "../node/data-files.js";
import { convertAndReport } from "./convert.js";
import { readIniSection } from "./ini.js";
import { addMootFlags, type FlagTable } from "./old-flags.js";
import { addExamples, names } from "./options.js";

const noTensorFlow = "the conversion does not pass through TensorFlow";
const moot: FlagTable = {
  "--keep_io_order": "inputs and outputs always keep their order and names",
  "--save_intermediate": "there are no intermediate files",
  "--experimental_disable_batchmatmul_unfold": "batched matrix products are never unfolded",
  "--model_format <format>": noTensorFlow,
  "--converter_version <version>": noTensorFlow,
  "--disable_ext": noTensorFlow,
  "--force_ext": noTensorFlow,
  "-V, --verbose": "there is no log beyond this summary",
};

interface Flags {
  input_path?: string;
  output_path?: string;
  input_arrays?: string;
  output_arrays?: string;
  unroll_rnn?: boolean;
  unroll_lstm?: boolean;
  dynamic_batch_to_single_batch?: boolean;
  config?: string;
  section?: string;
  json?: boolean;
}

export function registerOneImportOnnx(program: Command): void {
  const command = program
    .command("one-import-onnx")
    .description("in place of ONE's one-import-onnx")
    .version(program.version() ?? "", "-v, --version")
    .option("-i, --input_path <file>", "the ONNX model")
    .option("-o, --output_path <file>", "the Circle file to write")
    .option("-I, --input_arrays <names>", "the values that become the inputs")
    .option("-O, --output_arrays <names>", "the values that become the outputs")
    .option("--unroll_rnn", "write out the steps of every loop whose length is known")
    .option("--unroll_lstm", "the same")
    .option("--dynamic_batch_to_single_batch", "fix each input's first dimension at 1, if it is dynamic")
    .option("-C, --config <file>", "an INI file with these flags' long names as keys; the command line wins")
    .option("-S, --section <name>", "the file's section (default: one-import-onnx)")
    .option("--json", "print the result as JSON");
  const notes = addMootFlags(command, moot);
  command.action(async () => {
    applyConfiguration(command);
    const flags = command.opts<Flags>();
    if (!flags.input_path || !flags.output_path)
      throw new UsageError("Both --input_path and --output_path are required");
    const list = (text?: string) => (text ? names(text) : undefined);
    const { singleBatch } = await import("../tasks/adapt.js");
    await convertAndReport(
      flags.input_path,
      {
        to: "circle",
        output: flags.output_path,
        inputs: list(flags.input_arrays),
        outputs: list(flags.output_arrays),
        unroll: flags.unroll_rnn || flags.unroll_lstm,
      },
      { json: flags.json, notes: notes(), read: flags.dynamic_batch_to_single_batch ? singleBatch : undefined },
    );
  });
  addExamples(command, "one-import-onnx -i lstm.onnx -o lstm.circle --unroll_lstm", "one-import-onnx -C model.cfg");
}

/** Gives each flag that is not on the command line its value from the configuration file. */
function applyConfiguration(command: Command): void {
  const { config, section = command.name() } = command.opts<Flags>();
  if (config === undefined) return;
  const keys = command.options.map((option) => option.name());
  for (const [key, value] of readIniSection(new TextDecoder().decode(readUserFile(config)), section, keys, config)) {
    const option = command.options.find((candidate) => candidate.name() === key);
    if (!option) {
      throw new UsageError(`${config}: [${section}] has the unknown key "${key}"${didYouMean(key, keys)}`);
    }
    if (option.isBoolean() && !/^(true|yes|on|1|false|no|off|0|)$/i.test(value)) {
      throw new UsageError(`${config}: ${key} is "${value}", and must be True or False`);
    }
    if (command.getOptionValue(key)) continue;
    command.setOptionValue(key, option.isBoolean() ? /^(true|yes|on|1)$/i.test(value) : value);
  }
}
