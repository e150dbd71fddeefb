/** Branches and loops. Build them with `b.if`, `b.while` and `b.scan`, which close the regions and settle the types. */

import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import { type Call, type ControlOp, contents, type Graph, type Value } from "../graph/graph.js";
import { indices } from "../graph/shape.js";
import { formatType, joinTypes, type Type } from "../graph/type.js";
import { UNMAPPED } from "./axes/patterns.js";
import { ensureSizes, type Family, sharedDType } from "./definition.js";

interface Attributes {
  /** if(condition, …captured). Both regions take the captured values. */
  if: { readonly then: Graph; readonly else: Graph };
  /**
   * while(condition, …carried, …whole) gives (…carried, …stacked).
   * The body takes (…carried, …whole) and gives (condition, …carried, …rows).
   */
  while: { readonly body: Graph; readonly carried: number };
  /**
   * scan(count, …carried, …sliced, …whole) gives (…carried, …stacked).
   * The body takes (index, …carried, …slices, …whole) and gives (…carried, …rows). With `reverse` the index counts
   * down. Either way, slices come from and rows go to position `index` of axis 0. `count` is never negative.
   */
  scan: { readonly body: Graph; readonly carried: number; readonly sliced: number; readonly reverse: boolean };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

export function whileOperands<T>([condition, ...rest]: readonly T[], { carried }: Attributes["while"]) {
  return { condition, initial: rest.slice(0, carried), whole: rest.slice(carried) };
}

/** Sorts a scan's operands, and equally its body's parameters, where `count` is the index. */
export function scanOperands<T>([count, ...rest]: readonly T[], { carried, sliced }: Attributes["scan"]) {
  return {
    count,
    initial: rest.slice(0, carried),
    sliced: rest.slice(carried, carried + sliced),
    whole: rest.slice(carried + sliced),
  };
}

/**
 * Where a region's ends meet its node. Operand `1 + i` is parameter `firstParameter + i`, after a scan's index, and
 * result `i` is the region's result `firstResult + i`, after a while's condition.
 */
export function regionEnds({ op, attrs }: Call<ControlOp>) {
  return {
    firstParameter: op === "scan" ? 1 : 0,
    firstResult: op === "while" ? 1 : 0,
    carried: op === "if" ? 0 : attrs.carried,
    sliced: op === "scan" ? attrs.sliced : 0,
  };
}

/** A type from inside a region as it is seen from outside, where only the operands' symbols mean something. */
function seenFrom(operands: readonly Value[]): (type: Type) => Type {
  const sizes = operands.flatMap(({ shape, symbolic, list }) => [...shape, ...(symbolic ?? []), list?.length ?? 0]);
  const visible = new Set(sizes.flatMap(D.symbolsOf).map((symbol) => symbol.key));
  const outer = (size: D.Dim) => (D.symbolsOf(size).every((symbol) => visible.has(symbol.key)) ? size : D.UNKNOWN);
  return ({ dtype, shape, list }) => ({
    dtype,
    shape: shape.map(outer),
    list: list && { ...list, length: outer(list.length) },
  });
}

function ensureCondition(condition: Value): void {
  ensure(condition.dtype === "bool" && condition.rank === 0, () => `a condition is ${formatType(condition)}`);
}

const stack =
  (count: D.Dim) =>
  (row: Type): Type => ({ dtype: sharedDType(row), shape: [count, ...row.shape] });

const numbered = (name: string, count: number) => indices(count).map((i) => `${name}[${i}]`);

export const controlOps: Family<keyof Attributes> = {
  if: {
    operands: ["condition", "...captured"],
    axes: UNMAPPED,
    data: [],
    infer(inputs, attrs) {
      ensureCondition(inputs[0]);
      return attrs.then.outputs.map((value, i) => joinTypes(value, attrs.else.outputs[i])).map(seenFrom(inputs));
    },
  },
  while: {
    operands: ({ carried }) => ["condition", ...numbered("carried", carried), "...whole"],
    axes: UNMAPPED,
    data: [],
    infer(inputs, { body, carried }) {
      for (const condition of [inputs[0], body.outputs[0]]) ensureCondition(condition);
      const rows = body.outputs.slice(1 + carried).map(stack(D.UNKNOWN));
      return [...body.inputs.slice(0, carried), ...rows].map(seenFrom(inputs));
    },
  },
  scan: {
    operands: ({ carried, sliced }) => [
      "count",
      ...numbered("carried", carried),
      ...numbered("sliced", sliced),
      "...whole",
    ],
    axes: UNMAPPED,
    data: [],
    infer(inputs, attrs) {
      const { count, sliced } = scanOperands(inputs, attrs);
      ensureSizes(0, count);
      const [steps] = contents(count);
      for (const { shape } of sliced) {
        ensure(
          shape.length > 0 && !D.atMost(D.add(shape[0], 1), steps),
          () => `${steps} rows are read from ${shape[0] ?? 0}`,
        );
      }
      const rows = attrs.body.outputs.slice(attrs.carried).map(stack(steps));
      return [...attrs.body.inputs.slice(1, 1 + attrs.carried), ...rows].map(seenFrom(inputs));
    },
    decompose(b, inputs, attrs) {
      const { count, initial, sliced, whole } = scanOperands(inputs, attrs);
      const { carried, stacked } = b.while(b.less(0, count), [b.scalar(0), ...initial], ([step, ...state]) => {
        const index = attrs.reverse
          ? b.sub(
              b.outside(() => b.sub(count, 1)),
              step,
            )
          : step;
        const results = b.inline(attrs.body, [index, ...state, ...sliced.map((x) => b.gather(x, index)), ...whole]);
        const next = b.add(step, 1);
        return {
          condition: b.less(next, count),
          carried: [next, ...results.slice(0, attrs.carried)],
          stacked: results.slice(attrs.carried),
        };
      });
      const ordered = stacked.map((rows) =>
        b.reverse(b.reshape(rows, [count, ...rows.shape.slice(1)]), attrs.reverse ? [0] : []),
      );
      return [...carried.slice(1), ...ordered];
    },
  },
};
