import { type Command, Option } from "commander";
import type { FirmwareNeeds } from "../formats/format.js";
import { formatNamed, writableFormats } from "../formats/registry.js";
import { weightTypes } from "../formats/write-options.js";
import type { ConvertOptions, ConvertResult, FileAdaptations } from "../node/convert-file.js";
import type { Phase } from "../tasks/convert.js";
import {
  addDeviceOption,
  addExamples,
  addInterfaceOptions,
  addQuantizeOptions,
  addReadOptions,
  addStreamOption,
  addVerifyOptions,
  libraryOptions,
  type ReadFlags,
  wholeNumber,
} from "./options.js";
import { describePorts } from "./ports.js";
import { describeQuantization } from "./quantization.js";
import { describeStreaming } from "./streaming.js";
import { formatBytes, formatCount, noteLines, paint, report, safe, showProgress, wrap } from "./terminal.js";
import { tuneForShortWork } from "./v8.js";
import { describeVerification } from "./verify.js";

export function registerConvert(program: Command): void {
  const labels = writableFormats.map(({ label }) => label);
  const names = writableFormats.map(({ name }) => name);
  const command = program
    .command("convert")
    .description(`convert a model to ${labels.slice(0, -1).join(", ")} or ${labels.at(-1)}`)
    .argument("<model>", "a model file or SavedModel folder; its format comes from its content")
    .requiredOption("-o, --output <path>", "the file or folder to write")
    .addOption(new Option("--to <format>", "the target (default: from the output's name)").choices(names))
    .option("--opset <number>", "the ONNX opset (default: 18, or 20 for a model that works on text)", wholeNumber)
    .option("--unroll", "write out the steps of every loop whose length is known")
    .option("--allow-empty", "keep the model right where a dynamic size is 0, at a cost in speed")
    .option("--allow-extremes", "keep the model right for huge values, infinities and NaN, at a cost in speed")
    .addOption(new Option("--weights <type>", "store large float weights in this type").choices(weightTypes))
    .option("--contrib-ops", "allow the ops of onnxruntime-extensions, which hash strings and replace by patterns");
  addQuantizeOptions(command, "compute in integers, within a measured error; int8 needs --calibrate").option(
    "--calibrate <data>",
    "sample inputs: an .npz or .npy whose first axis counts them, or a folder with a file for each; repeatable",
    (path: string, earlier: readonly string[] = []) => [...earlier, path],
  );
  addStreamOption(command, "take so many steps of a dynamic dimension on each call, and keep the rest in states");
  addDeviceOption(command, "write a file that runs whole on this device, or say what is in the way");
  addReadOptions(addInterfaceOptions(command)).option(
    "--verify",
    "compare the result with the source, and write it only if they agree",
  );
  addVerifyOptions(command).action((model: string, flags: ReadFlags & ConvertOptions) =>
    convertAndReport(model, libraryOptions(flags), { json: flags.json }),
  );
  addExamples(
    command,
    "convert lstm.onnx -o lstm.tflite",
    "convert saved_model -o model.onnx --verify --python python3",
    "convert lstm.onnx -o lstm.circle --dim batch=1 --dim time=200",
    "convert denoiser.onnx -o live.tflite --dim batch=1 --stream time=4",
    "convert cnn.onnx -o cnn.tflite --quantize int8 --calibrate samples.npz",
    "convert vit.onnx -o vit.tflite --device gpu --dim batch=1 --channels-last image",
  );
}

/** Converts, with progress and a summary. The command lines of other converters end here too. */
export async function convertAndReport(
  model: string,
  options: ConvertOptions,
  { json, notes = [], ...adaptations }: { json?: boolean; notes?: string[] } & FileAdaptations,
): Promise<void> {
  const retuneIfLong = tuneForShortWork();
  const { convertFile } = await import("../node/convert-file.js");
  const interrupt = new AbortController();
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  const abort = () => interrupt.abort();
  const onPhase = (phase: Phase) => {
    // Until the writing starts there is nothing to clean up, and a handler would only keep Ctrl-C waiting.
    if (phase === "write") for (const signal of signals) process.once(signal, abort);
  };
  const onProgress = (step: string) => {
    retuneIfLong();
    showProgress(step);
  };
  const settings = { ...options, onPhase, onProgress, signal: interrupt.signal };
  const result = await convertFile(model, settings, adaptations);
  for (const signal of signals) process.off(signal, abort);
  report({ ...result, notes: [...notes, ...result.notes] }, json, (summary) => describeConversion(model, summary));
}

function describeFirmware({ modelBytes, arenaBytes, register }: FirmwareNeeds): string[] {
  return [
    `It takes ${formatBytes(modelBytes)} of flash, and an arena of about ${formatBytes(arenaBytes)}.`,
    `Register ${formatCount(register.length, "op")}:`,
    ...wrap(register),
  ];
}

function describeConversion(model: string, result: ConvertResult): string[] {
  const { output, files, verification } = result;
  const from = formatNamed(result.from);
  const to = formatNamed(result.to);
  const sideFiles = to.folder ? [] : files.slice(1).map((file) => safe(`Keep ${file.path} beside it.`));
  const figures = [
    `${formatBytes(result.sourceBytes)} → ${formatBytes(result.bytes)}`,
    formatCount(result.nodes, "node"),
    `${result.seconds.toFixed(2)} s`,
  ];
  return [
    `${paint("green", "Converted")} ${safe(`${model} (${from.label}) to ${output || "nothing on disk"} (${to.label})`)}`,
    ...describePorts(result),
    `  ${figures.join(", ")}`,
    ...(result.stream ? describeStreaming(result.stream, result.state) : []),
    ...(result.quantization ? describeQuantization(result.quantization) : []),
    ...(result.firmware ? describeFirmware(result.firmware) : []),
    ...sideFiles,
    ...noteLines(result.notes),
    ...(verification ? ["", ...describeVerification(verification)] : []),
  ];
}
