import { type Blocker, InvalidModelError, Refusal, UnsupportedError } from "../../../graph/errors.js";
import type { Tensor } from "../../../graph/tensor.js";
import type { DataType } from "../schema/generated/tensorflow_pb.js";
import { Handle, type Operand } from "./translator.js";

interface Failure {
  readonly op: string;
  readonly node: string;
  readonly error: Error;
}

/**
 * Stands for what a node would have computed, had it and all before it been translated. Reading goes on past it, so
 * that a failure counts only if an output depends on it, and all those that count are reported together.
 */
export class Blocked {
  constructor(
    readonly causes: readonly Blocked[],
    readonly failure?: Failure,
  ) {}
}

/** What an output of a node holds while the model is read. */
export type Slot = Operand | Blocked;

export const isBlocked = (slot: unknown): slot is Blocked => slot instanceof Blocked;

/** Throws the failures behind `slots`, if there are any. */
export function reportBlocked(slots: readonly Slot[]): void {
  const reached = new Set(slots.filter(isBlocked));
  for (const { causes } of reached) for (const cause of causes) reached.add(cause);
  const blockers = new Map<string, Blocker>();
  for (const { op, node, error } of [...reached].reverse().flatMap(({ failure }) => failure ?? [])) {
    if (!(error instanceof UnsupportedError)) {
      throw new InvalidModelError(`Node "${node}" (${op}) is malformed: ${error.message}`, { cause: error });
    }
    for (const blocker of error instanceof Refusal ? [error.at(op, node)] : error.blockers) {
      blockers.set(`${blocker.node}\n${blocker.reason}`, blocker);
    }
  }
  if (blockers.size > 0) throw new UnsupportedError([...blockers.values()]);
}

/** A tensor in the checkpoint. Most of a training checkpoint is never read. */
export class Stored extends Handle {
  #tensor?: Tensor;

  constructor(
    name: string,
    private readonly load: () => Tensor,
  ) {
    super(name);
  }

  get tensor(): Tensor {
    this.#tensor ??= this.load();
    return this.#tensor;
  }
}

export class Variable extends Handle {
  constructor(
    name: string,
    readonly type: DataType,
    /** -1 for a size that may change; undefined where even the rank may. */
    readonly shape: readonly number[] | undefined,
    /** A TF1 variable, which any op may take in place of its value. */
    readonly reference: boolean,
  ) {
    super(name);
  }
}

/** What the resources hold at one point of a run. A branch or a loop's body writes to a layer of its own. */
export class Memory {
  readonly written = new Map<Handle, Slot>();

  constructor(private readonly outer?: Memory) {}

  read(handle: Handle): Slot | undefined {
    return this.written.get(handle) ?? this.outer?.read(handle);
  }

  write(handle: Handle, slot: Slot): void {
    this.written.set(handle, slot);
  }
}
