/**
 * Some kernels clamp each result to the finite floats, so a model that tests for infinity would never find one. The same op on
 * smaller operands tells a clamped result from one that truly is the largest float, as masks often are:
 *
 *     y = a / b   →   select(|y| = largest and |a·k / b| ≠ largest·k, ±∞, y)
 */
import { allNodes, type Call, type Graph, type Node, type OpName, splatOf, type Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { largestFinite } from "../../ops/recipes/special.js";
import type { Pass } from "../capabilities.js";
import { valuesLeadingTo, valuesReadBy } from "../leading-to.js";
import { rewrite } from "../rewrite.js";
import { liesWithin } from "./bounds.js";

const LARGEST = largestFinite("float32");
/** A power of two, so that it scales exactly. An infinity is missed only where the model multiplies it by this very number. */
const SHRINKING = 2 ** -37;
/** No sum or product of two such numbers overflows. */
const HARMLESS = 2 ** 60;

/** Ops that clamp, each with how many of its operands have to shrink for the result to shrink as much. */
const SHRUNK_OPERANDS: { readonly [K in OpName]?: number } = {
  add: 2,
  sub: 2,
  mul: 1,
  div: 1,
  max_pool: 1,
  reduce_max: 1,
  reduce_min: 1,
};

/** These clamp too. They get no second look, as a power or a weighted sum is not the largest float by design. */
const CLAMPING_ONLY = new Set<OpName>(["pow", "linear", "conv", "average_pool"]);

/** Their results differ between an infinity and the largest float. */
// biome-ignore format: one list
const PASSING_ON = new Set<OpName>([
  "add", "sub", "mul", "div", "pow", "neg", "abs", "floor", "ceil", "round", "sqrt", "rsqrt", "exp", "log", "cast",
  "select", "max", "min", "clip", "relu", "leaky_relu", "prelu", "elu", "gelu", "hard_swish", "max_pool",
  "softmax", "log_softmax", "cum_sum", "reduce_sum", "reduce_prod", "reduce_mean", "reduce_max", "reduce_min",
]);

const COMPARISONS = new Set<OpName>(["equal", "not_equal", "less", "less_equal"]);

const isInfinity = (x: Value) => Math.abs(splatOf(x) ?? 0) === Infinity;

/** On a lowered graph, these are comparisons. A test for NaN counts, since ∞ - ∞ is NaN where the largest floats give 0. */
function testsForInfinity({ op, inputs }: Node): boolean {
  return COMPARISONS.has(op) && (inputs[0] === inputs[1] || inputs.some(isInfinity));
}

function mayClamp({ op, inputs, outputs: [y] }: Node): boolean {
  if (y.dtype !== "float32") return false;
  if (op === "div" || CLAMPING_ONLY.has(op)) return true;
  return op in SHRUNK_OPERANDS && !inputs.every((x) => liesWithin(x, -HARMLESS, HARMLESS));
}

function isClamped(b: Builder, call: Call, y: Value): Value {
  const isLargest = b.equal(b.abs(y), LARGEST);
  const count = SHRUNK_OPERANDS[call.op];
  if (!count) return isLargest;
  const shrunk = call.inputs.map((x, i) => (i < count ? b.mul(x, SHRINKING) : x));
  const [smaller] = b.emit({ ...call, inputs: shrunk });
  return b.and(isLargest, b.notEqual(b.abs(smaller), LARGEST * SHRINKING));
}

function unclamped(b: Builder, call: Call): Value {
  const [y] = b.emit(call);
  const infinity = b.select(b.less(y, 0), b.scalar(-Infinity, y.dtype), Infinity);
  return b.select(isClamped(b, call, y), infinity, y);
}

const keepInfinitiesOf = (endsOf: (graph: Graph) => readonly Value[]): Pass => ({
  name: "keep infinities",
  run(graph) {
    const ends = endsOf(graph);
    if (ends.length === 0) return graph;
    const seen = valuesLeadingTo(graph, ends, PASSING_ON);
    const guarded = new Set(allNodes(graph).filter((node) => seen.has(node.outputs[0]) && mayClamp(node)));
    if (guarded.size === 0) return graph;
    return rewrite(graph, (b, call, node) => (guarded.has(node) ? unclamped(b, call) : undefined));
  },
});

/** A guard is about twelve ops, so this one stands only where the model tests for infinity. */
export const keepTestedInfinities = keepInfinitiesOf((graph) => valuesReadBy(graph, testsForInfinity));

/** These make an ordinary value of the largest float, and another of an infinity. */
const TELLING_APART = new Set<OpName>([...COMPARISONS, "arg_max", "arg_min", "top_k", "log"]);

/** Wherever the difference could show. */
export const keepVisibleInfinities = keepInfinitiesOf((graph) => [
  ...valuesReadBy(graph, ({ op }) => TELLING_APART.has(op)),
  ...graph.outputs,
]);
