import { shellWord } from "./shell.js";

/** Every failure that a user can cause. Any other error is a bug in tensorferry. */
export class TensorferryError extends Error {
  override name = "TensorferryError";
}

/** The options make no sense, or name something that the model does not have. */
export class UsageError extends TensorferryError {
  override name = "UsageError";
}

/** The model is missing, damaged, inconsistent or past a limit. */
export class InvalidModelError extends TensorferryError {
  override name = "InvalidModelError";
}

/** The output could not be written. The old one is as it was. */
export class OutputError extends TensorferryError {
  override name = "OutputError";
}

/** A model failed on the values that it was given, as with an index out of range. */
export class EvaluationError extends TensorferryError {
  override name = "EvaluationError";
}

/** One thing that stops a conversion. */
export interface Blocker {
  readonly op: string;
  /** The source's name for the node, or "" where it has none. */
  readonly node: string;
  readonly reason: string;
  /** The way out, where there is one. */
  readonly remedy?: string;
  /** Where the way out is to fix some dynamic dimensions: their names. */
  readonly dims?: readonly string[];
}

/** The model is sound, but cannot be converted with the same answers. */
export class UnsupportedError extends TensorferryError {
  override name = "UnsupportedError";

  constructor(readonly blockers: readonly Blocker[]) {
    super(describeBlockers(blockers));
  }
}

const NAMES_SHOWN = 3;

function describeBlockers(blockers: readonly Blocker[]): string {
  const groups = new Map<string, { blocker: Blocker; count: number; nodes: Set<string> }>();
  for (const blocker of blockers) {
    const key = `${blocker.op}\n${blocker.reason}`;
    const group = groups.get(key) ?? { blocker, count: 0, nodes: new Set<string>() };
    groups.set(key, group);
    group.count++;
    if (blocker.node) group.nodes.add(blocker.node);
  }
  const lines = [...groups.values()].map(({ blocker: { op, reason, remedy }, count, nodes }) => {
    const shown = [...nodes].slice(0, NAMES_SHOWN).join(", ") + (nodes.size > NAMES_SHOWN ? ", …" : "");
    const subject = op && `${op} (${count} ${count === 1 ? "node" : "nodes"}${shown && `: ${shown}`}): `;
    return `  ${subject}${reason}${remedy ? `. ${remedy}` : ""}`;
  });
  return ["The model cannot be converted:", ...lines].join("\n");
}

/** Thrown about the node in hand. Whoever walks the graph knows which node that is, and makes a `Blocker` of it. */
export class Refusal extends UnsupportedError {
  constructor(
    readonly reason: string,
    readonly remedy?: string,
    dims?: readonly string[],
  ) {
    super([{ op: "", node: "", reason, remedy, ...(dims && { dims }) }]);
  }

  at(op: string, node: string): Blocker {
    return { ...this.blockers[0], op, node };
  }
}

export function refuse(reason: string, remedy?: string): never {
  throw new Refusal(reason, remedy);
}

/** Refuses until the user has fixed these dimensions of the inputs. */
export function askForSizes(reason: string, dims: readonly string[]): never {
  throw new Refusal(reason, `Add ${dims.map((name) => `--dim ${shellWord(`${name}=N`)}`).join(" ")}`, dims);
}

/** Two branches, or two iterations of a loop, give one value different ranks. */
export class RankConflict extends Refusal {}

/** An op was given operands that it could never run on. */
export class TypeMismatch extends InvalidModelError {}

export function ensure(condition: unknown, message: string | (() => string)): asserts condition {
  if (!condition) throw new TypeMismatch(typeof message === "string" ? message : message());
}
