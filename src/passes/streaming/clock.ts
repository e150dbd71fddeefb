/** Tells a streaming model how far it has come, from states that start at zero. */
import { type DType, isFloat } from "../../graph/dtype.js";
import { splatOf, type Value } from "../../graph/graph.js";
import { indices, repeated, type Shape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { type Grid, roundTo } from "../quantization/grid.js";
import type { Stream } from "./flow.js";
import { isOnLevels, roundedLike } from "./levels.js";
import type { MemoryOptions, State } from "./memory.js";

/** The count stops here, short of the end of int32. */
const MOST_CALLS = 2 ** 31 - 2;

const FLAG_GRID: Grid = { dtype: "int8", scale: 1, zero: 0 };

/** The first call in which a position of the chunks holds a step of the sequence. */
export const firstCallAt = ({ steps, delay }: Stream, position: number): number =>
  Math.max(Math.ceil((delay - position) / steps), 0);

export class Clock {
  /** How many of the first calls have been asked about. The graph is right only if the options allow for as many. */
  startCalls = 0;
  #flags?: Value;
  #calls?: Value;

  constructor(
    private readonly b: Builder,
    private readonly open: (name: string, dtype: DType, shape: Shape) => State,
    private readonly options: Pick<MemoryOptions, "startCalls" | "onlyIntegers" | "isQuantized">,
  ) {}

  /** The number of earlier calls, as int32. */
  calls(): Value {
    if (this.#calls) return this.#calls;
    const { b } = this;
    const { value, leave } = this.open("stream_calls", "int32", [1]);
    leave(b.add(b.min(value, MOST_CALLS - 1), 1));
    this.#calls = value;
    return value;
  }

  /** `x` from a given call on, and `otherwise` before it. There is one call for all of `x`, or one for each position along `axis`. */
  since(calls: readonly number[], x: Value, otherwise: Value, axis = 0): Value {
    const { b } = this;
    const last = calls.reduce((most, call) => Math.max(most, call), 0);
    if (last === 0 || x === otherwise) return x;
    this.startCalls = Math.max(this.startCalls, last);
    const known = calls.map((call) => Math.min(call, this.options.startCalls));
    const picks = known.every((call) => call === known[0]) ? known.slice(0, 1) : known;
    const shape = repeated(1, x.rank).map((one, i) => (i === axis ? picks.length : one));
    const flags = this.#rounded(b.reshape(b.gather(this.#begun(), b.vector(picks)), shape));
    // What comes before the sequence may be NaN, which a product would keep.
    const multiplies = isOnLevels(x) || (this.options.onlyIntegers && isFloat(x.dtype));
    if (!multiplies) return b.select(b.greater(flags, 0.5), x, otherwise);
    const weight = b.cast(flags, x.dtype);
    const kept = roundedLike(b, b.mul(x, weight), x);
    return splatOf(otherwise) === 0 ? kept : b.add(kept, b.mul(otherwise, b.sub(1, weight)));
  }

  /** Part of a stream, which begins at position `from` of the chunk, with `fill` before the sequence's first step. */
  filled(x: Stream, part: Value, from: number, fill: Value): Value {
    const calls = indices(Number(part.shape[x.axis])).map((i) => firstCallAt(x, from + i));
    return this.since(calls, part, fill, x.axis);
  }

  #rounded(flags: Value): Value {
    return this.options.isQuantized ? roundTo(this.b, flags, FLAG_GRID) : flags;
  }

  /** Element `i` is 1 from call `i` on. Unlike a count, these flags stay exact in 8 bits and in float16. */
  #begun(): Value {
    if (this.#flags) return this.#flags;
    const { b } = this;
    const { startCalls } = this.options;
    const { value, leave } = this.open("stream_begun", "float32", [startCalls]);
    this.#flags = this.#rounded(b.concat([b.vector([1], "float32"), this.#rounded(value)], 0));
    leave(b.slice(this.#flags, 0, 0, startCalls));
    return this.#flags;
  }
}
