/** Stored weights are rearranged while they are still integers, so that a layer reads its `dequantize` directly. */
import { type Node, producedBy, type Value } from "../graph/graph.js";
import { isStatic, type Shape } from "../graph/shape.js";
import { countOf } from "../graph/tensor.js";
import type { Builder } from "./builder/builder.js";

function storedBehind(x: Value): Node<"dequantize"> | undefined {
  const stored = producedBy(x, "dequantize");
  return stored?.inputs[0].constant ? stored : undefined;
}

export function transposeStored(b: Builder, x: Value, perm: readonly number[]): Value | undefined {
  const stored = storedBehind(x);
  if (!stored) return undefined;
  const [weights, ...scaling] = stored.inputs;
  const axis = Math.max(perm.indexOf(stored.attrs.axis), 0);
  return b.op("dequantize", [b.transpose(weights, perm), ...scaling], { ...stored.attrs, axis });
}

/** Undefined if the new shape has no axis for the scales. */
export function reshapeStored(b: Builder, x: Value, shape: Shape): Value | undefined {
  const stored = storedBehind(x);
  if (!stored || !isStatic(shape) || !isStatic(x.shape)) return undefined;
  const [weights, scale, zero] = stored.inputs;
  const before = countOf(x.shape.slice(0, stored.attrs.axis));
  const holdsScales = (size: number, axis: number) =>
    size === scale.shape[0] && countOf(shape.slice(0, axis)) === before;
  const axis = scale.rank === 0 ? 0 : shape.findIndex(holdsScales);
  return axis < 0 ? undefined : b.op("dequantize", [b.reshape(weights, shape), scale, zero], { ...stored.attrs, axis });
}
