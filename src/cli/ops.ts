import { Argument, type Command } from "commander";
import { formats } from "../formats/registry.js";
import { type OpSupport, ops } from "../index.js";
import { addExamples } from "./options.js";
import { paint, report, table, wrap } from "./terminal.js";

export function registerOps(program: Command): void {
  const parts = [...new Set(formats.map(({ sourceOps }) => sourceOps.name.toLowerCase())), "targets"];
  const command = program
    .command("ops")
    .description("list the ops that each reader takes and each target has")
    .addArgument(new Argument("[part]", "only this reader, or the targets").choices(parts))
    .option("--json", "print the result as JSON")
    .action(async (part: string | undefined, { json }: { json?: boolean }) => {
      const { readers, core } = await ops();
      const chosen = {
        readers: readers.filter((reader) => !part || reader.name.toLowerCase() === part),
        core: !part || part === "targets" ? core : [],
      };
      report(chosen, json, describeOps);
    });
  addExamples(command, "ops onnx", "ops --json");
}

function describeOps({ readers, core }: OpSupport): string[] {
  const lines = readers.flatMap(({ name, ops }) => [
    paint("bold", `Read from ${name} (${ops.length})`),
    ...wrap(ops),
    "",
  ]);
  if (core.length === 0) return lines;
  const rows = core.map(({ name, targets }) => [name, ...Object.values(targets)]);
  return [
    ...lines,
    paint("bold", "Written to each target"),
    ...table([["op", ...Object.keys(core[0].targets)], ...rows]),
  ];
}
