import type { WritableFormat } from "../formats/descriptor.js";
import type { Target, WriteOptions } from "../formats/format.js";
import { devices, type TargetFormat, writableFormats } from "../formats/registry.js";
import { didYouMean } from "../formats/suggest.js";
import { weightTypes, writeFlags } from "../formats/write-options.js";
import { UsageError } from "../graph/errors.js";
import type { Model } from "../graph/graph.js";
import type { ConversionOptions } from "./convert.js";
import { checkInterfaceOptions } from "./interface/options.js";
import { checkQuantizeOptions } from "./quantize/options.js";
import { checkStreamOptions } from "./stream/options.js";

/** Checks the options before any file is read, and gives the target: `to`, or what the output's name implies. */
export function chooseTarget(options: ConversionOptions, name: string): WritableFormat<TargetFormat> {
  const format = options.to ? targetNamed(options.to) : targetOfOutput(name);
  checkWriteOptions(format, options);
  checkDevice(format, options, name);
  checkInterfaceOptions(options);
  checkStreamOptions(options);
  checkQuantizeOptions(options);
  const check = (["data", "seed", "tolerance"] as const).find((key) => options[key] !== undefined);
  if (check && !options.verify) throw new UsageError(`--${check} needs --verify`);
  return format;
}

export function targetNamed(name: string): WritableFormat<TargetFormat> {
  const format = writableFormats.find((candidate) => candidate.name === name);
  if (!format) throw unknownTarget(`There is no target "${name}"`, name);
  return format;
}

export function deviceNamed(name: string): (typeof devices)[number] {
  const device = devices.find((candidate) => candidate.name === name);
  if (device) return device;
  const names = devices.map((each) => each.name);
  throw new UsageError(`There is no device "${name}"${didYouMean(name, names)}. --device takes ${names.join(", ")}`);
}

const extensionOf = (name: string) => /\.([a-z][^.]*)$/i.exec(name)?.[1].toLowerCase();

/** The device for which an output of this name is source code. */
export const embeddingDevice = (name: string): (typeof devices)[number] | undefined =>
  devices.find(({ embedding }) => embedding?.extensions.includes(extensionOf(name) ?? ""));

function checkDevice(format: WritableFormat, { device }: WriteOptions, name: string): void {
  const implied = embeddingDevice(name);
  const chosen = device === undefined ? implied : deviceNamed(device);
  if (implied && chosen !== implied)
    throw new UsageError(`${name} is source code, which is only for --device ${implied.name}`);
  if (!chosen || chosen.format === format) return;
  throw new UsageError(`${chosen.label} runs ${chosen.format.label} files, and the output is ${format.label}`);
}

/** A name without an extension is that of a folder. */
function targetOfOutput(name: string): WritableFormat<TargetFormat> {
  const extension = extensionOf(name);
  const format =
    embeddingDevice(name)?.format ??
    writableFormats.find(({ extensions, folder }) => (extension ? extensions.includes(extension) : folder));
  if (!format) throw unknownTarget(`The name ${name} does not tell the target`, extension ?? name);
  return format;
}

function unknownTarget(problem: string, word: string): UsageError {
  const names = writableFormats.map(({ name }) => name);
  return new UsageError(`${problem}${didYouMean(word, names)}. Pass --to with one of ${names.join(", ")}`);
}

function checkWriteOptions(format: WritableFormat, options: WriteOptions): void {
  for (const [option, flag] of writeFlags) {
    const isUsed = Boolean(options[option]) || options[option] === 0;
    if (!isUsed || format.output.options.includes(option)) continue;
    const takers = writableFormats.filter(({ output }) => output.options.includes(option));
    const labels = new Intl.ListFormat("en-GB").format(takers.map(({ label }) => label));
    throw new UsageError(`${flag} applies only to ${labels} output`);
  }
  if (options.weights && !weightTypes.includes(options.weights)) {
    throw new UsageError(`--weights takes ${weightTypes.join(" or ")}, not "${options.weights}"`);
  }
}

export function withDefaults<Options extends WriteOptions>(options: Options, target: Target, model: Model): Options {
  return { ...options, opset: options.opset ?? target.defaultsFor?.(model).opset };
}
