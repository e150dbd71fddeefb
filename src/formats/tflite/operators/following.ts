import type { Operator, OperatorTensor } from "./graph.js";

/** It holds no `undefined`, but may be asked about an operand that is left out. */
export type TensorSet = ReadonlySet<OperatorTensor | undefined>;

interface Walk {
  readonly from?: readonly OperatorTensor[];
  /** Its results are found, whatever it reads. */
  startsAt?(operator: Operator): boolean;
  /** Its results are not found, whatever it reads. */
  stopsAt?(operator: Operator): boolean;
}

/** The tensors at which the walk starts, and all that is computed from one. */
export function tensorsFollowing(operators: readonly Operator[], { from, startsAt, stopsAt }: Walk): TensorSet {
  const found = new Set<OperatorTensor | undefined>(from);
  for (const operator of operators) {
    if (stopsAt?.(operator)) continue;
    const follows = startsAt?.(operator) || operator.inputs.some((x) => found.has(x));
    if (follows) for (const y of operator.outputs) found.add(y);
  }
  return found;
}
