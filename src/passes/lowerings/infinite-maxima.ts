/**
 * Some kernels start a pool's maximum from the lowest finite float, and so never give -∞. A second pool finds the
 * windows that have nothing else:
 *
 *     max_pool(x)   →   select(max_pool(x ≠ -∞) > 0, max_pool(x), -∞)
 */
import { isFloat } from "../../graph/dtype.js";
import { allNodes, type Graph, type Node, type OpName, producedBy, type Value } from "../../graph/graph.js";
import type { Pass } from "../capabilities.js";
import { valuesLeadingTo } from "../leading-to.js";
import { rewrite } from "../rewrite.js";
import { isFiniteThroughout } from "../rounding.js";

const MASKING = new Set<OpName>(["select", "add", "sub"]);

function isInfiniteConstant(x: Value): boolean {
  const { constant } = producedBy(x, "broadcast")?.inputs[0] ?? x;
  return !!constant && isFloat(constant.dtype) && !isFiniteThroughout(constant);
}

const isMask = ({ op, inputs }: Node) => MASKING.has(op) && inputs.some(isInfiniteConstant);

function floatPools(graph: Graph): Node[] {
  return allNodes(graph).filter(({ op, inputs: [x] }) => op === "max_pool" && isFloat(x.dtype));
}

function maskedPools(graph: Graph): Node[] {
  const pools = floatPools(graph);
  if (pools.length === 0) return [];
  const masks = allNodes(graph).filter(isMask);
  if (masks.length === 0) return [];
  return pools.filter((pool) => {
    const sources = valuesLeadingTo(graph, pool.inputs, MASKING);
    return masks.some(({ outputs: [masked] }) => sources.has(masked));
  });
}

function unboundedPools(graph: Graph): Node[] {
  return floatPools(graph).filter(({ inputs: [x] }) => !producedBy(x, "relu", "sigmoid", "tanh", "dequantize"));
}

/** The second pool takes time. So without `allowExtremes`, it is there only where the model masks with -∞. */
export const keepInfiniteMaxima = (allowExtremes = false): Pass => ({
  name: "keep infinite maxima",
  run(graph) {
    const pools = new Set(allowExtremes ? unboundedPools(graph) : maskedPools(graph));
    if (pools.size === 0) return graph;
    return rewrite(graph, (b, call, node) => {
      if (call.op !== "max_pool" || !pools.has(node)) return undefined;
      const [x] = call.inputs;
      const pool = (operand: Value) => b.op("max_pool", [operand], call.attrs);
      const isUnmasked = b.cast(b.notEqual(x, -Infinity), x.dtype);
      return b.select(b.greater(pool(isUnmasked), 0), pool(x), -Infinity);
    });
  },
});
