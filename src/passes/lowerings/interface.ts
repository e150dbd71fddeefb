/** Refuses the inputs and outputs that a runtime could not be handed, before anything else fails because of them. */
import * as D from "../../graph/dim.js";
import type { DType } from "../../graph/dtype.js";
import { askForSizes, refuse } from "../../graph/errors.js";
import type { Shape } from "../../graph/shape.js";
import type { Pass } from "../capabilities.js";

export const requireInterfaceOf = (runtime: string, dtypes: readonly DType[]): Pass => ({
  name: "require held dtypes",
  run(graph) {
    const other = [...graph.inputs, ...graph.outputs].find(({ dtype, list }) => list || !dtypes.includes(dtype));
    if (!other) return graph;
    return refuse(`${runtime} takes no input or output that is ${other.list ? "a list" : other.dtype}`);
  },
});

/** Names all the input dimensions that these sizes follow from, in one error. */
export function refuseNamedSizes(runtime: string, sizes: Shape): void {
  const names = [...new Set(sizes.flatMap(D.symbolsOf).flatMap(({ name }) => name ?? []))];
  if (names.length === 0) return;
  const reason = `${runtime} needs a fixed size for the ${names.length > 1 ? "dimensions" : "dimension"} ${names.join(", ")}`;
  askForSizes(reason, names);
}
