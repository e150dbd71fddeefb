/** Translates steps in order, and gathers everything that cannot be translated. */

import { ensure, InvalidModelError, Refusal, refuse } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { MAX_RANK } from "../../../graph/limits.js";
import { namedWeight } from "../../../graph/weight-names.js";
import type { Folder } from "../../format.js";
import { type Blocked, isBlocked } from "../../reading/blocked.js";
import { Reading } from "../../reading/reading.js";
import { readBranches, UnsettledRank } from "./branches.js";
import type { Body, Slot, Step } from "./link.js";
import { OnnxNode, type Surroundings } from "./node.js";
import { type Operand, Optional, type Pieces } from "./operand.js";
import { translators } from "./ops/index.js";
import type { Scheduler } from "./schedule.js";
import { readSparseTensor, readTensor } from "./tensors.js";

/** Loops are read until their types settle, and branches until their ranks agree. Nested, that could multiply. */
const MAX_READINGS_PER_VALUE = 100;

/** Ops that meant something else before opset 7. The other old forms have attributes of their own, which are refused. */
const REDEFINED = new Set("BatchNormalization Cast Concat Dropout GRU LSTM PRelu RNN Split Tile Upsample".split(" "));

const isKnown = ({ op }: Step) => op === "If" || translators.has(op);

const unknownOp = () =>
  new Refusal(
    "this op is not supported",
    "If it only prepares inputs or reworks outputs, leave it out with --inputs or --outputs",
  );

export class Walk extends Reading implements Surroundings {
  readonly pieces = new Map<Value, Pieces>();
  roundsActivations = false;
  /** Reading a step again overwrites its slots. */
  readonly #operands = new Map<Slot, Operand | Blocked>();
  #readings = 0;

  constructor(
    readonly scheduler: Scheduler,
    readonly folder: Folder,
    readonly allowEmpty = false,
    onProgress?: (step: string) => void,
  ) {
    super("node", onProgress);
  }

  operand(slot: Slot): Operand {
    const { stored } = slot;
    if (stored && !this.#operands.has(slot)) {
      const tensor = "dataType" in stored ? readTensor(stored, this.folder) : readSparseTensor(stored, this.folder);
      this.bind(slot, this.b.constant(namedWeight(tensor, slot.name)));
    }
    const operand = this.#operands.get(slot);
    if (isBlocked(operand)) throw operand;
    if (operand) return operand;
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
    try {
      return this.read(this.scheduler.plan(body).steps, body.outputs);
    } catch (error) {
      // No branch outside a loop can settle a rank inside it.
      throw error instanceof UnsettledRank ? error.cause : error;
    }
  }

  captured(body: Body): Operand[] {
    return this.scheduler.plan(body).captured.map((slot) => this.operand(slot));
  }

  /** Reads the main graph, and throws one error for all that stands in the way of its outputs. */
  readMain(body: Body): Operand[] {
    try {
      return this.read(this.scheduler.plan(body).steps, body.outputs);
    } catch (error) {
      this.#reachedSlots(body.outputs);
      if (error instanceof UnsettledRank) this.block(error.step, error.cause);
      throw error instanceof UnsettledRank || isBlocked(error) ? this.error() : error;
    }
  }

  read(steps: readonly Step[], results: readonly Slot[]): Operand[] {
    for (let index = 0; index < steps.length; index++) {
      const step = steps[index];
      if (++this.#readings > MAX_READINGS_PER_VALUE * (this.scheduler.needed.size + 1000)) {
        throw new InvalidModelError("Loops and branches nest too deeply for their types to be found");
      }
      const outcome = this.node(step, () => {
        if (step.op === "If") index += readBranches(this, { steps, index, results });
        else this.#translate(step);
      });
      if (!isBlocked(outcome)) continue;
      this.#reachedSlots(step.inputs);
      for (const slot of step.outputs) if (slot) this.#operands.set(slot, outcome);
      this.#listUnknownOps(step);
    }
    return results.map((slot) => this.operand(slot));
  }

  #reachedSlots(slots: readonly (Slot | undefined)[]): void {
    this.reached(slots.map((slot) => slot && this.#operands.get(slot)));
  }

  #translate(step: Step): void {
    const translate = translators.get(step.op);
    if (!translate) throw unknownOp();
    if (step.opset < 7 && REDEFINED.has(step.op)) {
      refuse(
        `its form in opset ${step.opset} is not supported`,
        "Bring the model to opset 7 with onnx.version_converter",
      );
    }
    const node = new OnnxNode(step, this);
    const results = [translate(this.b, node)].flat();
    node.refuseUnread();
    for (const [i, slot] of step.outputs.entries()) {
      const result = results[i];
      if (slot && result) this.bind(slot, result);
      else if (node.wants(i)) refuse(`output ${i} is not supported`);
    }
  }

  /** The bodies of a step that is blocked may never have been entered. */
  #listUnknownOps(step: Step): void {
    for (const body of step.bodies.values()) {
      for (const inner of this.scheduler.plan(body).steps) {
        if (!isKnown(inner)) this.block(inner, unknownOp());
        this.#listUnknownOps(inner);
      }
    }
  }
}
