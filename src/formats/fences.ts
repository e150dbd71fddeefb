/**
 * A runtime optimises a model as it loads it, and some of its rewrites change the results. Each of those needs to see
 * that one op feeds another. So a writer puts a fence after the first: an op that passes the value on without a copy,
 * and that the optimiser neither removes nor looks through.
 */
import { type Graph, type Node, type OpName, producedBy, type Value } from "../graph/graph.js";
import { valuesOnEdge } from "../passes/on-edge.js";
import { isModerateFactor } from "../passes/rounding.js";

export interface FenceContext {
  /** Whether a change in the value's last bit can move a result by a whole step, as under `floor` or a comparison. */
  isOnEdge(value: Value): boolean;
}

/** For one rewrite of an optimiser: the values that need a fence, if it would go wrong at this node. */
export type FenceRule = (node: Node, context: FenceContext) => readonly Value[];

/** Finds the fences of one model. */
export class Fences {
  /** A graph is written before its regions, so this has the values of a region that lead to a step outside it. */
  readonly #onEdge = new Set<Value>();

  constructor(private readonly rules: readonly FenceRule[]) {}

  /** The values of a graph that need a fence. Each of its regions is a graph of its own. */
  in(graph: Graph): ReadonlySet<Value> {
    for (const value of valuesOnEdge(graph)) this.#onEdge.add(value);
    const context = { isOnEdge: (value: Value) => this.#onEdge.has(value) };
    return new Set(graph.nodes.flatMap((node) => this.rules.flatMap((rule) => rule(node, context))));
  }
}

export const madeBy = (values: readonly Value[], ...ops: OpName[]): Value[] =>
  values.filter((x) => producedBy(x, ...ops));

/** Larger constants are weights. */
const MAX_FACTORS = 4096;

/** The elements of a constant that may be a scale or a shift. */
export const smallConstant = ({ constant }: Value): number[] | undefined =>
  constant && constant.size <= MAX_FACTORS ? constant.numbers() : undefined;

/** Whether a constant is a factor that is there to keep a product from overflowing or vanishing. */
export const isExtremeFactor = (factor: Value): boolean =>
  smallConstant(factor)?.some((n) => n !== 0 && !isModerateFactor(n, factor.dtype)) ?? false;

/** The pipeline merges transposes and plain scales, so few are left in a row. */
const LONGEST_CHAIN = 8;

/** `x` and the values that it comes from by scales, transposes and casts. An optimiser takes those in one after another. */
export function scaledChain(x: Value): Value[] {
  const chain = [x];
  for (const link of chain) {
    const operands = producedBy(link, "mul", "div", "transpose", "cast")?.inputs.filter((y) => !smallConstant(y));
    if (operands?.length === 1 && chain.length < LONGEST_CHAIN) chain.push(operands[0]);
  }
  return chain;
}

/** conv(x, w) · c → conv(x, w · c), which both optimisers do, also where the pipeline has found it unsafe. */
export const scaleIntoConv: FenceRule = ({ op, inputs, outputs: [y] }, { isOnEdge }) => {
  if (op !== "mul" && op !== "div") return [];
  const factor = inputs.find((x) => smallConstant(x));
  const changesResult = factor && (isOnEdge(y) || (y.dtype !== "float16" && isExtremeFactor(factor)));
  return changesResult ? madeBy(inputs.flatMap(scaledChain), "conv") : [];
};
