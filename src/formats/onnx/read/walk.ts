/** Translates steps in order, and gathers everything that cannot be translated. */
import {
  type Blocker,
  ensure,
  InvalidModelError,
  RankConflict,
  Refusal,
  TypeMismatch,
  UnsupportedError,
} from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { MAX_RANK } from "../../../graph/limits.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Folder } from "../../format.js";
import { readBranches } from "./branches.js";
import type { Body, Slot, Step } from "./link.js";
import { OnnxNode, type Surroundings } from "./node.js";
import { type Operand, Optional, type Pieces } from "./operand.js";
import { translators } from "./ops/index.js";
import type { Scheduler } from "./schedule.js";
import { readSparseTensor, readTensor } from "./tensors.js";

/** An operand depends on a step that was refused. */
export class Blocked extends Error {}

/** Loops are read until their types settle, and branches until their ranks agree. Nested, that could multiply. */
const MAX_READINGS_PER_VALUE = 100;

/** Ops that meant something else before opset 7. The other old forms have attributes of their own, which are refused. */
const REDEFINED = new Set("BatchNormalization Cast Concat Dropout GRU LSTM PRelu RNN Split Tile Upsample".split(" "));

export class Walk implements Surroundings {
  readonly notes = new Set<string>();
  readonly pieces = new Map<Value, Pieces>();
  /** Reading a step again overwrites its slots. Undefined marks those of a step that was refused or blocked. */
  readonly #operands = new Map<Slot, Operand | undefined>();
  readonly #blockers = new Map<Step, Blocker>();
  #readings = 0;

  constructor(
    readonly b: Builder,
    readonly scheduler: Scheduler,
    readonly folder: Folder,
  ) {}

  operand(slot: Slot): Operand {
    const { stored } = slot;
    if (stored && !this.#operands.has(slot)) {
      const tensor = "dataType" in stored ? readTensor(stored, this.folder) : readSparseTensor(stored, this.folder);
      this.bind(slot, this.b.constant(tensor));
    }
    const operand = this.#operands.get(slot);
    if (operand) return operand;
    if (this.#operands.has(slot)) throw new Blocked();
    throw new InvalidModelError(`nothing computes the value "${slot.name}"`);
  }

  bind(slot: Slot, operand: Operand): void {
    if (!(operand instanceof Optional)) {
      if (operand.rank > MAX_RANK) throw new InvalidModelError(`"${slot.name}" has more than ${MAX_RANK} axes`);
      if (operand.producer) operand.name ??= slot.name;
    }
    this.#operands.set(slot, operand);
  }

  isNeeded(slot: Slot): boolean {
    return this.scheduler.needed.has(slot);
  }

  note(sentence: string): void {
    this.notes.add(sentence);
  }

  readBody(body: Body, parameters: readonly Operand[]): Operand[] {
    ensure(
      body.inputs.length === parameters.length,
      () => `a body takes ${body.inputs.length} values, not ${parameters.length}`,
    );
    for (const [i, slot] of body.inputs.entries()) this.#operands.set(slot, parameters[i]);
    return this.read(this.scheduler.plan(body).steps, body.outputs);
  }

  /** Reads the main graph, and throws one error for all that stands in the way of its outputs. */
  readMain(body: Body): Operand[] {
    try {
      return this.read(this.scheduler.plan(body).steps, body.outputs);
    } catch (error) {
      // An If that gives up leaves its name with the builder.
      if (error instanceof RankConflict)
        throw new UnsupportedError([...this.#blockers.values(), error.at("If", this.b.origin)]);
      throw error instanceof Blocked ? new UnsupportedError([...this.#blockers.values()]) : error;
    }
  }

  read(steps: readonly Step[], results: readonly Slot[]): Operand[] {
    for (let index = 0; index < steps.length; index++) {
      const step = steps[index];
      if (++this.#readings > MAX_READINGS_PER_VALUE * (this.scheduler.needed.size + 1000)) {
        throw new InvalidModelError("Loops and branches nest too deeply for their types to be found");
      }
      const { origin } = this.b;
      this.b.origin = step.name;
      try {
        if (step.op === "If") index += readBranches(this, { steps, index, results });
        else this.#translate(step);
      } catch (error) {
        this.#fail(step, error);
      }
      this.b.origin = origin;
    }
    return results.map((slot) => this.operand(slot));
  }

  #translate(step: Step): void {
    const translate = translators.get(step.op);
    if (!translate) throw new Blocked();
    if (step.opset < 7 && REDEFINED.has(step.op)) {
      throw new Refusal(
        `its form in opset ${step.opset} is not supported`,
        "Bring the model to opset 7 with onnx.version_converter",
      );
    }
    const node = new OnnxNode(step, this);
    const results = [translate(this.b, node)].flat();
    node.ensureAllRead();
    for (const [i, slot] of step.outputs.entries()) {
      const result = results[i];
      if (slot && result) this.bind(slot, result);
      else if (node.wants(i)) throw new Refusal(`output ${i} is not supported`);
    }
  }

  #fail(step: Step, error: unknown): void {
    if (error instanceof InvalidModelError && !error.cause) {
      const Kind = error instanceof TypeMismatch ? TypeMismatch : InvalidModelError;
      throw new Kind(`In the ${step.op} node "${step.name}": ${error.message}`, { cause: error });
    }
    // The branches around this one may be able to settle what it could not.
    const undecided = error instanceof RankConflict && step.op === "If";
    if (undecided || !(error instanceof Refusal || error instanceof Blocked)) throw error;
    if (error instanceof Refusal) this.#blockers.set(step, error.at(step.op, step.name));
    for (const slot of step.outputs) if (slot) this.#operands.set(slot, undefined);
    this.#listUnknownOps(step);
  }

  #listUnknownOps(step: Step): void {
    if (step.op !== "If" && !translators.has(step.op)) {
      const remedy = "If it only prepares inputs or reworks outputs, leave it out with --inputs or --outputs";
      this.#blockers.set(step, { op: step.op, node: step.name, reason: "this op is not supported", remedy });
    }
    for (const body of step.bodies.values())
      for (const inner of this.scheduler.plan(body).steps) this.#listUnknownOps(inner);
  }
}
