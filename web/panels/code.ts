// The command line that a user copies. Names from a model are quoted in it.
import { shellWord } from "../../src/graph/shell.js";
import { FIELDS, type OptionName, type Options } from "../options.js";

export function outputName(source: string, suffix: string): string {
  const stem = source.replace(/(\.[a-z]\w*)?(\.zip)?$/i, "").replaceAll(/^-|[^\p{L}\p{M}\p{N}_-]/gu, "_") || "model";
  return stem + suffix === source ? `${stem}_converted${suffix}` : stem + suffix;
}

/** A name that starts like a flag is written as a path. */
const asPath = (name: string) => (name.startsWith("-") ? `./${name}` : name);

function wordsFor(flag: string, value: Options[OptionName]): string[] {
  if (value === undefined || value === false) return [];
  if (value === true) return [flag];
  if (value instanceof File) return [flag, asPath(value.name)];
  if (typeof value !== "object" || Array.isArray(value)) return [flag, `${value}`];
  return Object.entries(value).flatMap(([name, each]) => [flag, `${name}=${each}`]);
}

export function commandLine(source: string, output: string, options: Options): string {
  // The output's name tells the target.
  const flagged = (Object.keys(FIELDS) as OptionName[]).filter((option) => option !== "to");
  const flags = flagged.flatMap((option) => wordsFor(FIELDS[option][0], options[option]));
  return ["tensorferry", "convert", asPath(source), "-o", output, ...flags].map(shellWord).join(" ");
}
