import * as D from "../../graph/dim.js";
import { Value } from "../../graph/graph.js";
import { formatShape, isStatic, resolveAxis, type Shape, sameShape } from "../../graph/shape.js";
import type { Scope } from "./emitter.js";
import { RegionBuilder } from "./regions.js";

/** A size: fixed, symbolic, or an integer scalar that is computed when the model runs. */
export type Size = D.Dim | Value;
/** Several sizes, or an integer vector that holds them. */
export type Sizes = readonly Size[] | Value;

/** Turns symbolic sizes into int64 values, by reading the shapes that they came from. */
export abstract class SizeBuilder extends RegionBuilder {
  shape(x: Value): Value {
    return this.op("shape", [x]);
  }

  /** The size of one axis, as a scalar. */
  size(x: Value, axis: number): Value {
    return this.dim(x.shape[resolveAxis(axis, x.rank)]);
  }

  /** The product of sizes, as a scalar. */
  count(shape: Shape): Value {
    const product = D.product(shape);
    const b = this.builder;
    return D.isKnown(product)
      ? this.dim(product)
      : shape.reduce((total: Value, size) => b.mul(total, this.dim(size)), b.scalar(1));
  }

  /** One size, as a scalar. */
  dim(size: Size): Value {
    const b = this.builder;
    if (size instanceof Value) return b.cast(b.reshape(size, []), "int64");
    return this.remember(`(${size})`, () => this.#computed(size, []));
  }

  /** Sizes, as a vector. */
  dims(sizes: Sizes): Value {
    const b = this.builder;
    if (sizes instanceof Value) return b.cast(sizes, "int64");
    const known = sizes.map((size) => {
      const element = size instanceof Value ? (size.symbolic?.[0] ?? size.constant?.numeric[0]) : size;
      return element !== undefined && (D.isKnown(element) || typeof element === "number") ? element : size;
    });
    const symbolic = known.filter((size): size is D.Dim => !(size instanceof Value));
    if (symbolic.length < known.length) return this.#joined(known);
    return this.remember(formatShape(symbolic), () => {
      if (isStatic(symbolic)) return b.vector(symbolic.map(saturate));
      const sources = symbolic.flatMap((size) => this.#source(size) ?? []);
      const whole = sources.find(({ value }) => sameShape(value.shape, symbolic));
      return whole
        ? this.within(whole.scope, () => this.shape(whole.value))
        : this.within(this.#home(symbolic), () => this.#joined(known));
    });
  }

  /** Literals and sizes are asked for far more often than there are different ones. */
  protected remember(key: string, build: () => Value): Value {
    const { computed } = this.scope;
    const value = computed.get(key) ?? build();
    computed.set(key, value);
    return value;
  }

  #joined(sizes: readonly Size[]): Value {
    const b = this.builder;
    const parts: Value[] = [];
    for (const size of sizes) {
      const part = size instanceof Value ? b.cast(b.reshape(size, [1]), "int64") : this.#computed(size, [1]);
      const last = parts.at(-1);
      if (last?.constant && part.constant) parts[parts.length - 1] = b.concat([last, part], 0);
      else parts.push(part);
    }
    return b.concat(parts, 0);
  }

  /** The outermost value that has this size. */
  #source(size: D.Dim) {
    if (typeof size === "number") return undefined;
    let found: { value: Value; axis: number; scope: Scope } | undefined;
    for (let scope: Scope | undefined = this.scope; scope; scope = scope.parent) {
      const source = scope.sizes.get(size.key);
      if (source) found = { ...source, scope };
    }
    return found;
  }

  /** The outermost scope where all the sizes are known. Computing them there keeps the work out of loops. */
  #home(sizes: Shape): Scope {
    const scopes = sizes.flatMap(D.symbolsOf).map((symbol) => this.#source(D.fromAtom(symbol))?.scope ?? this.scope);
    return scopes.reduce((a, b) => (b.depth > a.depth ? b : a), scopes[0] ?? this.scope);
  }

  #computed(size: D.Dim, shape: [] | [1]): Value {
    const b = this.builder;
    const constant = (value: number) => (shape.length ? this.dims([value]) : b.scalar(saturate(value)));
    if (typeof size === "number") return constant(size);
    if (size === D.UNKNOWN) throw new Error(`An unknown size is needed at ${this.origin}`);
    // Plain polynomials are computed, so that no tensor is kept alive only for its shape.
    const plain = size.terms.every(({ atoms }) => atoms.every((atom) => atom.kind === "symbol"));
    const source = plain && !D.atomOf(size) ? undefined : this.#source(size);
    if (source) {
      const { scope, value, axis } = source;
      return this.within(scope, () => b.gather(this.shape(value), constant(axis)));
    }
    return this.within(this.#home([size]), () => {
      const atom = D.atomOf(size);
      if (atom) return this.#applied(atom, shape);
      const terms = size.terms.map(({ coefficient, atoms }) =>
        atoms.reduce((term, factor) => b.mul(term, this.#computed(D.fromAtom(factor), shape)), constant(coefficient)),
      );
      return terms.reduce((sum, term) => b.add(sum, term));
    });
  }

  #applied(atom: D.Atom, shape: [] | [1]): Value {
    if (atom.kind === "symbol") throw new Error(`No value in scope at ${this.origin} has the size ${atom.key}`);
    const b = this.builder;
    const { kind } = atom;
    const operands = atom.operands.map((operand) => this.#computed(operand, shape));
    if (kind === "broadcast") return operands.reduce((x, y) => b.select(b.equal(x, 1), y, x));
    return b.op(kind === "floor_div" && atom.low >= 0 ? "div" : kind, operands);
  }
}

/** Bounds that stand for "to the end" come as numbers near ±2^63, which may round past the range of int64. */
const saturate = (value: number) => Math.min(Math.max(value, -(2 ** 62)), 2 ** 62);
