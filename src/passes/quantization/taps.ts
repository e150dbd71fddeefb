/** The figures that calibration takes. */
import type { Call, Node, Value } from "../../graph/graph.js";
import { indices, movingAxis } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Range } from "./grid.js";
import type { Tap } from "./observe.js";

const flat = (b: Builder, x: Value) => b.reshape(x, [-1]);

/** [positions, channels] */
function asRows(b: Builder, x: Value, axis: number, channels: number): Value {
  return b.reshape(b.transpose(x, movingAxis(x.rank, axis, x.rank - 1)), [-1, channels]);
}

const countOf = (b: Builder, x: Value) => b.cast(b.dims([b.size(x, 0)]), "float32");

/** The greatest element, and the least one negated. */
export const extremesTap = (value: Value): Tap => ({
  value,
  size: 2,
  combine: "max",
  measure(b, x) {
    const [high, low] = (["max", "min"] as const).map((kind) => b.reduce(kind, flat(b, x), [0], true));
    return b.concat([high, b.neg(low)], 0);
  },
});

/** The number of elements. */
export const countTap = (value: Value): Tap => ({
  value,
  size: 1,
  combine: "add",
  measure: (b, x) => countOf(b, flat(b, x)),
});

/** For each of the narrower ranges, the sum of the squares of what it would cut off from `whole`. */
export const clippingTap = (value: Value, whole: Range, narrower: readonly Range[]): Tap => ({
  value,
  size: narrower.length,
  combine: "add",
  measure(b, x) {
    const needed = b.clip(flat(b, x), whole.low, whole.high);
    const losses = narrower.map(({ low, high }) => {
      const lost = b.sub(needed, b.clip(needed, low, high));
      return b.sum(b.mul(lost, lost), [0], true);
    });
    return b.concat(losses, 0);
  },
});

/** Of what a layer takes: the number of positions, each channel's sum, and each block's sums of products of two channels. */
export function momentsTap(layer: Node, axis: number, blocks: readonly number[]): Tap {
  const channels = blocks.reduce((sum, size) => sum + size, 0);
  return {
    value: layer.outputs[0],
    size: blocks.reduce((sum, size) => sum + size * size, 1 + channels),
    combine: "add",
    measure(b, _, [x]) {
      const rows = asRows(b, x, axis, channels);
      const products = b
        .split(rows, 1, blocks)
        .map((block) => flat(b, b.op("matmul", [block, block], { transposeA: true, transposeB: false })));
      return b.concat([countOf(b, rows), b.sum(rows, [0]), ...products], 0);
    },
  };
}

/** The number of positions, and each channel's sum of what the `error` of a layer's weights adds to its result. */
export function driftTap(layer: Node, axis: number, error: Tensor): Tap {
  const [y] = layer.outputs;
  const channels = Number(y.shape[axis]);
  return {
    value: y,
    size: 1 + channels,
    combine: "add",
    measure(b, _, [x]) {
      const inputs = [x, b.constant(error), b.zeros([channels], "float32")];
      const [drift] = b.emit({ ...layer, inputs } as Call);
      const others = indices(drift.rank).filter((other) => other !== axis);
      return b.concat([b.div(countOf(b, flat(b, drift)), channels), b.sum(drift, others)], 0);
    },
  };
}

/** Each channel's largest magnitude. */
export const peaksTap = (value: Value, axis: number): Tap => ({
  value,
  size: Number(value.shape[axis]),
  combine: "max",
  measure: (b, x) =>
    b.reduce(
      "max",
      b.abs(x),
      indices(x.rank).filter((other) => other !== axis),
    ),
});
