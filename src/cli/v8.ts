/**
 * V8's defaults suit programs that run for long, and most conversions end in half a second. Until one has turned out to be long:
 * - The space for young objects stays small. It would double up to 48 MB, a third of what an ordinary conversion takes.
 * - Only the hottest loops are optimised. Compiling the rest takes more time and memory than it saves.
 */
import { setFlagsFromString } from "node:v8";

const LONG_MS = 700;

/** Each flag's value for short work, and its default. */
const FLAGS = {
  "semi-space-growth-factor": { short: 1, long: 2 },
  // Later releases of V8 lack this one.
  ...(process.versions.node.startsWith("20.") && { "interrupt-budget": { short: 400_000, long: 67_584 } }),
};

function tuneFor(work: "short" | "long"): void {
  for (const [name, values] of Object.entries(FLAGS)) setFlagsFromString(`--${name}=${values[work]}`);
}

/** Gives the function to call as the work goes on, which restores the defaults once it is long. */
export function tuneForShortWork(): () => void {
  tuneFor("short");
  let isShort = true;
  return () => {
    if (!isShort || performance.now() < LONG_MS) return;
    isShort = false;
    tuneFor("long");
  };
}
