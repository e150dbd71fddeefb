/**
 * Computes each small integer tensor whose elements are known symbolically straight from the sizes that they name.
 *
 *   concat(unsqueeze(gather(shape(conv(x)), 0)), [4], [8])  →  concat(gather(shape(x), [0]), [4, 8])
 *
 * The exporter's chain dies, and with it whatever was computed only for its shape.
 */
import * as D from "../graph/dim.js";
import type { Node } from "../graph/graph.js";
import type { Pass } from "./capabilities.js";
import { type Rule, rulePass } from "./rewrite.js";

const computesSizes = ({ outputs }: Node) => outputs.length === 1 && !!outputs[0].symbolic;

const fromSizes: Rule = (b, call, node) => {
  if (!computesSizes(node)) return undefined;
  const [value] = b.copy(call);
  const { symbolic, dtype, rank, shape } = value;
  if (!symbolic?.every(D.isKnown) || dtype === "bool") return value;
  return b.cast(rank === 0 ? b.dim(symbolic[0]) : b.reshape(b.dims(symbolic), shape), dtype);
};

export const foldShapes: Pass = { ...rulePass("fold shapes", computesSizes, () => fromSizes), idempotent: true };
