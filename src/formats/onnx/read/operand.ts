import { ensure, refuse } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import type { Builder } from "../../../ops/builder/builder.js";

/** A value of ONNX's optional type. Where it is absent, `content` is a stand-in of the right type, if that is known. */
export class Optional {
  constructor(
    readonly present: Value,
    readonly content: Value | undefined,
  ) {}
}

/** A sequence cut from a tensor. Its pieces are read as slices, since few targets have lists of uneven elements. */
export interface Pieces {
  readonly count: Value;
  at(index: Value): Value;
}

export type Operand = Value | Optional;

export function plain(operand: Operand): Value {
  ensure(!(operand instanceof Optional), "an optional stands where a value has to");
  return operand;
}

export const presenceOf = (b: Builder, operand: Operand | undefined): Value =>
  operand instanceof Optional ? operand.present : b.scalar(operand !== undefined, "bool");

export const contentOf = (operand: Operand): Value =>
  operand instanceof Optional ? (operand.content ?? refuse("an empty optional does not declare its rank")) : operand;
