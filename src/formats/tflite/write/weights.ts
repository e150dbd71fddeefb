/** Weights as kernels want them: in their own order of axes, and behind a DEQUANTIZE if they are stored small. */
import type { Dim } from "../../../graph/dim.js";
import { type Node, producedBy, type Value } from "../../../graph/graph.js";
import { isIdentity, permute } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { SubgraphWriter } from "./subgraph.js";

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

export function dequantized(w: SubgraphWriter, { inputs, attrs }: Node<"dequantize">, perm: readonly number[]): Value {
  const [q, scale, zero] = inputs.flatMap((value) => value.constant ?? []);
  const quantization = {
    scale: scale.numbers(),
    zeroPoint: zero.numbers(),
    quantizedDimension: scale.size > 1 ? perm.indexOf(attrs.axis) : 0,
  };
  const stored = w.constant(w.file.transposed(q, perm), q.dtype === "float16" ? undefined : quantization);
  return w.op("DEQUANTIZE", [stored], { dtype: "float32", shape: stored.shape });
}

export function transposedWeights(w: SubgraphWriter, x: Value, perm: readonly number[]): Value {
  if (isIdentity(perm)) return x;
  return w.once(x, `transposed ${perm}`, () => {
    const stored = storedWeight(x);
    if (stored) return dequantized(w, stored, perm);
    if (x.constant) return w.constant(w.file.transposed(x.constant, perm));
    return w.op("TRANSPOSE", [x, w.ints(perm)], { dtype: x.dtype, shape: permute(x.shape, perm) });
  });
}

const MAX_FLOAT16 = 65504;

/**
 * A bias, or zeros, because not every kernel takes an absent one. Beside float16 weights it is rounded to float16
 * too: XNNPACK takes the op only then, and it runs three times slower without.
 */
export function biasFor(w: SubgraphWriter, [, weights, given]: readonly Value[], channels: Dim): Value {
  const bias = given ?? w.constant(Tensor.generate("float32", [Number(channels)], () => 0));
  const values = storedWeight(weights)?.inputs[0].dtype === "float16" ? bias.constant?.numbers() : undefined;
  if (!values?.every((value) => Math.abs(value) <= MAX_FLOAT16)) return bias;
  return w.once(bias, "float16", () =>
    w.op("DEQUANTIZE", [w.constant(Tensor.of("float16", [values.length], values))], bias),
  );
}
