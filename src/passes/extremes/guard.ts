/**
 * Decides which kernels a file guards for infinities and NaN. A guard is up to twelve ops, so it stands only where the loss
 * could show, and by default only where the model makes such a value itself or tests for one.
 */
import { isFloat } from "../../graph/dtype.js";
import { allNodes, type Graph, type Node, type OpName, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import type { Pass } from "../capabilities.js";
import { ALL_OPS, isLayer, valuesFollowing, valuesLeadingTo, valuesReadBy } from "../leading-to.js";
import { liesWithin } from "../lowerings/bounds.js";
import { rewrite } from "../rewrite.js";
import { SHRUNK_OPERANDS, withInfinities, withNaN } from "./restore.js";
import { isInfiniteSource, isNaNSource } from "./sources.js";

/** A target's kernels that are wrong for infinities or NaN. */
export interface ExtremeKernels {
  /** It may give the largest finite float, or NaN, in place of infinity. */
  losesInfinity(node: Node): boolean;
  /** It may give a number in place of NaN. */
  losesNaN(node: Node): boolean;
  /** The writer itself guards it, if it gets `allowExtremes`. */
  assumesOrdinary?(node: Node): boolean;
  /** The kernels that run once a dynamic size has been 0, if those are others. */
  readonly onceEmpty?: ExtremeKernels;
}

/** Which infinities and NaN are kept: those that the model tests for; also those that it makes; or all. */
export type Scope = "tested" | "made" | "all";

/** Their results differ between an infinity and the largest float. */
// biome-ignore format: one list
const PASSING_INFINITY = new Set<OpName>([
  "add", "sub", "mul", "div", "pow", "neg", "abs", "floor", "ceil", "round", "sqrt", "rsqrt", "exp", "log", "cast",
  "select", "max", "min", "clip", "relu", "leaky_relu", "prelu", "elu", "gelu", "hard_swish",
  "max_pool", "average_pool", "scatter_nd",
  "softmax", "log_softmax", "cum_sum", "reduce_sum", "reduce_prod", "reduce_mean", "reduce_max", "reduce_min",
]);

/** Integers hold no NaN. A layer spreads one over all that it gives, so a model that works has none there. */
const BETWEEN_LAYERS = new Set([...ALL_OPS].filter((op) => !isLayer(op) && op !== "quantize" && op !== "dequantize"));

const mayHoldNaN = (x: Value) => !x.constant && !producedBy(x, "dequantize");

const COMPARISONS = new Set<OpName>(["equal", "not_equal", "less", "less_equal"]);

/** These make an ordinary value of the largest float, and another of an infinity. */
const TELLING_APART = new Set<OpName>([...COMPARISONS, "is_inf", "is_nan", "arg_max", "arg_min", "top_k", "log"]);

const isInfinity = (x: Value) => Math.abs(splatOf(x) ?? 0) === Infinity;

/** A test for NaN counts for infinities too, since ∞ - ∞ is NaN where the largest floats give 0. */
function isTest({ op, inputs }: Node): boolean {
  if (op === "is_inf" || op === "is_nan") return true;
  return COMPARISONS.has(op) && (inputs[0] === inputs[1] || inputs.some(isInfinity));
}

/** No sum or product of two such numbers overflows. */
const HARMLESS = 2 ** 60;

function staysFinite({ op, inputs }: Node): boolean {
  return op !== "div" && op in SHRUNK_OPERANDS && inputs.every((x) => liesWithin(x, -HARMLESS, HARMLESS));
}

const endsOf = (graph: Graph) => [...valuesReadBy(graph, ({ op }) => TELLING_APART.has(op)), ...graph.outputs];

/** A norm whose squares overflow gives 0. With the largest float in their place, it gives an ordinary value. */
function divisorsOf({ op, inputs }: Node): readonly Value[] {
  if (op === "rsqrt") return inputs;
  return op === "div" ? inputs.slice(1) : [];
}

/** Those of the nodes whose results lead to one of the ends. */
function leading(graph: Graph, nodes: readonly Node[], ends: readonly Value[], through: ReadonlySet<OpName>): Node[] {
  if (nodes.length === 0 || ends.length === 0) return [];
  const seen = valuesLeadingTo(graph, ends, through);
  return nodes.filter(({ outputs }) => outputs.some((y) => seen.has(y)));
}

/** The values on the way to the nodes that may be infinite, and those that may be NaN. */
function extremesBefore(graph: Graph, nodes: readonly Node[]) {
  const ends = nodes.flatMap(({ inputs, outputs }) => [...inputs, ...outputs]);
  const before = [...valuesLeadingTo(graph, ends, BETWEEN_LAYERS)];
  const infinite = valuesFollowing(graph, before.filter(isInfiniteSource), PASSING_INFINITY);
  const nanSources = before.filter((value) => isNaNSource(value, infinite));
  return { infinite, nan: valuesFollowing(graph, nanSources, BETWEEN_LAYERS) };
}

/** The nodes to guard for each kind of value. */
export interface Guards {
  readonly infinity: readonly Node[];
  readonly nan: readonly Node[];
}

const countOf = ({ infinity, nan }: Guards) => new Set(infinity).size + new Set(nan).size;

function faultyNodes(graph: Graph, { losesInfinity, losesNaN }: ExtremeKernels): Guards {
  const nodes = allNodes(graph).filter(({ outputs }) => outputs.some(({ dtype }) => isFloat(dtype)));
  return { infinity: nodes.filter(losesInfinity), nan: nodes.filter(losesNaN) };
}

/** Those whose loss would show at one of the ends. */
const showingAt = (graph: Graph, faulty: Guards, ends: readonly Value[]): Guards => ({
  infinity: leading(graph, faulty.infinity, ends, PASSING_INFINITY).filter((node) => !staysFinite(node)),
  nan: leading(graph, faulty.nan, ends, BETWEEN_LAYERS),
});

/** Those that get such a value from the model itself. */
function exposed(graph: Graph, guards: Guards): Guards {
  if (countOf(guards) === 0) return guards;
  const { infinite, nan } = extremesBefore(graph, [...guards.infinity, ...guards.nan]);
  return {
    infinity: guards.infinity.filter(({ outputs: [y] }) => infinite.has(y)),
    nan: guards.nan.filter(({ inputs }) => inputs.some((x) => nan.has(x))),
  };
}

export function guardsFor(graph: Graph, kernels: ExtremeKernels, scope: Scope): Guards {
  const faulty = faultyNodes(graph, kernels);
  const tested = showingAt(graph, faulty, valuesReadBy(graph, isTest));
  if (scope === "tested") return tested;
  if (scope === "all") {
    const { infinity } = showingAt(graph, faulty, [...endsOf(graph), ...allNodes(graph).flatMap(divisorsOf)]);
    return { infinity, nan: faulty.nan.filter(({ inputs }) => inputs.some(mayHoldNaN)) };
  }
  const made = exposed(graph, showingAt(graph, faulty, endsOf(graph)));
  return { infinity: [...tested.infinity, ...made.infinity], nan: [...tested.nan, ...made.nan] };
}

/** The simpler ops that these are made of keep both. */
const SPELLED_OUT = new Set<OpName>(["lstm", "gru", "rnn", "prelu"]);

export const guardExtremes = (kernels: ExtremeKernels, scope: Scope): Pass => ({
  name: "guard extremes",
  run(graph) {
    const guards = guardsFor(graph, kernels, scope);
    if (countOf(guards) === 0) return graph;
    const forInfinity = new Set(guards.infinity);
    const forNaN = new Set(guards.nan);
    return rewrite(graph, (b, call, node) => {
      if (!forInfinity.has(node) && !forNaN.has(node)) return undefined;
      if (SPELLED_OUT.has(call.op)) return definitionOf(call).decompose?.(b, call.inputs, call.attrs);
      const [y] = b.emit(call);
      const unclamped = forInfinity.has(node) ? withInfinities(b, call, y) : y;
      return forNaN.has(node) ? withNaN(b, call, unclamped) : unclamped;
    });
  },
});
