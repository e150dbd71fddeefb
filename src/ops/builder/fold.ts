import * as D from "../../graph/dim.js";
import { EvaluationError } from "../../graph/errors.js";
import type { Call, Value } from "../../graph/graph.js";
import { MAX_FOLDED_COST, MAX_FOLDED_GROWTH } from "../../graph/limits.js";
import { isStatic } from "../../graph/shape.js";
import { type Computed, countOf, Tensor } from "../../graph/tensor.js";
import type { Type } from "../../graph/type.js";
import { asArray, type StaticType } from "../definition.js";
import { definitionOf } from "../index.js";
import type { Builder } from "./builder.js";

/** Larger results are computed when they are written, and not at all if a later pass drops them. */
const EAGER_SIZE = 4096;
/** Bounds the recursion behind one deferred tensor. */
const MAX_PENDING = 24;

/** The results of a call as constants, where its operands or its types settle them. */
export function fold(b: Builder, call: Call, types: readonly Type[]): readonly Value[] | undefined {
  const definition = definitionOf(call);
  if (definition.kept || types.some((type) => type.list)) return undefined;
  const settled = types.map(settledByType);
  if (settled.every((tensor) => tensor !== undefined)) return settled.map((tensor) => b.constant(tensor));

  const operands = call.inputs.map((value) => value.constant);
  if (!operands.every((tensor) => tensor !== undefined)) return undefined;
  const fixed = types.every(({ shape }) => isStatic(shape));
  const results = types as readonly StaticType[];
  const size = fixed ? results.reduce((sum, { shape }) => sum + countOf(shape), 0) : 0;
  const given = [...new Set(operands)].reduce((sum, tensor) => sum + tensor.size, 0);
  const cost = definition.cost?.(call.inputs, call.attrs, types[0]) ?? 0;
  if (size > given + MAX_FOLDED_GROWTH || !D.atMost(cost, MAX_FOLDED_COST)) return undefined;

  if (call.op === "reshape" || call.op === "squeeze" || call.op === "unsqueeze") {
    return [b.constant(operands[0].reshape(results[0].shape))];
  }
  const { evaluate } = definition;
  if (!evaluate) {
    const decomposed = definition.decompose?.(b, call.inputs, call.attrs);
    return decomposed && asArray(decomposed);
  }
  const compute = (computed: Computed): readonly Tensor[] => {
    const read = (tensor: Tensor) => (tensor.size > EAGER_SIZE ? tensor.transient(computed) : tensor);
    const tensors = computed.get(compute) ?? asArray(evaluate(operands.map(read), call.attrs, results[0]));
    computed.set(compute, tensors);
    return tensors;
  };
  const pending = operands.reduce((most, tensor) => Math.max(most, tensor.pending), 0) + 1;
  if (size > EAGER_SIZE && pending <= MAX_PENDING) {
    return results.map(({ dtype, shape }, i) =>
      b.constant(Tensor.deferred(dtype, shape, (computed) => compute(computed)[i], pending)),
    );
  }
  try {
    return compute(new Map()).map((tensor) => b.constant(tensor));
  } catch (error) {
    // The node may stand in a branch that never runs.
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

function settledByType({ dtype, shape, symbolic }: Type): Tensor | undefined {
  if (!isStatic(shape)) return undefined;
  if (shape.includes(0)) return Tensor.of(dtype, shape, []);
  return symbolic && isStatic(symbolic) && symbolic.every(D.isKnown) ? Tensor.of(dtype, shape, symbolic) : undefined;
}
