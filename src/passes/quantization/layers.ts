/** Builds a node that has weights, with those rounded. */
import type { Call, Node, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Calibration } from "./calibration.js";
import { fromLevels, type Grid } from "./grid.js";
import type { RoundedWeights } from "./round-weights.js";
import type { DynamicSpan } from "./scheme.js";
import type { Weights } from "./weights.js";

const zerosLike = (scales: Tensor, dtype: "int8" | "int32") => Tensor.generate(dtype, scales.shape, () => 0);

/** With one scale for the table, a target can look the integers up, and turn just those rows into floats. */
function lookUp(b: Builder, call: Call<"gather">, { levels, scales }: RoundedWeights): Value {
  const rowsOf = (table: Value) => b.op("gather", [table, call.inputs[1]], call.attrs);
  const column = levels.shape.map((size, axis) => (axis === 0 ? size : 1));
  const rows = rowsOf(fromLevels(b, b.constant(levels), { dtype: "int8", scale: 1, zero: 0 }));
  return b.mul(rows, scales.size > 1 ? rowsOf(b.constant(scales.reshape(column))) : b.constant(scales));
}

/** An int8 kernel adds its bias to the sum of the products, and so takes it in the product of their scales. */
function integerBias(b: Builder, bias: Tensor, input: Grid, weightScales: Tensor): Value {
  const scales = Tensor.generate("float32", weightScales.shape, (i) => input.scale * weightScales.numeric[i]);
  const levels = Tensor.generate("int32", bias.shape, (i) =>
    Math.round(bias.numeric[i] / scales.numeric[i % scales.size]),
  );
  const operands = [levels, scales, zerosLike(scales, "int32")].map((tensor) => b.constant(tensor));
  return b.op("dequantize", operands, { axis: 0 });
}

export interface LayerForm {
  /** The weights to round, by slot. */
  readonly weights: ReadonlyMap<number, Weights>;
  /** Has the target take its dynamic kernel. */
  readonly dynamic?: boolean;
  /** The 8-bit grid of the first operand. */
  readonly input?: Grid;
}

export function withRoundedWeights(
  b: Builder,
  call: Call,
  node: Node,
  calibration: Calibration,
  { weights, dynamic, input }: LayerForm,
): readonly Value[] {
  const inputs = [...call.inputs];
  for (const [slot, each] of weights) {
    const rounded = calibration.weights.get(each);
    if (!rounded) throw new Error("Weights have not been rounded");
    if (call.op === "gather") return [lookUp(b, call, rounded)];
    const { levels, scales } = rounded;
    const operands = [levels, scales, zerosLike(scales, "int8")].map((tensor) => b.constant(tensor));
    inputs[slot] = b.op("dequantize", operands, { axis: each.axis, ...(dynamic && { dynamic }) });

    const drift = calibration.drifts.get(node);
    const bias = call.inputs[2]?.constant;
    if (!drift || !bias) continue;
    const corrected = Tensor.generate("float32", bias.shape, (i) => bias.numeric[i] - drift[i]);
    inputs[2] = input ? integerBias(b, corrected, input, scales) : b.constant(corrected);
  }
  return b.emit({ ...call, inputs } as Call);
}

/** What a dynamic kernel does to its operand, in floats. */
export function roundDynamically(b: Builder, x: Value, span: DynamicSpan): Value {
  const first = { row: x.rank - 1, "symmetric row": x.rank - 1, item: 1, whole: 0 }[span];
  const axes = indices(x.rank).slice(first);
  const high = b.relu(b.reduce("max", x, axes, true));
  const low = b.min(b.reduce("min", x, axes, true), 0);
  const width = span === "symmetric row" ? b.mul(b.max(high, b.neg(low)), 2) : b.sub(high, low);
  const step = b.max(b.div(width, 255), 2 ** -100);
  return b.mul(b.op("round", [b.div(x, step)]), step);
}
