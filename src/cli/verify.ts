import { type Command, Option } from "commander";
import { weightTypes } from "../formats/write-options.js";
import { type Verification, type VerifyOptions, verify } from "../index.js";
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
} from "./options.js";
import { formatCount, noteLines, paint, report, safe, showProgress, table } from "./terminal.js";

export function registerVerify(program: Command): void {
  const command = program
    .command("verify")
    .description("check that two models give the same answers")
    .argument("<source>", "the original model, to which the flags that choose a signature or cut the graph apply")
    .argument("<converted>", "the model to check")
    .addOption(new Option("--weights <type>", "the converted model was made with this --weights").choices(weightTypes));
  addStreamOption(command, "the converted model was made with this --stream");
  addDeviceOption(command, "the converted model was made with this --device");
  addQuantizeOptions(command, "the converted model was made with this --quantize");
  addReadOptions(addVerifyOptions(addInterfaceOptions(command))).action(
    async (source: string, converted: string, flags: ReadFlags & VerifyOptions) => {
      const result = await verify(source, converted, { ...libraryOptions(flags), onProgress: showProgress });
      report(result, flags.json, describeVerification);
      if (!result.ok) process.exitCode = 1;
    },
  );
  addExamples(
    command,
    "verify lstm.onnx lstm.tflite",
    "verify saved_model model.onnx --python python3 --data batch.npz",
  );
}

const shownSizes = 5;

function listSizes(cases: Verification["cases"]): string {
  const distinct = [...new Set(cases.map((sample) => sample.sizes))];
  if (distinct.length <= shownSizes + 1) return distinct.join("; ");
  // The last is the longest.
  return [...distinct.slice(0, shownSizes - 1), `${distinct.length - shownSizes} more`, distinct.at(-1)].join("; ");
}

const describeNoise = (decibels: number) =>
  decibels === Infinity ? "no noise" : `signal to noise ${decibels.toFixed(1)} dB`;

export function describeVerification(result: Verification): string[] {
  const { ok, engines, cases, outputs, problems, firstDifference: first } = result;
  const ran = cases.filter((sample) => sample.skipped === undefined);
  const rejected = cases.filter((sample) => sample.skipped !== undefined);
  const rows = outputs.map((output) => [
    output.name,
    output.largestError.toPrecision(2),
    output.largestValue.toPrecision(2),
    output.problem ?? (output.signalToNoise === undefined ? "ok" : `ok, ${describeNoise(output.signalToNoise)}`),
  ]);
  return [
    `${ok ? paint("green", "Verified") : paint("red", "Not verified")} on ${formatCount(ran.length, "sample")}`,
    ...table([
      ["source", engines.source],
      ["converted", engines.converted],
      ...(ran.length > 0 ? [["sizes", listSizes(ran)]] : []),
      ...(rejected.length > 0 ? [["skipped", listSizes(rejected)]] : []),
      ...rejected.slice(0, 1).map(({ skipped }) => ["", `The source rejects these. Of the first it says: ${skipped}`]),
      ["tolerance", String(result.tolerance)],
    ]),
    ...(rows.length > 0 ? ["", ...table([["output", "largest error", "largest value", ""], ...rows], [1, 2])] : []),
    ...problems.map((problem) => `${paint("red", "Problem:")} ${safe(problem)}`),
    ...(result.differsAt ? [safe(`The answers differ at ${result.differsAt}`)] : []),
    ...(first
      ? [
          safe(
            `The first value that differs is ${first.name} (${first.op}): off by ${first.largestError.toPrecision(2)}`,
          ),
        ]
      : []),
    ...noteLines(result.notes),
  ];
}
