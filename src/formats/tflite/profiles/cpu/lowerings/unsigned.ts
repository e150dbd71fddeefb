/**
 * Computes on uint64 with int64 ops, since builtins can only relabel the one as the other. Sums, products and
 * bits are the same in both. Adding 2^63 carries the unsigned order over to the signed one.
 */
import { isFloat } from "../../../../../graph/dtype.js";
import type { Call, OpName, Value } from "../../../../../graph/graph.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import { definitionOf } from "../../../../../ops/index.js";
import type { Lowering } from "../../../../../passes/capabilities.js";

const TOP_BIT = -(2n ** 63n);
const SAME_BITS = new Set<OpName>([
  "add",
  "sub",
  "mul",
  "neg",
  "bit_xor",
  "select",
  "one_hot",
  "reduce_sum",
  "reduce_prod",
  "cum_sum",
  "matmul",
]);
const ORDERED = new Set<OpName>([
  "equal",
  "not_equal",
  "less",
  "less_equal",
  "min",
  "max",
  "reduce_min",
  "reduce_max",
  "arg_min",
  "arg_max",
  "top_k",
]);

const flipped = (b: Builder, x: Value) => b.add(x, TOP_BIT);

/** Halves the dividend so that it is positive, divides, and corrects the last bit. */
function quotient(b: Builder, x: Value, y: Value): Value {
  const half = b.add(b.floorDiv(x, 2), b.select(b.less(x, 0), TOP_BIT, 0));
  const even = b.select(b.less(y, 0), 0, b.mul(b.div(half, y), 2));
  const rest = b.sub(x, b.mul(even, y));
  return b.add(even, b.cast(b.lessEqual(flipped(b, y), flipped(b, rest)), "int64"));
}

function cast(b: Builder, { inputs: [x], attrs: { to } }: Call<"cast">): Value | undefined {
  if (x.dtype === "int64" || to === "int64" || to === "float64") return undefined;
  if (to === "uint64") {
    if (!isFloat(x.dtype)) return b.cast(b.cast(x, "int64"), to);
    return b.cast(b.cast(b.select(b.less(x, 2 ** 63), x, b.sub(x, 2 ** 64)), "int64"), to);
  }
  const signed = b.cast(x, "int64");
  if (!isFloat(to)) return b.cast(signed, to);
  const float = b.cast(signed, "float32");
  return b.cast(b.select(b.less(signed, 0), b.add(float, 2 ** 64), float), to);
}

export const lowerUint64: Lowering = (b, call, node) => {
  const { op, inputs } = call;
  if (![...inputs, ...node.outputs].some(({ dtype, list }) => dtype === "uint64" && !list)) return undefined;
  if (call.op === "cast") return cast(b, call);
  const inInt64 = (compute: (operands: Value[]) => readonly Value[], map = (x: Value) => x) =>
    compute(inputs.map((x) => (x.dtype === "uint64" ? map(b.cast(x, "int64")) : x))).map((y, i) =>
      node.outputs[i].dtype === "uint64" ? b.cast(map(y), "uint64") : y,
    );
  const same = (operands: Value[]) => b.emit({ ...call, inputs: operands });
  if (definitionOf(call).moves || SAME_BITS.has(op)) return inInt64(same);
  if (ORDERED.has(op)) return inInt64(same, (x) => flipped(b, x));
  return op === "div" ? inInt64(([x, y]) => [quotient(b, x, y)]) : undefined;
};
