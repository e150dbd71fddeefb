/** The pattern of a product with weights, whose axes it reads from the op's map. */
import type { Call, OpName } from "../../graph/graph.js";
import { axisMapOf } from "../../ops/axes/queries.js";
import { op } from "./ops.js";
import { value } from "./pattern.js";

export interface Channels {
  /** The axes of the data and of the weights that are summed over together. */
  readonly taken: { readonly x: number; readonly weights: number };
  /** The axes of the weights and of the result that hold the channels which it gives. */
  readonly given: { readonly weights: number; readonly y: number };
  /** Each channel that is given reads only its group of those that are taken. */
  readonly grouped: boolean;
}

function channelsOf(product: Call): Channels | undefined {
  const map = axisMapOf(product);
  const [x, weights] = map?.operands ?? [];
  if (!map || !x || !weights) return undefined;
  const [y] = map.results;
  const [taken] = x.filter((strand) => map.roles[strand] === "reduced" && weights.includes(strand));
  const [given, ...batch] = weights.filter((strand) => y.includes(strand));
  if (taken === undefined || given === undefined || batch.length > 0) return undefined;
  return {
    taken: { x: x.indexOf(taken), weights: weights.indexOf(taken) },
    given: { weights: weights.indexOf(given), y: y.indexOf(given) },
    grouped: map.roles[given] !== "through",
  };
}

/** A `product` of `x` with one set of `weights` for its whole batch, by one of these ops. */
export const weighted = <K extends OpName>(...ops: K[]) =>
  op(ops, [value("x"), value("weights")])
    .call("product")
    .with(({ product }) => channelsOf(product as Call));
