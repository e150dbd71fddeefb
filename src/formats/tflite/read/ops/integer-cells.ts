/** LiteRT's integer LSTM holds its sums and its cell in 16 bits, which saturate. A model may have come to depend on that. */
import { producedBy, splatOf, type Value } from "../../../../graph/graph.js";
import { repeated } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Grid } from "../../../../passes/quantization/grid.js";
import type { Operator } from "./table.js";

/** A gate's sum has 12 bits behind the point. It saturates after the input's terms, and again after the output's. */
export const LARGEST_GATE = 8;

export interface IntegerLimits {
  /** The largest magnitude of the cell. */
  readonly cell: number;
  /** Each step's output is rounded to it. */
  readonly output: Grid;
}

/** `state` is the position of the output's state among the inputs, which the cell's follows. */
export function integerLimits(node: Operator, state: number): IntegerLimits | undefined {
  const [output, cell] = [state, state + 1].map((slot) => node.scalingAt(slot));
  if (!output || cell?.zero.dtype !== "int16") return undefined;
  return {
    cell: 2 ** 15 * cell.scale.numeric[0],
    output: { dtype: output.zero.dtype, scale: output.scale.numeric[0], zero: output.zero.numeric[0] },
  };
}

/** The gates' weights, one below the other. Those that are stored in int8 stay so, with a scale for each row. */
export function joinRows(b: Builder, parts: readonly Value[]): Value {
  const stored = parts.flatMap((part) => producedBy(part, "dequantize") ?? []);
  const isPlain = stored.every(
    ({ inputs: [levels, scale, zero] }) => levels.constant?.dtype === "int8" && scale.rank === 0 && splatOf(zero) === 0,
  );
  if (stored.length < parts.length || !isPlain) return b.concat(parts, 0);
  const levels = b.concat(
    stored.map(({ inputs }) => inputs[0]),
    0,
  );
  const scales = stored.flatMap(({ inputs: [own, scale] }) =>
    repeated(scale.constant?.numeric[0] ?? 1, Number(own.shape[0])),
  );
  return b.op(
    "dequantize",
    [
      levels,
      b.vector(scales, "float32"),
      b.vector(
        scales.map(() => 0),
        "int8",
      ),
    ],
    { axis: 0 },
  );
}
