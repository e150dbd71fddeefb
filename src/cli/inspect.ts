import type { Command } from "commander";
import { type OpCount, totalCount } from "../formats/op-counts.js";
import { formatNamed } from "../formats/registry.js";
import { type Blocker, UnsupportedError } from "../graph/errors.js";
import { type Inspection, type InspectOptions, inspect } from "../index.js";
import { addExamples, addReadOptions, libraryOptions, type ReadFlags } from "./options.js";
import { describePorts } from "./ports.js";
import {
  formatBytes,
  formatCount,
  noteLines,
  paint,
  report,
  safeLines,
  showProgress,
  table,
  wrap,
} from "./terminal.js";

export function registerInspect(program: Command): void {
  const command = program
    .command("inspect")
    .description("show what a model holds, and which targets and devices it converts to")
    .argument("<model>", "a model file or SavedModel folder")
    .option("--graph", "print the graph too");
  addReadOptions(command).action(async (model: string, flags: ReadFlags & InspectOptions) => {
    const result = await inspect(model, { ...libraryOptions(flags), onProgress: showProgress });
    report(result, flags.json, () => describeInspection(model, result));
  });
  addExamples(command, "inspect model.onnx", "inspect saved_model --signature predict --graph");
}

const describeOps = (ops: readonly OpCount[]) => wrap(ops.map(({ name, count }) => `${name}×${count}`));

/** A row for each kind of blocker, or one that says `otherwise`. */
function rowsOf(heading: string, blockers: readonly Blocker[], otherwise: string): string[][] {
  const lines = blockers.length > 0 ? new UnsupportedError(blockers).message.split("\n").slice(1) : [otherwise];
  return lines.map((line, index) => [index === 0 ? heading : "", line.trim()]);
}

function describeInspection(model: string, result: Inspection): string[] {
  const { operators = [] } = result;
  const section = (title: string, lines: string[]) => (lines.length > 0 ? ["", paint("bold", title), ...lines] : []);
  const counts =
    result.nodes > 0 ? [formatCount(result.nodes, "node"), formatCount(result.parameters, "parameter")] : [];
  const targets = result.targets.flatMap(({ format, blockers }) => rowsOf(format, blockers, "converts"));
  const devices = result.devices.flatMap(({ name, blockers }) => rowsOf(name, blockers, "converts"));
  const turnedDown = result.devices.flatMap(({ name, turnsDown }) =>
    turnsDown ? rowsOf(name, turnsDown, "none") : [],
  );
  return [
    `${paint("bold", model)}: ${[formatNamed(result.format).label, formatBytes(result.bytes), ...counts].join(", ")}`,
    ...section(
      "Signatures",
      table(result.signatures.map(({ key, tags }) => [key, tags.length > 0 ? `tag ${tags}` : ""])),
    ),
    ...section("Interface", describePorts(result, Number.POSITIVE_INFINITY)),
    ...section(
      "State",
      table(
        result.state.map(({ input, output, start }) => [
          input,
          `is fed from ${output}${start ? ", and does not start from zeros" : ""}`,
        ]),
      ),
    ),
    ...section(
      "Tables",
      table(result.tables.map((t) => [t.name, `${t.keys} → ${t.values}`, formatCount(t.size, "key")])),
    ),
    ...section("Ops", describeOps(result.ops)),
    ...section(`Operators in the file (${totalCount(operators)})`, describeOps(operators)),
    ...section("Targets", table(targets)),
    ...section("Devices", table(devices)),
    ...section("Operators that a device would turn down in this file", table(turnedDown)),
    ...section("Graph", result.graph ? [safeLines(result.graph)] : []),
    ...noteLines(result.notes),
  ];
}
