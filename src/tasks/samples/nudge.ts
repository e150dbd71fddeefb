/** Inputs that differ from a sample's by a few rounding errors. They show how certain the source's own answer is. */
import type { Tensors } from "../../engines/engine.js";
import { type DType, isFloat } from "../../graph/dtype.js";
import type { Model } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import { findHints, type Hints } from "./hints.js";
import { Random } from "./random.js";
import type { Sample } from "./sampler.js";

/** The most that a value moves, as a share of its size. */
const shareOf = (dtype: DType) => (dtype === "float16" || dtype === "bfloat16" ? 2 ** -9 : 2 ** -18);
/** A made-up value moves as if it were at least this large, since it soon meets a bias that is. */
const LEAST_SIZE = 0.25;

export class Nudger {
  private readonly random = new Random(0);
  private readonly hints: Map<string, Hints>;

  constructor(model: Model) {
    this.hints = new Map(findHints(model.graph).map((hints, index) => [model.inputs[index], hints]));
  }

  /** `count` pairs of feeds, which lie on opposite sides of the sample's. There are none where no input is a float. */
  *around({ feed, isGiven }: Sample, count: number): Generator<Tensors> {
    if (![...feed.values()].some(({ dtype }) => isFloat(dtype))) return;
    for (let pair = 0; pair < count; pair++) {
      const moves = new Map([...feed].map(([name, x]) => [name, this.movesFor(name, x, isGiven ? 0 : LEAST_SIZE)]));
      for (const sign of [1, -1]) {
        yield new Map([...feed].map(([name, x]) => [name, moved(x, moves.get(name), sign)]));
      }
    }
  }

  private movesFor(name: string, x: Tensor, leastSize: number): Float64Array | undefined {
    const hints = this.hints.get(name);
    if (!isFloat(x.dtype) || !hints) return undefined;
    // What the model tests for is exact, and so are ids.
    const exact = new Set([0, ...hints.landmarks, ...hints.values].map((value) => Math.fround(Number(value))));
    const isExact = (value: number) => exact.has(Math.fround(value)) || (hints.whole && Number.isInteger(value));
    // Values that lie close together far from zero, such as timestamps, matter by their differences.
    const spread = spreadOf(x.numeric);
    const share = shareOf(x.dtype);
    return Float64Array.from(x.numeric, (value) => {
      if (!Number.isFinite(value) || isExact(value)) return 0;
      return share * Math.max(leastSize, Math.min(Math.abs(value), spread)) * (2 * this.random.uniform() - 1);
    });
  }
}

function spreadOf(values: Iterable<number>): number {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return high > low ? high - low : Infinity;
}

function moved(x: Tensor, moves: Float64Array | undefined, sign: number): Tensor {
  if (!moves) return x;
  const values = x.numeric;
  return Tensor.generate(x.dtype, x.shape, (i) => values[i] + sign * moves[i]);
}
