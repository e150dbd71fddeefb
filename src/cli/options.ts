import { type Command, InvalidArgumentError, Option } from "commander";
import type { ReadOptions } from "../formats/format.js";
import { devices } from "../formats/registry.js";
import { quantizeModes } from "../formats/write-options.js";
import { type InterfaceOptions, inputTypes } from "../tasks/interface/options.js";

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text.trim())) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

export function positiveNumber(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("Expected a number above 0.");
  return Number(text);
}

/** A comma-separated list, from a flag that may be repeated. */
export function names(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())].filter((name) => name !== "");
}

export function sizes(text: string): number[] {
  const list = text.trim().replace(/^[[(](.*)[\])]$/, "$1");
  return (list.trim() === "" ? [] : list.split(/[,x]/)).map((size) =>
    /^\s*(-1|\?|None)\s*$/.test(size) ? -1 : wholeNumber(size),
  );
}

/** Splits at the last `=`, since a name may hold one. */
function assignment(text: string, example: string): [string, string] {
  const at = text.lastIndexOf("=");
  if (at < 1) throw new InvalidArgumentError(`Expected a name and a value, as in ${example}.`);
  return [text.slice(0, at), text.slice(at + 1)];
}

/** Numbers by name, from a flag that may be repeated. */
const counts =
  (example: string) =>
  (text: string, earlier: Record<string, number> = {}): Record<string, number> => {
    const pairs = names(text).map((pair) => assignment(pair, example));
    return { ...earlier, ...Object.fromEntries(pairs.map(([name, size]) => [name, wholeNumber(size)])) };
  };

function shape(text: string, earlier: Record<string, number[]> = {}): Record<string, number[]> {
  const [name, value] = assignment(text, "image=1,3,224,224");
  return { ...earlier, [name]: sizes(value) };
}

function inputType(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  return { ...earlier, ...Object.fromEntries(names(text).map((pair) => assignment(pair, "image=uint8"))) };
}

function numbers(text: string): number[] {
  const list = text.split(",").map((item) => (item.trim() === "" ? Number.NaN : Number(item)));
  if (!list.every(Number.isFinite))
    throw new InvalidArgumentError("Expected a number, or one for each channel, as in 123.7,116.3,103.5.");
  return list;
}

/** What the flags are parsed into: the library's options, with three of them in the singular. */
export type ReadFlags = Omit<ReadOptions, "dims" | "shapes"> & {
  dim?: ReadOptions["dims"];
  shape?: ReadOptions["shapes"];
  inputType?: InterfaceOptions["inputTypes"];
  json?: boolean;
};

export function libraryOptions<Flags extends ReadFlags>({ dim, shape, inputType, json: _, ...rest }: Flags) {
  return { ...rest, dims: dim, shapes: shape, inputTypes: inputType };
}

export function addReadOptions(command: Command): Command {
  return command
    .option("--dim <name=size>", "fix a dynamic dimension; repeatable", counts("batch=1"))
    .option(
      "--shape <input=sizes>",
      "fix an input's shape, with -1 for a dynamic size and no sizes for a scalar; repeatable",
      shape,
    )
    .option("--inputs <names>", "cut the graph: these values become its inputs", names)
    .option("--outputs <names>", "cut the graph: these values become its outputs", names)
    .option("--signature <key>", "the signature of a SavedModel or TFLite file")
    .option("--tag <tags>", "the meta graph of a SavedModel")
    .option("--custom-ops <ops>", "let these ops through, each as NAME or NAME:DOMAIN", names)
    .option("--force-custom-ops", "let them through even where they have a standard form")
    .option("--json", "print the result as JSON");
}

export function addDeviceOption(command: Command, description: string): Command {
  return command.addOption(new Option("--device <name>", description).choices(devices.map(({ name }) => name)));
}

export function addStreamOption(command: Command, description: string): Command {
  return command.option("--stream <dim=steps>", description, counts("time=4"));
}

export function addInterfaceOptions(command: Command): Command {
  return command
    .option("--channels-last <names>", "these inputs and outputs have their channels last, not first", names)
    .option("--channels-first <names>", "these inputs and outputs have their channels first, not last", names)
    .option("--input-type <name=type>", `take a float input as ${inputTypes.join(", ")}; repeatable`, inputType)
    .option("--mean <numbers>", "what to subtract from such an input, for all channels or for each", numbers)
    .option("--std <numbers>", "what to divide it by after that", numbers);
}

function decibels(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("Expected a number.");
  return Number(text);
}

export function addQuantizeOptions(command: Command, description: string): Command {
  return command
    .addOption(new Option("--quantize <mode>", description).choices(quantizeModes))
    .option("--min-snr <dB>", "the least signal to noise of each quantised output (default: 20)", decibels)
    .option("--integer-io", "the quantised model takes and gives integers, in place of floats");
}

export function addEngineOptions(command: Command): Command {
  return command
    .option("--python <path>", "run in the TensorFlow, LiteRT, ONNX Runtime or onert of this Python")
    .addOption(new Option("--interpreter", "run in the built-in interpreter only").conflicts("python"));
}

export function addDataOptions(command: Command): Command {
  return addEngineOptions(command)
    .option("--data <file>", "inputs from a .npz, .npy or JSON file, in place of made-up ones")
    .option("--seed <number>", "the seed of the made-up inputs (default: 0)", wholeNumber);
}

export function addVerifyOptions(command: Command): Command {
  return addDataOptions(command).option(
    "--tolerance <number>",
    "the error allowed, relative to an output's largest value (default: 0.0001, more for reduced precision)",
    positiveNumber,
  );
}

export function addExamples(command: Command, ...examples: string[]): Command {
  const heading = examples.length > 1 ? "Examples" : "Example";
  return command.addHelpText("after", `\n${heading}:\n${examples.map((line) => `  tensorferry ${line}`).join("\n")}`);
}
