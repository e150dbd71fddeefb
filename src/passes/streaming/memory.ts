/** The states of a streaming model. Each starts at zero. */
import * as D from "../../graph/dim.js";
import type { DType } from "../../graph/dtype.js";
import { refuse } from "../../graph/errors.js";
import { nextState, type Value } from "../../graph/graph.js";
import { indices, invert, permute, type Shape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { type Layout, layoutPerm, spatialAxes } from "../../ops/windows.js";
import { Clock } from "./clock.js";
import { FIX_OTHERS } from "./timeline.js";

export interface State {
  /** What the call before has left. */
  readonly value: Value;
  leave(next: Value): void;
}

interface Kept {
  readonly name: string;
  readonly input: Value;
  readonly next: Value;
}

export interface MemoryOptions {
  /** The names of the model's inputs and outputs. */
  readonly taken: readonly string[];
  /** The layout of the source's convolutions, and that of the target's. Past frames are kept in the target's. */
  readonly layouts?: readonly [Layout, Layout];
  /** The target's recurrent layers have their states with a first axis of size 1. */
  readonly stacksStates?: boolean;
  /** The target cannot select, and has no NaN. */
  readonly onlyIntegers?: boolean;
  /** The source computes in integers. */
  readonly isQuantized: boolean;
  /** How many of the first calls have to be told apart. */
  readonly startCalls: number;
}

/** A user has to know a state's shape from the inputs', so each size is a number or one of theirs. `33*batch` becomes two axes. */
function declaredSizes(size: D.Dim): D.Dim[] {
  const declared = D.asDeclared(size);
  if (typeof declared === "number") return [declared];
  const [{ coefficient, atoms }, ...others] = declared.terms;
  const factors = atoms.map(D.fromAtom);
  const isProduct = others.length === 0 && factors.every((factor) => D.nameOf(factor) !== undefined);
  if (!isProduct) return refuse("the size of its state is not that of any input's axis", FIX_OTHERS);
  return coefficient === 1 ? factors : [...factors, coefficient];
}

const MOST_NAME_WORDS = 4;

export class Memory {
  readonly clock: Clock;
  /** The source's own states, by their inputs in its graph, where `next` is too. */
  readonly inherited = new Map<Value, State & { readonly next: Value }>();
  /** By a chunk: the frames that have been put before it, which other readers may share. */
  readonly recalled = new Map<Value, { frames: Value; axis: number; delay: number; count: number; isQuiet: boolean }>();
  readonly #kept: Kept[] = [];
  readonly #taken: Set<string>;
  #isInRegion = false;

  constructor(
    private readonly b: Builder,
    private readonly options: MemoryOptions,
  ) {
    this.#taken = new Set(options.taken);
    this.clock = new Clock(b, (name, dtype, shape) => this.#open(name, dtype, shape), options);
  }

  /** A state of the node in hand, which holds its `role`. */
  open(role: string, dtype: DType, shape: Shape): State {
    const words = this.b.origin.split(/[^A-Za-z0-9]+/).filter(Boolean);
    return this.#open([...words.slice(-MOST_NAME_WORDS), role].join("_").replace(/^\d/, "state_$&"), dtype, shape);
  }

  /** A state of a recurrent layer. */
  openCell(role: string, dtype: DType, shape: Shape): State {
    const { b } = this;
    if (!this.options.stacksStates) return this.open(role, dtype, shape);
    const state = this.open(role, dtype, [1, ...shape]);
    return { value: b.squeeze(state.value, [0]), leave: (next) => state.leave(b.unsqueeze(next, [0])) };
  }

  /** A state for past frames of `x`. */
  openFrames(x: Value, axis: number, count: number): State {
    const { b } = this;
    const { layouts } = this.options;
    const isImage = layouts && x.rank > 2 && spatialAxes(layouts[0], x.rank).includes(axis);
    const perm = isImage ? layoutPerm(...layouts, x.rank) : indices(x.rank);
    const state = this.open("past", x.dtype, permute(x.shape.with(axis, count), perm));
    return { value: b.transpose(state.value, invert(perm)), leave: (next) => state.leave(b.transpose(next, perm)) };
  }

  /** Builds the body of a loop or a branch, which keeps nothing between calls. */
  inRegion<T>(build: () => T): T {
    const outer = this.#isInRegion;
    this.#isInRegion = true;
    try {
      return build();
    } finally {
      this.#isInRegion = outer;
    }
  }

  /** The states on which the outputs depend, in this call or a later one. */
  statesBehind(outputs: readonly Value[]): Kept[] {
    const byInput = new Map(this.#kept.map((state) => [state.input, state]));
    const needed = new Set(outputs);
    for (const value of needed) {
      const next = byInput.get(value)?.next;
      for (const earlier of next ? [next] : (value.producer?.inputs ?? [])) needed.add(earlier);
    }
    return this.#kept.filter(({ input }) => needed.has(input));
  }

  ensureOutsideRegion(): void {
    if (this.#isInRegion) refuse("it works along time inside a branch, or inside a loop over something else");
  }

  #open(wanted: string, dtype: DType, shape: Shape): State {
    const { b } = this;
    this.ensureOutsideRegion();
    if (dtype === "string") refuse("it would have to keep strings between calls");
    const declared = shape.flatMap(declaredSizes);
    const isTaken = (name: string) => this.#taken.has(name) || this.#taken.has(nextState(name));
    let name = wanted;
    for (let count = 2; isTaken(name); count++) name = `${wanted}${count}`;
    this.#taken.add(name).add(nextState(name));
    const input = b.input({ dtype, shape: declared }, name);
    return {
      value: b.reshape(input, shape),
      leave: (next) => this.#kept.push({ name, input, next: b.reshape(next, declared) }),
    };
  }
}
