import type { Tensor } from "../../../graph/tensor.js";
import { namedWeight } from "../../../graph/weight-names.js";
import type { Blocked } from "../../reading/blocked.js";
import type { DataType } from "../schema/generated/tensorflow_pb.js";
import { Handle, type Operand } from "./translator.js";

/** What an output of a node holds while the model is read. */
export type Slot = Operand | Blocked;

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
    this.#tensor ??= namedWeight(this.load(), this.name);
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
