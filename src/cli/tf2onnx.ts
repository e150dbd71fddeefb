import type { Command } from "commander";
import { UsageError } from "../graph/errors.js";
import { convertAndReport } from "./convert.js";
import { addMootFlags, addRefusedFlags, type FlagTable } from "./old-flags.js";
import { addExamples, names, wholeNumber } from "./options.js";

const moot: FlagTable = {
  "--load_op_libraries <paths>": "no library is needed to read an op, and none is loaded",
  "--continue_on_error": "every blocker is listed at once, and a model that has one is never written",
  "-v, --verbose": "there is no log beyond this summary",
  "--debug": "there is no log beyond this summary",
};

const refused: FlagTable = {
  "--tfjs <file>": "convert the SavedModel or Keras model that it was made from",
  "--concrete_function <index>": "save the function as a signature, and choose it with --signature_def",
  "--use-graph-names":
    "inputs and outputs take the signature's names; set others with --rename-inputs and --rename-outputs",
  "--target <platform>": "the output is standard ONNX, with no workarounds for one platform",
  "--output_frozen_graph <file>": "no frozen TensorFlow graph is made on the way",
};

const sources = ["savedModel", "graphdef", "input", "checkpoint", "keras", "tflite"] as const;

interface Flags extends Partial<Record<(typeof sources)[number], string>> {
  output?: string;
  inputs?: string;
  outputs?: string[];
  opset: number;
  tag?: string;
  signature_def?: string;
  customOps?: string[];
  extra_opset?: string[];
  inputsAsNchw?: string[];
  outputsAsNchw?: string[];
  renameInputs?: string[];
  renameOutputs?: string[];
  ignore_default?: string[];
  use_default?: string[];
  dequantize?: boolean;
  large_model?: boolean;
  json?: boolean;
}

export function registerTf2onnx(program: Command): void {
  const command = program
    .command("tf2onnx")
    .description("in place of python -m tf2onnx.convert")
    .option("--saved-model <folder>", "the source is a SavedModel")
    .option("--graphdef <file>", "the source is a frozen graph")
    .option("--input <file>", "the same as --graphdef")
    .option("--checkpoint <file>", "the source is a checkpoint's .meta file")
    .option("--keras <file>", "the source is a Keras model")
    .option("--tflite <file>", "the source is a TFLite model")
    .option("--output <file>", "the ONNX file to write; without it, nothing is written")
    .option("--inputs <names>", "the inputs, each with a shape or without: x:0[1,-1,3],y:0")
    .option("--outputs <names>", "the outputs", names)
    .option("--opset <number>", "the ONNX opset", wholeNumber, 15)
    .option("--tag <tags>", "the SavedModel's meta graph")
    .option("--signature_def <key>", "the SavedModel's signature")
    .option("--custom-ops <ops>", "let these ops through where they have no standard form: NAME or NAME:DOMAIN", names)
    .option("--extra_opset <opsets>", "DOMAIN:VERSION pairs; ai.onnx.contrib allows onnxruntime-extensions", names)
    .option("--inputs-as-nchw <names>", "these NHWC inputs are taken as NCHW", names)
    .option("--outputs-as-nchw <names>", "these NHWC outputs are given as NCHW", names)
    .option("--rename-inputs <names>", "new names for the inputs, in order", names)
    .option("--rename-outputs <names>", "new names for the outputs, in order", names)
    .option("--ignore_default <names>", "these PlaceholderWithDefault nodes are inputs", names)
    .option("--use_default <names>", "these PlaceholderWithDefault nodes keep their defaults", names)
    .option("--dequantize", "remove a TFLite model's quantisation")
    .option("--large_model", "write a zip archive that holds __MODEL_PROTO.onnx and any external data")
    .option("--json", "print the result as JSON");
  const notes = addMootFlags(command, moot);
  addRefusedFlags(command, refused);
  command.action((flags: Flags) => tf2onnx(flags, notes()));
  addExamples(
    command,
    "tf2onnx --saved-model saved_model --output model.onnx --opset 13",
    "tf2onnx --graphdef frozen.pb --inputs x:0[1,224,224,3] --outputs y:0 --inputs-as-nchw x:0 --output model.onnx",
  );
}

async function tf2onnx(flags: Flags, notes: string[]): Promise<void> {
  const [model, ...others] = sources.flatMap((source) => flags[source] ?? []);
  if (model === undefined || others.length > 0) {
    throw new UsageError("Give one of --saved-model, --graphdef, --checkpoint, --keras and --tflite");
  }
  if ((flags.graphdef ?? flags.input ?? flags.checkpoint) && !(flags.inputs && flags.outputs)) {
    throw new UsageError("--graphdef and --checkpoint need --inputs and --outputs");
  }
  if (flags.dequantize && !flags.tflite) throw new UsageError("--dequantize needs --tflite");
  const domains = (flags.extra_opset ?? []).map((opset) => {
    if (!/^[^:]+:\d+$/.test(opset)) throw new UsageError(`--extra_opset takes DOMAIN:VERSION, not "${opset}"`);
    return opset.split(":")[0];
  });
  for (const domain of domains.filter((name) => name !== "ai.onnx.contrib")) {
    notes.push(`--extra_opset ${domain} has no effect: the model imports the domains that its ops need.`);
  }

  const adapt = await import("../tasks/adapt.js");
  const node = (tensor: string) => tensor.replace(/:0$/, "");
  const defaulted = flags.use_default?.map(node) ?? [];
  const inputs = flags.inputs
    ? parseInputs(flags.inputs).filter(({ name }) => !defaulted.includes(node(name)))
    : undefined;
  const unfed = flags.ignore_default?.find((name) => !inputs?.some((input) => node(input.name) === node(name)));
  if (unfed) throw new UsageError(`--ignore_default makes ${unfed} an input, so --inputs has to list it`);

  // A signature's inputs are named NAME:0 on this command line, and its outputs Identity:0, Identity_1:0 and so on.
  const hasSignature = flags.savedModel !== undefined || flags.keras !== undefined;
  const key = (tensor: string) => (hasSignature ? node(tensor) : tensor);
  const position = (tensor: string) => (hasSignature ? /^Identity(?:_(\d+))?:0$/.exec(tensor) : null);
  const output = (tensor: string) => (position(tensor) ? Number(position(tensor)?.[1] ?? 0) : key(tensor));
  const byPosition = flags.outputs?.every(position);

  await convertAndReport(
    model,
    {
      to: "onnx",
      output: flags.output ?? "model.onnx",
      opset: flags.opset,
      tag: flags.tag,
      signature: flags.signature_def,
      customOps: flags.customOps,
      contribOps: domains.includes("ai.onnx.contrib") || undefined,
      inputs: inputs?.map(({ name }) => key(name)),
      outputs: byPosition ? undefined : flags.outputs?.map(key),
      shapes: Object.fromEntries(inputs?.flatMap(({ name, shape }) => (shape ? [[key(name), shape]] : [])) ?? []),
    },
    {
      json: flags.json,
      notes,
      dryRun: flags.output === undefined,
      pack: flags.large_model ? adapt.largeModelArchive : undefined,
      async read(source, options) {
        let model = await source.read(options);
        if (flags.dequantize) model = adapt.dequantize(model);
        model = adapt.channelsFirst(model, flags.inputsAsNchw?.map(key) ?? [], flags.outputsAsNchw?.map(output) ?? []);
        if (flags.outputs && byPosition) model = adapt.selectOutputs(model, flags.outputs.map(output));
        model = adapt.rename(model, inputs?.map(({ name }) => name) ?? [], flags.outputs ?? []);
        return adapt.rename(model, flags.renameInputs ?? [], flags.renameOutputs ?? []);
      },
    },
  );
}

/** Reads `x:0[1,-1,3],y:0`. */
function parseInputs(text: string): { name: string; shape?: number[] }[] {
  return text.split(/,(?![^[]*\])/).flatMap((entry) => {
    if (entry.trim() === "") return [];
    const [, name, sizes] = /^\s*([^[\]]+?)\s*(?:\[((?:\s*-?\d+\s*,)*\s*-?\d+\s*)\])?\s*$/.exec(entry) ?? [];
    if (!name) throw new UsageError(`--inputs takes NAME or NAME[1,-1,3], not "${entry}"`);
    return { name, shape: sizes?.split(",").map((size) => Math.max(-1, Number(size))) };
  });
}
