/**
 * Patterns over the ops that compute a value. A pattern gives its captures once for each way in which it matches,
 * so that a condition can turn one way down and take the next. A name that is captured twice has to be one thing.
 *
 *   mul(x, sigmoid(x))  matches  sigmoid(v)·v,  and captures  { x: v }
 */
import { type Call, type OpName, splatOf, Value } from "../../graph/graph.js";
import type { Tensor } from "../../graph/tensor.js";

/** A value, or the call at a rule's root, which has no result yet. */
export type Subject = Value | Call;

export interface Surroundings {
  /** The call that takes the subject as an operand. */
  readonly reader?: Call;
  /** Whether the value would still have to be computed if its reader were replaced. */
  isShared(value: Value): boolean;
}

export type NoCaptures = Record<never, never>;

/** `C` is what the pattern captures, and `K` the ops that it can have at its root. */
export class Pattern<C extends object, K extends OpName = OpName> {
  constructor(
    /** Empty for a pattern that takes a value whatever computes it. */
    readonly roots: readonly K[],
    readonly match: (subject: Subject, around: Surroundings) => readonly C[],
  ) {}

  /** Only the matches that pass a test. */
  where(test: (captures: C) => boolean): Pattern<C, K> {
    return new Pattern(this.roots, (subject, around) => this.match(subject, around).filter(test));
  }

  /** Adds captures that follow from the others. A match for which there are none is dropped. */
  with<E extends object>(derive: (captures: C) => E | undefined): Pattern<C & E, K> {
    return this.#adding(derive);
  }

  /** Keeps one capture, which frees the other names for the rest of a pattern. */
  only<N extends keyof C & string>(name: N): Pattern<Record<N, C[N]>, K> {
    return new Pattern(this.roots, (subject, around) =>
      this.match(subject, around).map((captures) => named(name, captures[name])),
    );
  }

  /** Captures the value itself. */
  as<N extends string>(name: N): Pattern<C & Record<N, Value>, K> {
    return this.#adding((_, subject) => (subject instanceof Value ? named(name, subject) : undefined));
  }

  /** Captures the call that computes the value, with its attributes and all its operands. */
  call<N extends string>(name: N): Pattern<C & Record<N, Call<K>>, K> {
    return this.#adding((_, subject) => {
      const call = callOf(subject, this.roots);
      return call && named(name, call);
    });
  }

  /** Only where nothing else needs the value, so that a rewrite does not have it computed twice. */
  single(): Pattern<C, K> {
    return new Pattern(this.roots, (subject, around) =>
      subject instanceof Value && around.isShared(subject) ? NONE : this.match(subject, around),
    );
  }

  #adding<E extends object>(derive: (captures: C, subject: Subject) => E | undefined): Pattern<C & E, K> {
    return new Pattern(this.roots, (subject, around) =>
      gathered(this.match(subject, around), (captures) => {
        const more = derive(captures, subject);
        return more ? joined(captures, more) : NONE;
      }),
    );
  }
}

const NONE: readonly never[] = [];

/** `flatMap`, without its cost: nearly all patterns are tried on nearly all nodes, and match once or not at all. */
function gathered<T, U>(items: readonly T[], each: (item: T) => readonly U[]): readonly U[] {
  let all: readonly U[] = NONE;
  for (const item of items) {
    const own = each(item);
    if (own.length > 0) all = all.length === 0 ? own : [...all, ...own];
  }
  return all;
}

export const named = <N extends string, T>(name: N, item: T) => ({ [name]: item }) as Record<N, T>;

/** Both sets of captures as one, unless they disagree on a name. */
function joined<A extends object, B extends object>(first: A, second: B): readonly (A & B)[] {
  for (const name in second) if (name in first && Reflect.get(first, name) !== second[name]) return NONE;
  return [Object.assign({}, first, second)];
}

/** The call behind a subject, if its op is one of `ops`. */
export function callOf<K extends OpName>(subject: Subject, ops: readonly K[]): Call<K> | undefined {
  const call: Call | undefined = subject instanceof Value ? subject.producer : subject;
  return call && (ops as readonly OpName[]).includes(call.op) ? (call as Call<K>) : undefined;
}

const UNCOUNTED: Surroundings = { isShared: () => true };

/** Every way in which a subject matches, outside a rule. Uses are not counted there, so nothing is `single`. */
export const matches = <C extends object>(pattern: Pattern<C>, subject: Subject): readonly C[] =>
  pattern.match(subject, UNCOUNTED);

/** A pattern that looks at a value, and not at what computes it. */
export function leaf<C extends object>(capture: (value: Value, around: Surroundings) => C | undefined) {
  return new Pattern<C, never>([], (subject, around) => {
    const captures = subject instanceof Value ? capture(subject, around) : undefined;
    return captures ? [captures] : NONE;
  });
}

/** Any value that passes a test. */
export const such = (test: (value: Value) => boolean) => leaf<NoCaptures>((value) => (test(value) ? {} : undefined));

/** That very value. */
export const is = (wanted: Value) => such((given) => given === wanted);

export const anything = such(() => true);

/** Any value, captured. */
export const value = <N extends string>(name: N) => leaf((given) => named(name, given));

export type Constant = Value & { readonly constant: Tensor };

export const isConstant = (given: Value): given is Constant => !!given.constant;

export const constant = <N extends string>(name: N) =>
  leaf((given) => (isConstant(given) ? named(name, given) : undefined));

/** The one number that an operand holds, if it does not change the shape of its reader's result. */
export function numberIn(operand: Value, reader: Call | undefined): number | undefined {
  if (operand.shape.some((size) => size !== 1)) return undefined;
  const addsAxes = operand.rank > 0 && reader?.inputs.every((other) => other === operand || other.rank < operand.rank);
  return addsAxes ? undefined : splatOf(operand);
}

/** One number that broadcasts nothing, captured. */
export const number = <N extends string>(name: N) =>
  leaf((given, { reader }) => {
    const found = numberIn(given, reader);
    return found === undefined ? undefined : named(name, found);
  });

/** A tensor of any shape that is exactly this number throughout. */
export const filledWith = (fill: number) => such((given) => splatOf(given) === fill);

/** A plain number stands for exactly that number, where it broadcasts nothing. */
export type Operand = Pattern<object> | number;

type CapturesOfOne<P> = P extends Pattern<infer C> ? C : NoCaptures;

export type CapturesOf<P> = P extends readonly [infer First, ...infer Rest]
  ? CapturesOfOne<First> & CapturesOf<Rest>
  : NoCaptures;

/** The first pattern's matches, and then those of the others. */
export function either<const P extends readonly Pattern<object>[]>(...patterns: P) {
  const roots = new Set<P[number]["roots"][number]>(patterns.flatMap((pattern) => pattern.roots));
  return new Pattern([...roots], (subject, around) =>
    gathered(patterns, (pattern) => pattern.match(subject, around) as readonly CapturesOfOne<P[number]>[]),
  );
}

/** One way to see a subject as made of operands. */
export interface Reading<E> {
  readonly operands: readonly Value[];
  readonly captures: E;
  /** The call that takes the operands, if one does. */
  readonly reader?: Call;
}

/** A pattern that reads its subject in any number of ways, and matches the operands of each reading in order. */
export function reading<K extends OpName, E extends object, const P extends readonly Operand[]>(
  roots: readonly K[],
  read: (subject: Subject, around: Surroundings) => readonly Reading<E>[],
  patterns: P,
): Pattern<E & CapturesOf<P>, K> {
  return new Pattern(roots, (subject, around) =>
    gathered(read(subject, around), ({ operands, captures, reader }) => {
      if (operands.length < patterns.length) return NONE;
      const inside = { reader, isShared: around.isShared };
      const found: (readonly object[])[] = [];
      for (let i = 0; i < patterns.length; i++) {
        found.push(matchOperand(patterns[i], operands[i], inside));
        if (found[i].length === 0) return NONE;
      }
      let ways: readonly object[] = [captures];
      for (const own of found) ways = gathered(ways, (earlier) => gathered(own, (more) => joined(earlier, more)));
      return ways as readonly (E & CapturesOf<P>)[];
    }),
  );
}

function matchOperand(pattern: Operand, operand: Value, around: Surroundings): readonly object[] {
  if (typeof pattern !== "number") return pattern.match(operand, around);
  return numberIn(operand, around.reader) === pattern ? [{}] : NONE;
}
