import { formatAttribute } from "../../graph/attributes.js";
import * as D from "../../graph/dim.js";
import { Draft } from "../../graph/draft.js";
import { InvalidModelError } from "../../graph/errors.js";
import {
  type Call,
  Graph,
  isControl,
  type NoAttributes,
  neededNodes,
  type OpAttributes,
  type OpName,
  Value,
} from "../../graph/graph.js";
import { MAX_NESTING, MAX_NODES } from "../../graph/limits.js";
import { isStatic } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import type { Type } from "../../graph/type.js";
import { inheritNames } from "../../graph/weight-names.js";
import { asArray } from "../definition.js";
import { definitionOf } from "../index.js";
import { inferTypes } from "../infer.js";
import type { Builder } from "./builder.js";
import { fold } from "./fold.js";
import { Magnitudes } from "./magnitudes.js";

export interface BuilderOptions {
  /** Records each op as it is given: no folding, simplifying or sharing. */
  readonly verbatim?: boolean;
  /** The graph that this one is made from. */
  readonly after?: Graph;
}

/** An op without attributes needs no argument for them. */
export type AttrsArgument<K extends OpName> = OpAttributes[K] extends NoAttributes
  ? [attrs?: NoAttributes]
  : [attrs: OpAttributes[K]];

/** The main graph, or a region that is being built. */
export class Scope {
  readonly draft = new Draft();
  readonly results = new Map<string, readonly Value[]>();
  /** For each symbolic size, the first value that had it. */
  readonly sizes = new Map<string, { value: Value; axis: number }>();
  /** The values that literals and symbolic sizes have been turned into. */
  readonly computed = new Map<string, Value>();
  readonly depth: number;
  open = true;

  constructor(readonly parent?: Scope) {
    this.depth = parent ? parent.depth + 1 : 0;
  }
}

/** Equal constants up to this size are one value. */
const SHARED_CONSTANT_SIZE = 64;
const NO_ATTRIBUTES = {};

/**
 * The builder's machinery. Each op that is added has its types inferred, and is then folded if its operands are
 * constant, replaced if its definition knows a simpler form, or shared with an equal op that is in scope.
 */
export abstract class Emitter {
  /** The source's name for whatever is being built. */
  origin = "";
  protected scope = new Scope();
  protected readonly verbatim: boolean;
  readonly #root = this.scope;
  readonly #values = new Map<Value, { id: number; scope: Scope }>();
  readonly #constants = new Map<Tensor | string, Value>();
  readonly #magnitudes = new Magnitudes();
  #symbolCount: number;
  #nodeCount = 0;

  constructor({ verbatim = false, after }: BuilderOptions = {}) {
    this.verbatim = verbatim;
    this.#symbolCount = after?.symbolCount ?? 0;
  }

  protected abstract get builder(): Builder;

  /** Adds an input to the graph. */
  input(type: Type, name?: string): Value {
    const value = this.scope.draft.addInput(this.#withSymbols(type));
    value.name = name;
    this.#register(value);
    return value;
  }

  constant(tensor: Tensor): Value {
    let value = this.#constants.get(tensor);
    if (value) return value;
    const key = tensor.size <= SHARED_CONSTANT_SIZE ? contentKey(tensor) : tensor;
    value = this.#constants.get(key) ?? new Value(tensor, tensor);
    if (!this.#values.has(value)) this.#values.set(value, { id: this.#values.size, scope: this.#root });
    this.#constants.set(key, value).set(tensor, value);
    return value;
  }

  /** The value itself, or this builder's own copy of a constant from anywhere. */
  protected own(value: Value): Value {
    return value?.constant ? this.constant(value.constant) : value;
  }

  /** Adds an op with one result. */
  op<K extends OpName>(op: K, inputs: readonly Value[], ...attrs: AttrsArgument<K>): Value {
    return this.ops(op, inputs, ...attrs)[0];
  }

  /** Adds an op with any number of results. */
  ops<K extends OpName>(op: K, inputs: readonly Value[], ...[attrs]: AttrsArgument<K>): readonly Value[] {
    return this.emit({ op, inputs, attrs: attrs ?? NO_ATTRIBUTES } as Call);
  }

  /** Adds a call as it is. One that holds regions goes through `Builder.copy`, which types them afresh. */
  emit({ op, attrs, inputs: given }: Call): readonly Value[] {
    const call = { op, attrs, inputs: given.map((value) => this.own(value)) } as Call;
    let ids = "";
    for (const value of call.inputs) ids += `${this.#idOf(value)},`;
    const definition = definitionOf(call);
    if (this.verbatim || definition.random || isControl(call)) {
      return this.#append(call, this.#typesOf(call));
    }
    const key = `${op}(${ids})${attributesKey(attrs)}`;
    for (let scope: Scope | undefined = this.scope; scope; scope = scope.parent) {
      const earlier = scope.results.get(key);
      if (earlier) return earlier;
    }
    const types = this.#typesOf(call);
    const simpler =
      fold(this.builder, call, types) ?? definition.simplify?.(this.builder, call.inputs, attrs, types[0]);
    const results = simpler ? asArray(simpler) : this.#append(call, types);
    const everywhere = results.every((value) => value.constant);
    if (everywhere) {
      const operands = call.inputs.map(({ constant }) => constant);
      for (const { constant } of results) inheritNames(constant, operands);
    }
    (everywhere ? this.#root : this.scope).results.set(key, results);
    return results;
  }

  /** The graph that computes `outputs`, without the nodes that they do not need. */
  finish(outputs: readonly Value[]): Graph {
    return this.close(this.narrowed(this.#root.draft, outputs), []);
  }

  /** A draft with only these results. */
  protected narrowed(draft: Draft, results: readonly Value[]): Draft {
    const outputs = results.map((value) => this.own(value));
    return draft.giving(outputs, (nodes) => (this.verbatim ? [...nodes] : neededNodes(nodes, outputs)));
  }

  /** Makes a graph of a draft, with one more parameter for each captured value. */
  protected close(draft: Draft, captured: readonly Value[]): Graph {
    if (captured.length > 0) draft.capture(captured);
    return Graph.from(draft, this.#symbolCount);
  }

  /** Builds a region. Its nodes may use the values of the scopes around it. */
  protected nested(build: () => readonly Value[]): Draft {
    const scope = new Scope(this.scope);
    if (scope.depth > MAX_NESTING) throw new InvalidModelError(`Loops and branches nest more than ${MAX_NESTING} deep`);
    try {
      return this.within(scope, () => this.narrowed(scope.draft, build()));
    } finally {
      scope.open = false;
    }
  }

  protected within<T>(scope: Scope, build: () => T): T {
    const outer = this.scope;
    this.scope = scope;
    try {
      return build();
    } finally {
      this.scope = outer;
    }
  }

  /** Whether a value was computed before the innermost region began, or is a constant. */
  isOuter(value: Value): boolean {
    return !!value.constant || this.#values.get(value)?.scope !== this.scope;
  }

  /** Builds just before the innermost region, which then takes the results as parameters. */
  outside<T>(build: () => T): T {
    return this.within(this.scope.parent ?? this.scope, build);
  }

  #typesOf(call: Call): Type[] {
    return inferTypes(call).map((type) => this.#magnitudes.fitted(type));
  }

  #idOf(value: Value | undefined): number {
    if (!value) throw new InvalidModelError("an operand is missing");
    const entry = this.#values.get(value);
    if (!entry?.scope.open)
      throw new Error(`An operand of ${this.origin} belongs to another graph or to a finished region`);
    return entry.id;
  }

  /** Each size that nothing is known of becomes a symbol of its own. */
  #withSymbols({ dtype, shape, list, symbolic }: Type): Type {
    const named = (size: D.Dim) => (size === D.UNKNOWN ? D.anonymous(this.#symbolCount++) : size);
    return { dtype, list, symbolic, shape: list ? shape : shape.map(named) };
  }

  #register(value: Value): void {
    const { scope } = this;
    this.#values.set(value, { id: this.#values.size, scope });
    if (value.list || isStatic(value.shape)) return;
    this.#magnitudes.note(value.shape);
    for (const [axis, size] of value.shape.entries()) {
      if (typeof size !== "number" && !scope.sizes.has(size.key)) scope.sizes.set(size.key, { value, axis });
    }
  }

  #append(call: Call, inferred: readonly Type[]): readonly Value[] {
    if (++this.#nodeCount > MAX_NODES) throw new InvalidModelError(`The graph has more than ${MAX_NODES} nodes`);
    const types = inferred.map((type) => this.#withSymbols(type));
    const outputs = this.scope.draft.append(call, types, this.origin);
    for (const value of outputs) this.#register(value);
    return outputs;
  }
}

/** Attributes and tensors never change, and outlive many passes, so the text that identifies each is kept with it. */
function remembered<T extends object>(describe: (item: T) => string): (item: T) => string {
  const keys = new WeakMap<T, string>();
  return (item) => {
    let key = keys.get(item);
    if (key === undefined) {
      key = describe(item);
      keys.set(item, key);
    }
    return key;
  };
}

const rememberedText = remembered(formatAttribute);

/** Most attributes are a few numbers that are seen once, and remembering those costs more than spelling them out. */
const isBrief = (value: unknown) => typeof value !== "object" || (Array.isArray(value) && value.length <= 8);

function attributesKey(attrs: object): string {
  let key = "";
  for (const name of Object.keys(attrs).sort()) {
    const value = attrs[name as keyof typeof attrs];
    if (value !== undefined) key += `${name}=${isBrief(value) ? formatAttribute(value) : rememberedText(value)};`;
  }
  return key;
}

const contentKey = remembered(({ dtype, shape, data }: Tensor) => {
  let key = `${dtype}[${shape}]`;
  for (const x of data) key += `${Object.is(x, -0) ? "-0" : formatAttribute(x)},`;
  return key;
});
