/** Weights as kernels want them: in their own order of axes, and behind a DEQUANTIZE if they are stored small. */
import type { Dim } from "../../../graph/dim.js";
import { type Node, producedBy, type Value } from "../../../graph/graph.js";
import { isIdentity, permute } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Selector } from "./selector.js";

/** Whether DEQUANTIZE can read the node's constant. Delegates take its result for a weight, and pack that once. */
export function isStoredWeight({ inputs }: Node<"dequantize">): boolean {
  const [q, scale, zero] = inputs.map((value) => value.constant);
  if (!q || !scale || !zero || scale.dtype !== "float32") return false;
  const symmetric = zero.numbers().every((point) => point === 0);
  if (q.dtype === "float16") return symmetric && scale.numbers().every((factor) => factor === 1);
  const normal = scale.numbers().every((factor) => factor >= 2 ** -126 && factor < Infinity);
  return normal && (scale.size === 1 ? q.dtype === "int8" || q.dtype === "uint8" : q.dtype === "int8" && symmetric);
}

export function storedWeight(x: Value): Node<"dequantize"> | undefined {
  const node = producedBy(x, "dequantize");
  return node && isStoredWeight(node) ? node : undefined;
}

export const isWeight = (x: Value): boolean => !!x.constant || !!storedWeight(x);

function storedLevels(s: Selector, { inputs, attrs }: Node<"dequantize">, perm: readonly number[]): Value {
  const [q, scale, zero] = inputs.flatMap((value) => value.constant ?? []);
  const quantization = {
    scale: scale.numbers(),
    zeroPoint: zero.numbers(),
    quantizedDimension: scale.size > 1 ? perm.indexOf(attrs.axis) : 0,
  };
  return s.constant(s.transposed(q, perm), q.dtype === "float16" ? undefined : quantization);
}

/** A layer that takes floats and is given its weights' integers is a dynamic kernel. */
export function dynamicWeights(s: Selector, x: Value, perm: readonly number[]): Value | undefined {
  const stored = storedWeight(x);
  return stored?.attrs.dynamic ? s.once(x, `levels ${perm}`, () => storedLevels(s, stored, perm)) : undefined;
}

export function dequantized(s: Selector, node: Node<"dequantize">, perm: readonly number[]): Value {
  const stored = storedLevels(s, node, perm);
  return s.op("DEQUANTIZE", [stored], { dtype: "float32", shape: stored.shape });
}

export function transposedWeights(s: Selector, x: Value, perm: readonly number[]): Value {
  if (isIdentity(perm)) return x;
  return s.once(x, `transposed ${perm}`, () => {
    const stored = storedWeight(x);
    if (stored) return dequantized(s, stored, perm);
    if (x.constant) return s.constant(s.transposed(x.constant, perm));
    return s.op("TRANSPOSE", [x, s.ints(perm)], { dtype: x.dtype, shape: permute(x.shape, perm) });
  });
}

/** A bias, or zeros, because not every kernel takes an absent one. */
export function biasOrZeros(s: Selector, bias: Value | undefined, channels: Dim): Value {
  return bias ?? s.constant(Tensor.generate("float32", [Number(channels)], () => 0));
}
