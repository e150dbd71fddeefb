import type { ReadOptions, WriteOptions } from "../../formats/format.js";
import type { Blocker } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";

/** A conversion that was refused, to try again with changes. Each try throws what the target has against the model. */
export interface Refused {
  readonly options: ReadOptions & WriteOptions;
  read(options: ReadOptions): Promise<Model>;
  tryWhole(model: Model): Promise<unknown>;
  /** For a part of the model, to which the flags that name inputs and outputs do not apply. */
  tryPart(model: Model): Promise<unknown>;
}

export const asksForSizes = ({ dims }: Blocker): boolean => dims !== undefined;
