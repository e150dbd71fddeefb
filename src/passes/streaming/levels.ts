/** What a quantised source keeps between calls lies on its levels. Rounding that again changes nothing, and keeps it in integers. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { roundingBehind } from "../quantization/layer-sources.js";

/** The rounding behind a value, if it has one scale. */
function levelsOf(x: Value) {
  const rounding = roundingBehind(x);
  return rounding?.inputs.slice(1).every(({ rank }) => rank === 0) ? rounding : undefined;
}

export const isOnLevels = (x: Value): boolean => levelsOf(x) !== undefined;

/** `x` holds only zeros and elements of `model`. */
export function roundedLike(b: Builder, x: Value, model: Value): Value {
  const rounding = levelsOf(model);
  if (!rounding || levelsOf(x)) return x;
  const scaling = rounding.inputs.slice(1);
  if (rounding.op === "fake_quantize") return b.op(rounding.op, [x, ...scaling], rounding.attrs);
  return b.op("dequantize", [b.op("quantize", [x, ...scaling], { axis: 0 }), ...scaling], { axis: 0 });
}
