import type { Command } from "commander";
import { UsageError } from "../graph/errors.js";

/** Flags of another converter, each with the reason why it does not act here. */
export type FlagTable = Readonly<Record<string, string>>;

function addFlags(command: Command, flags: FlagTable, heading: string): () => [string, string][] {
  const options = Object.entries(flags).map(([flag, reason]) => command.createOption(flag, reason).helpGroup(heading));
  for (const option of options) command.addOption(option);
  return () =>
    options
      .filter((option) => command.getOptionValue(option.attributeName()))
      .map((option) => [option.long ?? option.flags, option.description]);
}

/** Adds flags that cannot matter. The returned function gives a note for each one that was used. */
export function addMootFlags(command: Command, flags: FlagTable): () => string[] {
  const used = addFlags(command, flags, "Accepted, with no effect:");
  return () => used().map(([flag, reason]) => `${flag} has no effect: ${reason}.`);
}

/** Adds flags that cannot be honoured, and so stop the command. */
export function addRefusedFlags(command: Command, flags: FlagTable): void {
  const used = addFlags(command, flags, "Refused:");
  command.hook("preAction", () => {
    const refusals = used().map(([flag, reason]) => `${flag} is not supported: ${reason}`);
    if (refusals.length > 0) throw new UsageError(refusals.join("\n"));
  });
}
