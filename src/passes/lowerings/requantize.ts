/**
 * For targets whose own quantised ops round differently, and which therefore spell `quantize` out. Its integers are
 * exact as floats, so a `dequantize` that follows takes those, and the pair needs no integer type.
 */
import { type Call, type Node, producedBy, type Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";

export function requantizeInFloats(b: Builder, call: Call, node: Node): Value | undefined {
  if (call.op !== "dequantize" || !producedBy(node.inputs[0], "quantize")) return undefined;
  const [q, scale, zero] = call.inputs;
  const floats = producedBy(q, "cast")?.inputs[0];
  return floats?.dtype === "float32"
    ? b.op("dequantize", [floats, scale, b.cast(zero, "float32")], call.attrs)
    : undefined;
}
