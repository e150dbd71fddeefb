// The command line that a user copies. Names from a model are quoted in it.
import { shellWord } from "../../src/graph/shell.js";
import type { Files } from "../files.js";
import type { Options } from "../worker.js";

/** What the command would be given: the folder, or the model's main file. */
export function modelName(files: Files): string {
  const paths = [...files.keys()];
  return (paths.find((path) => /\.(onnx|meta)$/i.test(path)) ?? paths[0]).split("/")[0];
}

export function outputName(source: string, suffix: string): string {
  const stem = source.replace(/(\.[a-z]\w*)?(\.zip)?$/i, "").replaceAll(/[^\w-]/g, "_") || "model";
  return stem + suffix === source ? `${stem}_converted${suffix}` : stem + suffix;
}

export function commandLine(
  source: string,
  output: string,
  { dims = {}, signature, unroll, weights }: Options,
): string {
  const words = [
    ...["tensorferry", "convert", source, "-o", output],
    ...(signature ? ["--signature", signature] : []),
    ...Object.entries(dims).flatMap(([name, size]) => ["--dim", `${name}=${size}`]),
    ...(weights ? ["--weights", weights] : []),
    ...(unroll ? ["--unroll"] : []),
  ];
  return words.map(shellWord).join(" ");
}
