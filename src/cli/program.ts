import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { registerConvert } from "./convert.js";
import { registerInspect } from "./inspect.js";
import { registerOneImportOnnx } from "./one-import-onnx.js";
import { registerOnnxTf } from "./onnx-tf.js";
import { registerOps } from "./ops.js";
import { addExamples } from "./options.js";
import { registerProfile } from "./profile.js";
import { registerRun } from "./run.js";
import { safeLines } from "./terminal.js";
import { registerTf2onnx } from "./tf2onnx.js";
import { registerVerify } from "./verify.js";
import { registerWeb } from "./web.js";

const oldCommands = "The command lines of other converters:";

export function createProgram(): Command {
  const program = new Command("tensorferry")
    .description("Converts trained networks between ONNX, SavedModel, Keras, TFLite and Circle.")
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(safeLines(text)) });
  addExamples(program, "convert model.onnx -o model.tflite --verify", "convert --help");

  for (const register of [
    registerConvert,
    registerVerify,
    registerInspect,
    registerRun,
    registerProfile,
    registerOps,
    registerWeb,
  ]) {
    register(program);
  }
  program.helpCommand(true).commandsGroup(oldCommands);
  for (const register of [registerTf2onnx, registerOnnxTf, registerOneImportOnnx]) register(program);
  return program;
}

/** The other converters use Python's argparse, which takes any unambiguous start of a long flag for the flag. */
export function expandAbbreviations(program: Command, args: readonly string[]): string[] {
  const command = program.commands.find((c) => c.name() === args[0] && c.helpGroup() === oldCommands);
  const flags = (command?.commands[0] ?? command)?.options.flatMap((option) => option.long ?? []) ?? [];
  return args.map((arg) =>
    arg.replace(/^--[^=]+/, (start) => {
      const matches = flags.filter((flag) => flag.startsWith(start));
      return matches.length === 1 ? matches[0] : start;
    }),
  );
}
