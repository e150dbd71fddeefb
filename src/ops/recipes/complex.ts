/** A complex tensor is held as floats, with a last axis of two. */
import { isFloat } from "../../graph/dtype.js";
import { ensure } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import { broadcastShapes } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { asArray, type OneOrMore } from "../definition.js";

/** The real and the imaginary part. */
export type Complex = readonly [Value, Value];

/** The builder undoes a `joinParts` before it, so a chain of complex ops never interleaves its parts. */
export function partsOf(b: Builder, z: Value): Complex {
  ensure(z.shape.at(-1) === 2, "an operand is not complex");
  return [b.gather(z, 0, z.rank - 1), b.gather(z, 1, z.rank - 1)];
}

export function joinParts(b: Builder, parts: Complex): Value {
  const shape = broadcastShapes(parts[0].shape, parts[1].shape);
  return b.stack(
    parts.map((part) => b.broadcast(part, shape)),
    -1,
  );
}

/** `z` as `size`·`unit`, where the larger part of `unit` is near 1, so that its square neither overflows nor vanishes. */
function normalized(b: Builder, [x, y]: Complex) {
  const limit = x.dtype === "float64" ? 1e300 : 1e37;
  const size = b.clip(b.max(b.abs(x), b.abs(y)), 1 / limit, limit);
  const [u, v] = [x, y].map((part) => b.div(part, size));
  return { size, unit: [u, v] as const, square: b.add(b.mul(u, u), b.mul(v, v)) };
}

export function magnitude(b: Builder, z: Complex): Value {
  const { size, square } = normalized(b, z);
  return b.mul(b.sqrt(square), size);
}

export const conjugate = (b: Builder, [x, y]: Complex): Complex => [x, b.neg(y)];

export function quotient(b: Builder, z: Complex, w: Complex): Complex {
  const { size, unit, square } = normalized(b, w);
  const [u, v] = conjugate(b, unit).map((part) => b.div(part, square));
  const [x, y] = product(b, z, [u, v]);
  return [b.div(x, size), b.div(y, size)];
}

/** `times` may be any product that distributes over sums, such as that of matrices. */
export function product(
  b: Builder,
  [x, y]: Complex,
  [u, v]: Complex,
  times = (p: Value, q: Value) => b.mul(p, q),
): Complex {
  return [b.sub(times(x, u), times(y, v)), b.add(times(x, v), times(y, u))];
}

/** An op that only moves or sums elements, applied to each part. Of its inputs, the floats are the complex ones. */
export function byParts(b: Builder, inputs: readonly Value[], apply: (parts: Value[]) => OneOrMore<Value>): Value[] {
  const [real, imaginary] = [0, 1].map((part) =>
    asArray(apply(inputs.map((x) => (isFloat(x.dtype) ? partsOf(b, x)[part] : x)))),
  );
  return real.map((x, i) => joinParts(b, [x, imaginary[i]]));
}
