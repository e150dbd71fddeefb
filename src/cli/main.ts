#!/usr/bin/env node
import { CommanderError } from "commander";
import { TensorferryError, UsageError } from "../graph/errors.js";
import { describeError } from "../tasks/errors.js";
import { createProgram, expandAbbreviations } from "./program.js";
import { clearProgress, paint, safeLines } from "./terminal.js";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", () => process.exit());

const program = createProgram();
try {
  await program.parseAsync(expandAbbreviations(program, process.argv.slice(2)), { from: "user" });
} catch (error) {
  clearProgress();
  process.exitCode = fail(error);
}

/** Reports `error` and gives the exit code. */
function fail(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Error && error.name === "AbortError") return 130;
  const described = describeError(error);
  const message = error instanceof TensorferryError ? described.message : `internal fault: ${described.message}`;
  console.error(`${paint("red", "error:", process.stderr)} ${safeLines(message)}`);
  if (process.env.TENSORFERRY_DEBUG) console.error(error);
  if (process.argv.includes("--json")) console.log(safeLines(JSON.stringify({ error: described }, null, 2)));
  return error instanceof UsageError ? 2 : 1;
}
