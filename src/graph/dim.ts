/**
 * Symbolic sizes: integer polynomials over atoms. An atom is a symbol, which is never negative, or a function of
 * other sizes. Two sizes with the same key are equal whenever the model runs.
 *
 * Import this as a namespace: `D.add(D.mul(time, 2), 1)`.
 */
export type Dim = number | Expr;

export type Atom = { readonly key: string; readonly low: number; readonly high: number } & (
  | { readonly kind: "symbol"; readonly name?: string }
  | { readonly kind: "floor_div" | "min" | "max" | "broadcast"; readonly operands: readonly Dim[] }
);

export interface Term {
  readonly coefficient: number;
  readonly atoms: readonly Atom[];
}

/** `key` spells the product of the atoms. */
type KeyedTerm = Term & { readonly key: string };

export class Expr {
  constructor(
    readonly terms: readonly Term[],
    readonly key: string,
  ) {}

  toString(): string {
    return this.key;
  }
}

/** Nothing is known, not even that it equals itself. The builder turns it into a new symbol in a tensor's shape. */
export const UNKNOWN = new Expr([], "?");

/** Longer expressions teach nothing, and could grow without bound. */
const MAX_TYPED_KEY_LENGTH = 400;
/** What is computed from a tensor's sizes, such as its padding, names each several times. */
const MAX_KEY_LENGTH = 16 * MAX_TYPED_KEY_LENGTH;

/** Whether a formula is too long to stand in a type. */
export const isUnwieldy = (a: Dim): boolean =>
  typeof a !== "number" && a.key.length > MAX_TYPED_KEY_LENGTH && atomOf(a)?.kind !== "symbol";

/** A dimension of a model's input. Each `use` of one name is a size of its own. */
export function symbol(name: string, use = 0): Expr {
  const key = (/^[A-Za-z_]\w*$/.test(name) ? name : JSON.stringify(name)) + (use ? `#${use}` : "");
  return new Expr([{ coefficient: 1, atoms: [{ kind: "symbol", name, key, low: 0, high: Infinity }] }], key);
}

/** A size that is found only when the model runs. */
export function anonymous(id: number): Expr {
  const key = `?${id}`;
  return new Expr([{ coefficient: 1, atoms: [{ kind: "symbol", key, low: 0, high: Infinity }] }], key);
}

export const isKnown = (a: Dim): boolean => (typeof a === "number" ? Number.isSafeInteger(a) : a !== UNKNOWN);

export function same(a: Dim, b: Dim): boolean {
  return isKnown(a) && (typeof a === "number" || typeof b === "number" ? a === b : a.key === b.key);
}

/** The atom that `a` consists of, if it is nothing more. */
export function atomOf(a: Dim): Atom | undefined {
  if (typeof a === "number" || a.terms.length !== 1) return undefined;
  const [{ coefficient, atoms }] = a.terms;
  return coefficient === 1 && atoms.length === 1 ? atoms[0] : undefined;
}

/** The input dimension's name, if `a` is just that. */
export function nameOf(a: Dim): string | undefined {
  const atom = atomOf(a);
  return atom?.kind === "symbol" ? atom.name : undefined;
}

export function symbolsOf(a: Dim): (Atom & { kind: "symbol" })[] {
  const atoms = termsOf(a).flatMap((term) => term.atoms);
  return atoms.flatMap((atom) => (atom.kind === "symbol" ? [atom] : atom.operands.flatMap(symbolsOf)));
}

function termsOf(a: Dim): readonly Term[] {
  return typeof a === "number" ? [{ coefficient: a, atoms: [] }] : a.terms;
}

function byKey(a: { key: string }, b: { key: string }): number {
  if (a.key === b.key) return 0;
  return a.key < b.key ? -1 : 1;
}

const exact = (value: number): Dim => (Number.isSafeInteger(value) ? value + 0 : UNKNOWN);

function signOf(coefficient: number, first: boolean): string {
  if (first) return coefficient < 0 ? "-" : "";
  return coefficient < 0 ? " - " : " + ";
}

function unsignedText({ coefficient, key }: KeyedTerm): string {
  const factor = Math.abs(coefficient);
  if (key === "") return `${factor}`;
  return factor === 1 ? key : `${factor}*${key}`;
}

function keyed({ coefficient, atoms }: Term): KeyedTerm {
  const key = atoms.length === 1 ? atoms[0].key : atoms.map((atom) => atom.key).join("*");
  return { key, atoms, coefficient };
}

function merged(terms: readonly KeyedTerm[]): readonly KeyedTerm[] {
  // Most sizes are one term.
  if (terms.length === 1) return terms;
  const byAtoms = new Map<string, KeyedTerm>();
  for (const { key, atoms, coefficient } of terms) {
    byAtoms.set(key, { key, atoms, coefficient: coefficient + (byAtoms.get(key)?.coefficient ?? 0) });
  }
  return [...byAtoms.values()];
}

function fromTerms(terms: readonly Term[]): Dim {
  const kept = merged(terms.map(keyed)).filter((term) => term.coefficient !== 0);
  if (!kept.every((term) => Number.isSafeInteger(term.coefficient))) return UNKNOWN;
  if (kept.every((term) => term.key === "")) return kept[0]?.coefficient ?? 0;
  kept.sort((a, b) => Number(a.key === "") - Number(b.key === "") || byKey(a, b));
  const key = kept.map((term, index) => signOf(term.coefficient, index === 0) + unsignedText(term)).join("");
  return key.length > MAX_KEY_LENGTH ? UNKNOWN : new Expr(kept, key);
}

export const fromAtom = (atom: Atom): Dim => fromTerms([{ coefficient: 1, atoms: [atom] }]);

function applied(kind: Exclude<Atom["kind"], "symbol">, operands: readonly Dim[], low: number, high: number): Dim {
  return fromAtom({ kind, operands, low, high, key: `${kind}(${operands.join(", ")})` });
}

export function add(a: Dim, b: Dim): Dim {
  if (!isKnown(a) || !isKnown(b)) return UNKNOWN;
  if (typeof a === "number" && typeof b === "number") return exact(a + b);
  if (a === 0 || b === 0) return a === 0 ? b : a;
  return fromTerms([...termsOf(a), ...termsOf(b)]);
}

export const sub = (a: Dim, b: Dim): Dim => add(a, mul(b, -1));

export function mul(a: Dim, b: Dim): Dim {
  if (a === 0 || b === 0) return 0;
  if (!isKnown(a) || !isKnown(b)) return UNKNOWN;
  if (typeof a === "number" && typeof b === "number") return exact(a * b);
  if (a === 1 || b === 1) return a === 1 ? b : a;
  const products = termsOf(a).flatMap((x) =>
    termsOf(b).map((y) => ({
      coefficient: x.coefficient * y.coefficient,
      atoms: [...x.atoms, ...y.atoms].sort(byKey),
    })),
  );
  return fromTerms(products);
}

/** All terms are merged at once, as a join may have thousands of parts. */
export const sum = (dims: readonly Dim[]): Dim => (dims.every(isKnown) ? fromTerms(dims.flatMap(termsOf)) : UNKNOWN);

export const product = (dims: readonly Dim[]): Dim => dims.reduce(mul, 1);

/** The least and greatest value that `a` can have. */
export function bounds(a: Dim): [number, number] {
  if (!isKnown(a)) return [-Infinity, Infinity];
  let low = 0;
  let high = 0;
  for (const { coefficient, atoms } of termsOf(a)) {
    let range = [coefficient, coefficient];
    for (const atom of atoms) {
      const corners = range.flatMap((x) => [atom.low, atom.high].map((y) => (x === 0 || y === 0 ? 0 : x * y)));
      range = [Math.min(...corners), Math.max(...corners)];
    }
    low += range[0];
    high += range[1];
  }
  return [low, high];
}

/** Whether `a <= b` is certain. */
export function atMost(a: Dim, b: Dim): boolean {
  if (typeof a === "number" && typeof b === "number") return isKnown(a) && isKnown(b) && a <= b;
  if (bounds(sub(b, a))[0] >= 0) return true;
  const x = atomOf(a);
  const y = atomOf(b);
  return (
    (x?.kind === "min" && x.operands.some((operand) => atMost(operand, b))) ||
    (y?.kind === "max" && y.operands.some((operand) => atMost(a, operand)))
  );
}

/** `a / b`, where `b` is a factor of `a` as a polynomial. */
export function exactDiv(a: Dim, b: Dim): Dim | undefined {
  if (!isKnown(a) || !isKnown(b) || b === 0) return undefined;
  // Dividing by the leading term of b and multiplying back finds the factors that shapes have in practice.
  const [lead] = termsOf(b);
  const quotient = termsOf(a).flatMap(({ coefficient, atoms }) => {
    const rest = [...atoms];
    for (const atom of lead.atoms) {
      const index = rest.findIndex((other) => other.key === atom.key);
      if (index < 0) return [];
      rest.splice(index, 1);
    }
    return coefficient % lead.coefficient === 0 ? [{ coefficient: coefficient / lead.coefficient, atoms: rest }] : [];
  });
  const candidate = fromTerms(quotient);
  return same(mul(candidate, b), a) ? candidate : undefined;
}

export function floorDiv(a: Dim, b: Dim): Dim {
  if (!isKnown(a) || !isKnown(b) || b === 0) return UNKNOWN;
  if (typeof a === "number" && typeof b === "number") return exact(Math.floor(a / b));
  if (b === 1) return a;
  if (typeof b !== "number") return exactDiv(a, b) ?? UNKNOWN;
  if (b < 0) return floorDiv(mul(a, -1), -b);
  // floor((b*q + r) / b) = q + floor(r / b)
  const whole = fromTerms(
    termsOf(a).flatMap(({ coefficient, atoms }) =>
      atoms.length === 0 || coefficient % b === 0 ? [{ coefficient: Math.floor(coefficient / b), atoms }] : [],
    ),
  );
  const rest = sub(a, mul(whole, b));
  if (typeof rest === "number") return whole;
  // floor((floor(x / m) + c) / b) = floor((x + c*m) / (m*b))
  const offset = rest.terms.find((term) => term.atoms.length === 0)?.coefficient ?? 0;
  const inner = atomOf(sub(rest, offset));
  if (inner?.kind === "floor_div") {
    const [x, m] = inner.operands;
    return add(whole, floorDiv(add(x, mul(m, offset)), mul(m, b)));
  }
  const [low, high] = bounds(rest);
  return isKnown(rest)
    ? add(whole, applied("floor_div", [rest, b], Math.floor(low / b), Math.floor(high / b)))
    : UNKNOWN;
}

export const ceilDiv = (a: Dim, b: number): Dim => floorDiv(add(a, b - 1), b);

function extreme(kind: "min" | "max", a: Dim, b: Dim): Dim {
  if (!isKnown(a) || !isKnown(b)) return UNKNOWN;
  if (atMost(a, b)) return kind === "min" ? a : b;
  if (atMost(b, a)) return kind === "min" ? b : a;
  const x = bounds(a);
  const y = bounds(b);
  return applied(kind, `${a}` < `${b}` ? [a, b] : [b, a], Math[kind](x[0], y[0]), Math[kind](x[1], y[1]));
}

export const min = (a: Dim, b: Dim): Dim => extreme("min", a, b);
export const max = (a: Dim, b: Dim): Dim => extreme("max", a, b);

/** The size that broadcasting gives, or undefined where it must fail. */
export function broadcast(a: Dim, b: Dim): Dim | undefined {
  if (a === 1 || same(a, b)) return b;
  if (b === 1) return a;
  if (typeof a === "number") return typeof b === "number" ? undefined : a;
  if (typeof b === "number") return b;
  if (!isKnown(a) || !isKnown(b)) return UNKNOWN;
  const members = [a, b].flatMap((dim) => {
    const atom = atomOf(dim);
    return atom?.kind === "broadcast" ? (atom.operands as Expr[]) : [dim];
  });
  return applied("broadcast", [...new Map(members.map((dim) => [dim.key, dim])).values()].sort(byKey), 0, Infinity);
}

/** The more telling of two sizes that have to be equal, or undefined where they cannot be. */
export function unify(a: Dim, b: Dim): Dim | undefined {
  if (typeof a === "number") return typeof b === "number" && a !== b ? undefined : a;
  if (typeof b === "number" || a === UNKNOWN) return b;
  return a.key.includes("?") && !b.key.includes("?") ? b : a;
}

/** A size as the model's interface states it, where all uses of a name are one. */
export const asDeclared = (a: Dim): Dim => substitute(a, ({ name }) => (name === undefined ? undefined : symbol(name)));

/** `a` with its symbols replaced; those for which `replace` gives undefined stay. */
export function substitute(a: Dim, replace: (symbol: Atom & { kind: "symbol" }) => Dim | undefined): Dim {
  if (typeof a === "number" || a === UNKNOWN) return a;
  const valueOfAtom = (atom: Atom): Dim => {
    if (atom.kind === "symbol") return replace(atom) ?? fromAtom(atom);
    const combine = { floor_div: floorDiv, min, max, broadcast }[atom.kind];
    return atom.operands.map((operand) => substitute(operand, replace)).reduce((x, y) => combine(x, y) ?? UNKNOWN);
  };
  return sum(a.terms.map((term) => product([term.coefficient, ...term.atoms.map(valueOfAtom)])));
}
