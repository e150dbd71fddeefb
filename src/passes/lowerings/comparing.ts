/** For targets that cannot read at computed positions, or sort. Each position is compared with the one that is wanted. */
import { extremes } from "../../graph/dtype.js";
import { refuse } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import { largestFinite } from "../../ops/recipes/special.js";
import { around } from "../../ops/strided.js";
import type { Lowering } from "../capabilities.js";
import { liesWithin } from "./bounds.js";
import { computableDType } from "./small-integers.js";

/** A tensor of 64 MB. */
const MOST_COMPARISONS = 2 ** 24;
const MOST_ROUNDS = 128;

/** The targets that need this hold an int64 in 32 bits. */
const lowestOf = ({ dtype }: Value) => extremes(dtype === "int64" ? "int32" : dtype)[0];

/** gather(x[n], i[m])   →   reduce_max(select(i[m, 1] == range(n), x, lowest)) */
export const gatherByComparing: Lowering = (b, call, { outputs: [y] }, { name }) => {
  if (call.op !== "gather" || call.attrs.negative || !isStatic(y.shape)) return undefined;
  const [x, positions] = call.inputs;
  if (!isStatic(x.shape)) return undefined;
  const wide = b.cast(x, computableDType(x.dtype));
  const [outer, size, inner] = around(x.shape, call.attrs.axis);
  const comparisons = countOf(y.shape) * size;
  if (comparisons > MOST_COMPARISONS) {
    refuse(`${name} gathers from a computed tensor by comparing, and this would take ${comparisons} comparisons`);
  }
  const wanted = b.reshape(b.cast(positions, "int32"), [1, -1, 1, 1]);
  const hits = b.equal(wanted, b.reshape(b.cast(b.range(size), "int32"), [1, 1, size, 1]));
  const candidates = b.select(hits, b.reshape(wide, [outer, 1, size, inner]), lowestOf(wide));
  return b.cast(b.reshape(b.reduce("max", candidates, [2], true), y.shape), x.dtype);
};

/** The largest element that is not `taken` along the last axis, and its first position, as a float. */
function nextLargest(b: Builder, x: Value, positions: Value, taken: Value) {
  const value = b.reduce("max", b.select(taken, lowestOf(x), x), [-1], true);
  const isCandidate = b.and(b.not(taken), b.equal(x, value));
  const position = b.reduce("min", b.select(isCandidate, positions, Number(x.shape.at(-1))), [-1], true);
  return { value, position };
}

/** Takes the largest element k times over. */
export const topKByRounds: Lowering = (b, call, { outputs: [y] }, { name }) => {
  if (call.op !== "top_k" || !call.attrs.largest || call.attrs.axis !== y.rank - 1 || !isStatic(y.shape))
    return undefined;
  const [given] = call.inputs;
  const k = y.shape[y.rank - 1];
  if (k > MOST_ROUNDS) refuse(`${name} finds no more than the top ${MOST_ROUNDS}, and this asks for ${k}`);
  const wide = b.cast(given, computableDType(given.dtype));
  // A kernel's maximum starts from the lowest finite float, so -∞ would never equal it.
  const lowest = -largestFinite("float32");
  const isRaised = wide.dtype === "float32" && !liesWithin(wide, lowest, Infinity);
  const x = isRaised ? b.max(wide, lowest) : wide;
  const positions = b.cast(b.range(x.shape[x.rank - 1]), "float32");
  let taken = b.scalar(false, "bool");
  const found = indices(k).map(() => {
    const next = nextLargest(b, x, positions, taken);
    taken = b.or(taken, b.equal(positions, next.position));
    return next;
  });
  const givenAt = (position: Value) => b.sum(b.select(b.equal(positions, position), wide, 0), [-1], true);
  const values = found.map(({ value, position }) => (isRaised ? givenAt(position) : value));
  const places = found.map(({ position }) => position);
  return [b.cast(b.concat(values, -1), given.dtype), b.cast(b.concat(places, -1), "int64")];
};
