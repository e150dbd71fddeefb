/**
 * An operator's version tells an older runtime that it lacks a feature, so that it refuses the file and does not
 * ignore an option. It is raised for every option that changes results, and where version 1 was never registered.
 */
import type { Value } from "../../../graph/graph.js";
import type { Builtin } from "../schema/builtins.js";
import type { OptionValues } from "../schema/encode.js";

type Rule<Name extends Builtin> = (inputs: readonly (Value | undefined)[], options: OptionValues<Name>) => number;

const resize = (_: unknown, { halfPixelCenters, alignCorners }: OptionValues<"RESIZE_BILINEAR">) =>
  halfPixelCenters || alignCorners ? 3 : 1;

const rules: { readonly [Name in Builtin]?: Rule<Name> } = {
  BROADCAST_TO: () => 2,
  CONV_2D: ([x, w]) => (x?.shape[3] === w?.shape[3] ? 1 : 6),
  DEPTHWISE_CONV_2D: (_, { dilationHFactor, dilationWFactor }) =>
    dilationHFactor === 1 && dilationWFactor === 1 ? 1 : 2,
  DEQUANTIZE: ([x]) => (x?.dtype === "float16" ? 3 : 5),
  FULLY_CONNECTED: (_, { keepNumDims }) => (keepNumDims ? 5 : 1),
  RESIZE_BILINEAR: resize,
  RESIZE_NEAREST_NEIGHBOR: resize,
  TRANSPOSE_CONV: (_, { fusedActivationFunction }) => (fusedActivationFunction === "NONE" ? 3 : 4),
};

export function versionOf<Name extends Builtin>(
  name: Name,
  inputs: readonly (Value | undefined)[],
  options: OptionValues<Name>,
): number {
  const rule: Rule<Name> | undefined = rules[name];
  return rule?.(inputs, options) ?? 1;
}
