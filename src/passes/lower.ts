/**
 * Restates each node that the target lacks until all are in its table. For such a node it tries the target's own
 * lowerings, then a wider dtype, then the op's decomposition. What is left over is reported, all at once.
 */
import { DTYPES, type DType, isFloat } from "../graph/dtype.js";
import { Refusal, UnsupportedError } from "../graph/errors.js";
import { allNodes, type Graph, type Node } from "../graph/graph.js";
import { formatType } from "../graph/type.js";
import { definitionOf } from "../ops/index.js";
import { holdsExactly } from "../ops/math.js";
import { dataOperands, holdsData } from "../ops/operands.js";
import type { Capabilities, Lowering, Support } from "./capabilities.js";
import { type Rule, rewrite } from "./rewrite.js";

/** More than the longest chain of decompositions, so that only two ops that decompose into each other reach it. */
const MAX_ROUNDS = 24;

const supportFor = (node: Node, { ops }: Capabilities) => ops[node.op] as Support | undefined;

/** The dtype that a target's table is asked about. */
export const operandDType = (node: Node): DType => (dataOperands(node)[0] ?? node.outputs[0]).dtype;

export const highestRank = (node: Node): number =>
  [...node.inputs, ...node.outputs].reduce((highest, { rank }) => Math.max(highest, rank), 0);

export function isLegal(node: Node, capabilities: Capabilities): boolean {
  const support = supportFor(node, capabilities);
  if (!support || support.dtypes?.includes(operandDType(node)) === false) return false;
  return (support.maxRank === undefined || highestRank(node) <= support.maxRank) && (support.when?.(node) ?? true);
}

/** Computes in the narrowest dtype that the target has and that gives the same result, and casts back. */
const widen: Lowering = (b, call, node, capabilities) => {
  const dtypes = supportFor(node, capabilities)?.dtypes;
  const own = operandDType(node);
  const { moves, picks } = definitionOf(call);
  if (
    !dtypes ||
    dtypes.includes(own) ||
    node.op === "cast" ||
    [...node.inputs, ...node.outputs].some((value) => value.list)
  )
    return undefined;
  // Integers wrap the same in any wider integer, but arithmetic on them is not that of floats.
  const suits = (dtype: DType) =>
    holdsExactly(own, dtype) && (moves || picks || (own !== "bool" && isFloat(own) === isFloat(dtype)));
  const wider = WIDENING_ORDER.find((dtype) => dtypes.includes(dtype) && suits(dtype));
  if (!wider || dataOperands(node).length === 0) return undefined;
  const inputs = call.inputs.map((value, i) =>
    value.dtype === own && holdsData(call, i) ? b.cast(value, wider) : value,
  );
  return b.emit({ ...call, inputs }).map((value, i) => b.cast(value, node.outputs[i].dtype));
};

const WIDENING_ORDER = [...new Set<DType>(["int32", "int64", "float32", "float64", ...DTYPES])];

const decompose: Lowering = (b, call) => definitionOf(call).decompose?.(b, call.inputs, call.attrs);

function describe(node: Node, capabilities: Capabilities): Refusal {
  const support = supportFor(node, capabilities);
  const lacks = `${capabilities.name} has no such op`;
  if (!support) return new Refusal(lacks);
  if (support.dtypes?.includes(operandDType(node)) === false) return new Refusal(`${lacks} for ${operandDType(node)}`);
  if (highestRank(node) > (support.maxRank ?? Infinity)) return new Refusal(`${lacks} above rank ${support.maxRank}`);
  return new Refusal(`${lacks} for ${node.inputs.map(formatType).join(", ")} with these attributes`);
}

export function lower(graph: Graph, capabilities: Capabilities): Graph {
  const lowerings = [...(capabilities.lowerings ?? []), widen, decompose];
  const restate: Rule = (b, call, node) => {
    for (const lowering of lowerings) {
      const results = lowering(b, call, node, capabilities);
      if (results) return results;
    }
    throw describe(node, capabilities);
  };
  return lowerWith(graph, (node) => isLegal(node, capabilities), restate);
}

/** Applies `restate` to the nodes that are not legal, and to those that this gives, until none is left or each is refused. */
export function lowerWith(source: Graph, legal: (node: Node) => boolean, restate: Rule): Graph {
  let graph = source;
  for (let round = 0; ; round++) {
    const nodes = allNodes(graph);
    const illegal = new Set(nodes.filter((node) => !legal(node)));
    if (illegal.size === 0) return graph;
    const refusals = new Map<Node, Refusal>();
    let progress = false;
    const next = rewrite(graph, (b, call, node, mapped) => {
      if (!illegal.has(node)) return undefined;
      try {
        const results = restate(b, call, node, mapped);
        progress ||= !!results;
        return results;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refusals.set(node, error);
        return undefined;
      }
    });
    if (round === MAX_ROUNDS || (!progress && allNodes(next).length >= nodes.length)) {
      const circular = new Refusal("the target has neither this op nor those that it could be made of");
      throw new UnsupportedError([...illegal].map((node) => (refusals.get(node) ?? circular).at(node.op, node.name)));
    }
    graph = next;
  }
}
