/** The names that a source gave its weights, for people to find them by. No answer depends on them. */
import type { Tensor } from "./tensor.js";

const MOST_NAMES = 4;
const names = new WeakMap<Tensor, readonly string[]>();

/** Those of the stored weights that `tensor` is, or was computed from. */
export const weightNames = (tensor: Tensor | undefined): readonly string[] => (tensor && names.get(tensor)) ?? [];

export function namedWeight(tensor: Tensor, name: string): Tensor {
  names.set(tensor, [name]);
  return tensor;
}

export function inheritNames(result: Tensor | undefined, operands: readonly (Tensor | undefined)[]): void {
  if (!result || names.has(result)) return;
  const inherited = operands.flatMap(weightNames);
  if (inherited.length > 0) names.set(result, [...new Set(inherited)].slice(0, MOST_NAMES));
}
