/** The rounding that quantisation-aware training puts into float models. Ranges broadcast against `x`. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../builder/builder.js";

export const roundHalfUp = (b: Builder, x: Value): Value => b.floor(b.add(x, 0.5));

export interface Levels {
  /**
   * - `shifted`: the levels run from 0 and cover the range, which is first shifted so that zero is a level.
   * - `signed`, `unsigned`: they are multiples of the smallest step at which such integers cover the range.
   */
  readonly kind: "shifted" | "signed" | "unsigned";
  readonly bits: number;
  /** Drops the lowest level, except of unsigned ones. */
  readonly narrow: boolean;
  readonly halfUp: boolean;
}

/** real = step · (level - zero), for levels from `first` to `last`. */
interface Steps {
  readonly first: number;
  readonly last: number;
  readonly step: Value;
  /** 1 / step, as the source rounds it. */
  readonly perUnit: Value;
  readonly zero: Value;
}

export function stepsOf(b: Builder, [min, max]: readonly Value[], { kind, bits, narrow }: Levels): Steps {
  const lowest = kind === "signed" ? -(2 ** (bits - 1)) : 0;
  const first = lowest + Number(narrow && kind !== "unsigned");
  const last = lowest + 2 ** bits - 1;
  if (kind === "shifted") {
    const width = b.select(b.equal(min, max), 1, b.sub(max, min));
    const step = b.div(width, last - first);
    const zero = roundHalfUp(b, b.clip(b.sub(first, b.div(min, step)), first, last));
    return { first, last, step, perUnit: b.div(last - first, width), zero };
  }
  const reach = (level: number, bound: Value) => b.select(b.greater(b.mul(bound, level), 0), b.div(level, bound), 3e38);
  const fromMin = b.less(reach(first, min), reach(last, max));
  const step = b.select(fromMin, b.div(min, first), b.div(max, last));
  return {
    first,
    last,
    step,
    perUnit: b.min(reach(first, min), reach(last, max)),
    zero: b.zeros(step.shape, step.dtype),
  };
}

export function roundInFloats(b: Builder, x: Value, range: readonly Value[], levels: Levels): Value {
  const { first, last, step, perUnit, zero } = stepsOf(b, range, levels);
  if (levels.kind !== "shifted") {
    const level = b.clip(b.mul(x, perUnit), first, last);
    return b.mul(levels.halfUp ? roundHalfUp(b, level) : b.op("round", [level]), step);
  }
  const low = b.mul(b.sub(first, zero), step);
  const high = b.mul(b.sub(last, zero), step);
  const level = b.mul(b.sub(b.max(b.min(x, high), low), low), perUnit);
  // An empty range, as before training, gives zeros.
  return b.mul(roundHalfUp(b, b.sub(level, b.sub(zero, first))), b.select(b.equal(range[0], range[1]), 0, step));
}

/** A rounding to 8 bits over fixed ranges is one op, which a target may turn into integer kernels. */
export function fakeQuantize(b: Builder, x: Value, range: readonly Value[], levels: Levels): Value {
  const isFixed = levels.bits === 8 && x.dtype === "float32" && range.every(({ constant }) => constant);
  return isFixed ? b.op("fake_quantize", [x, ...range], levels) : roundInFloats(b, x, range, levels);
}

export const shiftedLevels = (bits: number, narrow: boolean): Levels => ({
  kind: "shifted",
  bits,
  narrow,
  halfUp: true,
});
