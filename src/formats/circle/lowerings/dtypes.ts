/** `onert` holds few dtypes, in what it computes and in what it is given. */
import type { DType } from "../../../graph/dtype.js";
import { refuse } from "../../../graph/errors.js";
import type { Lowering, Pass } from "../../../passes/capabilities.js";
import { portGrids } from "../../../passes/quantization/integer-ports.js";

export const HELD: readonly DType[] = ["float32", "int32", "int64", "bool"];

function requireHeld(dtypes: readonly DType[], subject: string): undefined {
  const other = dtypes.find((dtype) => !HELD.includes(dtype));
  return other && refuse(`Circle computes only in ${HELD.join(", ")}, and ${subject} ${other}`);
}

export const refuseOtherDTypes: Lowering = (_, call) =>
  call.op === "cast" ? requireHeld([call.inputs[0].dtype, call.attrs.to], "this needs") : undefined;

/** For the inputs and outputs that no op computes with, which lowering never meets. */
export const requireHeldInterface: Pass = {
  name: "require held dtypes",
  run(graph) {
    const grids = portGrids(graph);
    const ends = [
      ...graph.inputs.filter((_, i) => !grids.inputs[i]),
      ...graph.outputs.filter((_, i) => !grids.outputs[i]),
    ];
    requireHeld(
      ends.map(({ dtype }) => dtype),
      "an input or output is",
    );
    return graph;
  },
};
