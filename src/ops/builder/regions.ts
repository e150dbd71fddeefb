import { ensure } from "../../graph/errors.js";
import { type Call, type ControlOp, type Graph, isControl, type Node, splatOf, type Value } from "../../graph/graph.js";
import { permute } from "../../graph/shape.js";
import { joinTypes, sameType, type Type } from "../../graph/type.js";
import { scanOperands, whileOperands } from "../control.js";
import { asArray, type OneOrMore } from "../definition.js";
import type { Builder } from "./builder.js";
import { Emitter } from "./emitter.js";

/** What one iteration gives, and what the whole loop gives. */
export interface LoopValues {
  readonly carried: readonly Value[];
  /** One row from each iteration. */
  readonly stacked?: readonly Value[];
}

export interface ScanOptions {
  /** The number of iterations, an int64 scalar. No sliced value may have fewer rows. */
  readonly count: Value;
  readonly carried: readonly Value[];
  readonly sliced?: readonly Value[];
  readonly reverse?: boolean;
}

export interface ScanStep {
  readonly index: Value;
  readonly carried: readonly Value[];
  readonly slices: readonly Value[];
}

/**
 * Builds what replaces a node, or gives undefined to have it copied. `call` is the node with its operands in the
 * new graph: build on those. `node` is the old one, for asking `Uses`; `mapped` finds any old value that precedes it.
 */
export type Rule = (b: Builder, call: Call, node: Node, mapped: (old: Value) => Value) => OneOrMore<Value> | undefined;

/**
 * Control flow, and copying from other graphs. A body is a callback, which may use outer values: they become
 * parameters when its region is closed. A loop's callback runs until the carried types settle, so it may run twice.
 */
export abstract class RegionBuilder extends Emitter {
  if(condition: Value, then: () => readonly Value[], otherwise: () => readonly Value[]): readonly Value[] {
    const scalar = this.builder.reshape(condition, []);
    if (scalar.constant && !this.verbatim) return scalar.constant.data[0] ? then() : otherwise();
    const open = [this.nested(then), this.nested(otherwise)];
    const [first, second] = open.map((region) => region.outputs);
    ensure(first.length === second.length, "the branches give different numbers of values");
    // What both branches merely pass on needs no branch.
    const differing = first.flatMap((value, i) => (value === second[i] && !this.verbatim ? [] : [i]));
    if (differing.length === 0) return first;
    const cut = open.map((draft) => this.narrowed(draft, permute(draft.outputs, differing)));
    const captured = [...new Set(cut.flatMap((draft) => draft.freeValues()))];
    const [thenRegion, elseRegion] = cut.map((draft) => this.close(draft, captured));
    const results = this.ops("if", [scalar, ...captured], { then: thenRegion, else: elseRegion });
    return first.map((value, i) => results[differing.indexOf(i)] ?? value);
  }

  /** Runs `body` as long as `condition`, and then the one that it gives, holds. */
  while(
    condition: Value,
    initial: readonly Value[],
    body: (carried: readonly Value[]) => LoopValues & { readonly condition: Value },
  ): Required<LoopValues> {
    const scalar = this.builder.reshape(condition, []);
    const loop = this.#trace(initial, (carry) => {
      const step = body(carry());
      return { ...step, leading: [this.builder.reshape(step.condition, [])] };
    });
    if (loop.body.outputs.length === 1 + loop.initial.length && splatOf(scalar) === 0)
      return { carried: initial, stacked: [] };
    const attrs = { body: loop.body, carried: loop.initial.length };
    return loop.sort(this.ops("while", [scalar, ...loop.initial, ...loop.captured], attrs));
  }

  /** Runs `body` for each index below `count`, on that row of each sliced value. Stacked rows stand at their index. */
  scan(
    { count, carried, sliced = [], reverse = false }: ScanOptions,
    body: (step: ScanStep) => LoopValues,
  ): Required<LoopValues> {
    const loop = this.#trace(carried, (carry) => {
      const index = this.input({ dtype: "int64", shape: [] });
      const state = carry();
      const slices = sliced.map(({ dtype, shape }) => this.input({ dtype, shape: shape.slice(1) }));
      return { ...body({ index, carried: state, slices }), leading: [] };
    });
    const attrs = { body: loop.body, carried: loop.initial.length, sliced: sliced.length, reverse };
    const steps = this.builder.cast(this.builder.reshape(count, []), "int64");
    return loop.sort(this.ops("scan", [steps, ...loop.initial, ...sliced, ...loop.captured], attrs));
  }

  /** Builds a body until each carried type covers what an iteration makes of it. A value that never changes is not carried. */
  #trace(
    initial: readonly Value[],
    step: (carry: () => readonly Value[]) => LoopValues & { leading: readonly Value[] },
  ) {
    const own = initial.map((value) => this.own(value));
    let types: (Type | undefined)[] = own.map(({ dtype, shape, list }) => ({ dtype, shape, list }));
    for (;;) {
      let parameters: readonly Value[] = [];
      let next: readonly Value[] = [];
      const open = this.nested(() => {
        const {
          leading,
          carried,
          stacked = [],
        } = step(() => {
          parameters = own.map((value, i) => (types[i] ? this.input(types[i]) : value));
          return parameters;
        });
        ensure(carried.length === own.length, "a loop's body gives another number of values than it takes");
        next = carried;
        return [...leading, ...carried.filter((_, i) => types[i]), ...stacked];
      });
      const before = types;
      types = before.map((type, i) => {
        const constant = !this.verbatim && (next[i] === parameters[i] || next[i] === own[i]);
        return !type || constant ? undefined : joinTypes(type, next[i]);
      });
      if (!types.every((type, i) => type === before[i] || (type && before[i] && sameType(type, before[i])))) continue;

      const captured = open.freeValues();
      const changing = own.filter((_, i) => types[i]);
      const sort = (results: readonly Value[]) => {
        let taken = 0;
        return {
          carried: own.map((value, i) => (types[i] ? results[taken++] : value)),
          stacked: results.slice(changing.length),
        };
      };
      return { body: this.close(open, captured), initial: changing, captured, sort };
    }
  }

  /** Copies a graph's nodes, with `inputs` for its parameters. `rule` sees each node, those in regions too. */
  inline(graph: Graph, inputs: readonly Value[], rule?: Rule): readonly Value[] {
    const copies = new Map(graph.inputs.map((parameter, i) => [parameter, inputs[i]]));
    const mapped = (old: Value) => {
      const copy = old.constant ? this.constant(old.constant) : copies.get(old);
      if (!copy) throw new Error(`A value is used at ${this.origin} before it is computed`);
      return copy;
    };
    const { origin } = this;
    for (const node of graph.nodes) {
      const call = { op: node.op, attrs: node.attrs, inputs: node.inputs.map(mapped) } as Call;
      this.origin = node.name || origin;
      const results = asArray(rule?.(this.builder, call, node, mapped) ?? this.copy(call, rule));
      for (const [i, old] of node.outputs.entries()) {
        copies.set(old, results[i]);
        if (results[i]?.producer) results[i].name ??= old.name;
      }
    }
    this.origin = origin;
    return graph.outputs.map(mapped);
  }

  /** Adds a call from another graph. Its regions are built again, around the types of their new operands. */
  copy(call: Call, rule?: Rule): readonly Value[] {
    if (!isControl(call)) return this.emit(call);
    return this.rebuild(call, (region, parameters) => this.inline(region, parameters, rule));
  }

  /** Adds a branch or loop like `call`, with what `build` makes in the place of each of its regions. */
  rebuild(
    call: Call<ControlOp>,
    build: (region: Graph, parameters: readonly Value[]) => readonly Value[],
  ): readonly Value[] {
    if (call.op === "if") {
      const [condition, ...captured] = call.inputs;
      const branch = (region: Graph) => () => build(region, captured);
      return this.if(condition, branch(call.attrs.then), branch(call.attrs.else));
    }
    if (call.op === "while") {
      const { condition, initial, whole } = whileOperands(call.inputs, call.attrs);
      const { carried, stacked } = this.while(condition, initial, (state) => {
        const [again, ...rest] = build(call.attrs.body, [...state, ...whole]);
        return { condition: again, ...loopValues(rest, initial.length) };
      });
      return [...carried, ...stacked];
    }
    const { body, reverse } = call.attrs;
    const { count, initial, sliced, whole } = scanOperands(call.inputs, call.attrs);
    const { carried, stacked } = this.scan({ count, carried: initial, sliced, reverse }, (step) => {
      const parameters = [step.index, ...step.carried, ...step.slices, ...whole];
      return loopValues(build(body, parameters), initial.length);
    });
    return [...carried, ...stacked];
  }
}

export function loopValues(values: readonly Value[], carried: number): Required<LoopValues> {
  return { carried: values.slice(0, carried), stacked: values.slice(carried) };
}
