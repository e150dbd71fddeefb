/**
 * Reads an If. PyTorch exports `squeeze(dim)` of a dynamic size as an If whose branches differ in rank, and a value of
 * the graph has one rank. So the steps that follow are read into both branches, until the ranks agree again:
 *
 *   y = If(c, squeeze(x), x); z = flatten(y)     becomes     z = if(c, flatten(squeeze(x)), flatten(x))
 *
 * A branch that cannot be typed would fail in the source too. It is dropped, and the user is told the condition.
 */

import * as D from "../../../graph/dim.js";
import { InvalidModelError, RankConflict, TypeMismatch } from "../../../graph/errors.js";
import { contents, producedBy, splatOf, type Value } from "../../../graph/graph.js";
import { identity, type Slot, type Step } from "./link.js";
import { OnnxNode } from "./node.js";
import { contentOf, type Operand, Optional, presenceOf } from "./operand.js";
import type { Walk } from "./walk.js";

/** Where an If stands: among `steps`, whose graph gives `results`. */
interface Position {
  readonly steps: readonly Step[];
  readonly index: number;
  readonly results: readonly Slot[];
}

class FailedBranch extends Error {
  constructor(
    readonly taken: boolean,
    override readonly cause: TypeMismatch,
  ) {
    super();
  }
}

/** An If whose branches differ in rank to the end of its graph. The branches around it may be able to settle that. */
export class UnsettledRank extends Error {
  constructor(
    readonly step: Step,
    override readonly cause: RankConflict,
  ) {
    super();
  }
}

/** Reads the If, and gives the number of later steps that it had to take along. */
export function readBranches(walk: Walk, position: Position): number {
  const left = position.steps.length - position.index - 1;
  const step = position.steps[position.index];
  const node = new OnnxNode(step, walk);
  node.ignore("then_branch", "else_branch");
  const condition = walk.b.reshape(node.x, []);
  node.refuseUnread();
  for (let count = 0; ; count = Math.min(2 * count || 1, left)) {
    const notes = new Set(walk.notes);
    try {
      readWithFollowing(walk, position, condition, count);
      return count;
    } catch (error) {
      const conflict = error instanceof UnsettledRank ? error.cause : error;
      if (!(conflict instanceof RankConflict)) throw error;
      if (count === left) throw new UnsettledRank(step, conflict);
      for (const note of walk.notes) if (!notes.has(note)) walk.notes.delete(note);
    }
  }
}

const outputsOf = (step: Step) => step.outputs.filter((slot) => slot !== undefined);

function readWithFollowing(walk: Walk, { steps, index, results }: Position, condition: Value, count: number): void {
  const { scheduler } = walk;
  const step = steps[index];
  // Steps that do not depend on a branch are read once, outside. A later If may itself need what follows it.
  const inner = new Set(outputsOf(step));
  const outside: Step[] = [];
  const inside: Step[] = [];
  for (const later of steps.slice(index + 1, index + 1 + count)) {
    const depends = later.op === "If" || scheduler.reads(later).some((slot) => inner.has(slot));
    (depends ? inside : outside).push(later);
    if (depends) for (const slot of outputsOf(later)) inner.add(slot);
  }
  walk.read(outside, []);
  const after = count
    ? new Set([...steps.slice(index + 1 + count).flatMap((later) => scheduler.reads(later)), ...results])
    : scheduler.needed;
  const live = [...inner].filter((slot) => after.has(slot));

  const readSide = (taken: boolean) => {
    const body = step.bodies.get(taken ? "then_branch" : "else_branch");
    if (body?.outputs.length !== step.outputs.length)
      throw new InvalidModelError("a branch is missing, or gives another number of values");
    const handOver = step.outputs.flatMap((slot, i) => (slot ? [identity(body.outputs[i], slot, step)] : []));
    return walk.read([...scheduler.plan(body).steps, ...handOver, ...inside], live);
  };
  const known = splatOf(condition);
  const values = known === undefined ? readEither(walk, step, condition, readSide) : readSide(known !== 0);
  for (const [i, slot] of live.entries()) walk.bind(slot, values[i]);
}

function readEither(
  { b, notes }: Walk,
  step: Step,
  condition: Value,
  readSide: (taken: boolean) => Operand[],
): Operand[] {
  // Each value goes with its presence. Where that is true on both sides, the builder leaves it out.
  const side = (taken: boolean) => () => {
    try {
      return readSide(taken).flatMap((operand) => [contentOf(operand), presenceOf(b, operand)]);
    } catch (error) {
      throw error instanceof TypeMismatch ? new FailedBranch(taken, error) : error;
    }
  };
  try {
    const pairs = b.if(condition, side(true), side(false));
    return pairs.flatMap((value, i) =>
      i % 2 ? [] : [splatOf(pairs[i + 1]) === 1 ? value : new Optional(pairs[i + 1], value)],
    );
  } catch (error) {
    if (!(error instanceof FailedBranch)) throw error;
    const values = readSide(!error.taken);
    const requirement = describe(condition, !error.taken) ?? `the condition of "${step.name}" is ${!error.taken}`;
    notes.add(
      `The inputs have to be such that ${requirement}. Otherwise the source fails too. ${error.cause.message}.`,
    );
    return values;
  }
}

/** A comparison of sizes, in the names of the model's dimensions. */
function describe(condition: Value, holds: boolean): string | undefined {
  const node = producedBy(condition, "reshape", "squeeze", "not", "equal");
  if (!node) return undefined;
  if (node.op !== "equal") return describe(node.inputs[0], node.op === "not" ? !holds : holds);
  const [x, y] = node.inputs.map((operand) => contents(operand)[0]);
  const named = [x, y].every((size) => D.isKnown(size) && D.symbolsOf(size).every(({ name }) => name));
  return named ? `${x} ${holds ? "is" : "is not"} ${y}` : undefined;
}
