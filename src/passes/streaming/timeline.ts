/**
 * The sizes of a model whose sequence is long, and a whole number of chunks. With one symbol for the calls, each size that
 * depends on the sequence becomes a line, whose slope is the steps that a call gives:
 *
 *   time = 4·calls + 65536      floor_div(time - 3, 2) + 1   →   2·calls + 32767
 */
import * as D from "../../graph/dim.js";
import { refuse } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";

/** How many steps each call takes, by the name of a dynamic dimension. */
export type Chunks = ReadonlyMap<string, number>;

/** After `k` calls, the whole sequence has `steps·k + surplus` elements along an axis. */
export interface Length {
  readonly steps: number;
  readonly surplus: number;
}

/** No reader gives a dimension this name, as it says nothing. */
export const CALLS = D.symbol("*");

/** Longer than any window, so that each `max(size, 0)` is settled. */
const LONG = { steps: 2 ** 16, calls: 16 };

export const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

const isCalls = ({ key }: D.Atom) => key === CALLS.key;

export const grows = (size: D.Dim): boolean => D.symbolsOf(size).some(isCalls);

export const growingAxes = ({ shape }: Value): number[] => shape.flatMap((size, axis) => (grows(size) ? [axis] : []));

/** The one axis of a value that grows with the sequence. */
export function timeAxis(value: Value): number {
  const axes = growingAxes(value);
  if (axes.length > 1) refuse("it relates every step to every other, as full attention does");
  if (axes.length === 1) return axes[0];
  const isFixed = value.shape.flatMap(D.symbolsOf).every(({ name }) => name !== undefined);
  return isFixed
    ? refuse("it has one length of the sequence built in, as tracing a model can leave it")
    : refuse("the length of its result is known only when the model runs");
}

/** By what the chunks have to grow, so that a size is the same on each call. */
export function missingFactor(size: D.Dim): number {
  if (typeof size === "number") return 1;
  for (const atom of size.terms.flatMap(({ atoms }) => atoms)) {
    if (atom.kind === "symbol") continue;
    const inner = atom.operands.map(missingFactor).find((factor) => factor > 1);
    if (inner) return inner;
    const [dividend, divisor] = atom.operands;
    if (atom.kind !== "floor_div" || typeof dividend === "number") continue;
    const slope = dividend.terms.find(({ atoms }) => atoms.some(isCalls))?.coefficient;
    if (slope) return Number(divisor) / gcd(Math.abs(slope), Number(divisor));
  }
  return 1;
}

export class Timeline {
  /** The calls that are taken to have passed where the symbol is 0. */
  readonly #head: number;

  constructor(readonly chunks: Chunks) {
    this.#head = Math.max(Math.ceil(LONG.steps / Math.min(...chunks.values())), LONG.calls);
  }

  /** A size of the source, in terms of the calls. No other axis is empty, which settles the guards against that. */
  lengthened(size: D.Dim): D.Dim {
    return D.substitute(size, (symbol) => {
      const steps = this.chunks.get(symbol.name ?? "");
      return steps === undefined ? D.fromAtom({ ...symbol, low: 1 }) : D.mul(D.add(CALLS, this.#head), steps);
    });
  }

  /** Some numbers of calls, up to those of the long sequence. */
  shortCalls(): number[] {
    const calls = [1];
    while (calls[calls.length - 1] < this.#head) calls.push(Math.ceil(calls[calls.length - 1] * 1.5));
    return calls.slice(0, -1);
  }

  /** A size of the source, or a lengthened one, after so many calls. Each other dimension is taken to be 2. */
  sizeAfter(calls: number, size: D.Dim): D.Dim {
    return D.substitute(size, (symbol) => {
      if (isCalls(symbol)) return calls - this.#head;
      if (symbol.name === undefined) return D.UNKNOWN;
      return this.chunks.has(symbol.name) ? calls * Number(this.chunks.get(symbol.name)) : 2;
    });
  }

  /** A size may be the sequence's length times others, such as a batch. Those are the `factor`. */
  factored(size: D.Dim): Length & { factor: D.Dim } {
    const after = (calls: number) => D.substitute(size, (symbol) => (isCalls(symbol) ? calls : undefined));
    const slope = D.sub(after(1), after(0));
    const steps = typeof slope === "number" ? slope : (slope.terms[0]?.coefficient ?? 0);
    const factor = D.exactDiv(slope, steps);
    const start = factor === undefined ? undefined : D.exactDiv(after(0), factor);
    const isLine = D.same(size, D.add(D.mul(slope, CALLS), after(0)));
    if (factor === undefined || typeof start !== "number" || !isLine || steps < 1) {
      return refuse("its result does not grow by the same number of steps on each call");
    }
    return { steps, surplus: start - steps * this.#head, factor };
  }

  lengthOf(size: D.Dim): Length {
    const { factor, ...length } = this.factored(size);
    return factor === 1 ? length : refuse(MERGED, FIX_OTHERS);
  }
}

export const MERGED = "the steps share their axis with another, such as the batch";
export const FIX_OTHERS = "Fix the other sizes with --dim";
