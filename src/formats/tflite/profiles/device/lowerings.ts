/** The lowerings of devices that have fixed sizes, float32 and int32, and little else. */
import { refuse } from "../../../../graph/errors.js";
import { isControl, type Node, splatOf, type Value } from "../../../../graph/graph.js";
import { isStatic } from "../../../../graph/shape.js";
import type { Lowering, Pass } from "../../../../passes/capabilities.js";
import { lowerWith } from "../../../../passes/lower.js";
import { computableDType } from "../../../../passes/lowerings/small-integers.js";

const makesDynamicSize = ({ inputs, outputs }: Node) =>
  inputs.every(({ shape }) => isStatic(shape)) && outputs.some(({ shape, list }) => !list && !isStatic(shape));

/** A factor this large is a hash's, and no stride. */
const LARGEST_FACTOR = 2 ** 24;

function overflowsInt32({ op, inputs, outputs: [y] }: Node): boolean {
  const isHashing =
    op === "shift_left" || (op === "mul" && inputs.some((x) => Math.abs(splatOf(x) ?? 0) > LARGEST_FACTOR));
  return isHashing && y.dtype === "int64";
}

/** Names where a size starts to depend on the data, before all that follows fails because of it. */
export const requireFixedSizes = (runtime: string): Pass => ({
  name: "require fixed sizes",
  run(graph) {
    if ([...graph.inputs, ...graph.outputs].some(({ shape }) => shape.includes(0))) {
      refuse(`${runtime} takes no input or output without elements`);
    }
    return lowerWith(
      graph,
      (node) => !makesDynamicSize(node) && !overflowsInt32(node),
      (_, __, node) =>
        overflowsInt32(node)
          ? refuse(`${runtime} has no int64, and this result is unlikely to fit in int32`)
          : refuse(`${runtime} needs fixed sizes, and that of this result depends on the data`),
    );
  },
});

const isNarrow = ({ dtype }: Value) => dtype !== "bool" && computableDType(dtype) !== dtype;

export const passesOnlyWide = ({ inputs, outputs }: Node): boolean =>
  !inputs.some((x) => isNarrow(x) && !x.constant) && !outputs.some(isNarrow);

/** Values enter and leave a region in 32 bits, so that the casts on either side of its border meet and go. */
export const widenAtBorders: Lowering = (b, call, node) => {
  if (!isControl(call) || !isControl(node) || passesOnlyWide(node)) return undefined;
  const widened = (x: Value) => (isNarrow(x) ? b.cast(x, computableDType(x.dtype)) : x);
  const results = b.rebuild({ ...call, inputs: call.inputs.map(widened) }, (region, parameters) => {
    const operands = parameters.map((x, i) => b.cast(x, region.inputs[i].dtype));
    return b.inline(region, operands).map(widened);
  });
  return results.map((y, i) => b.cast(y, node.outputs[i].dtype));
};

/** Stops a cast's decomposition, which would only hide the dtype that is in the way. */
export const refuseOtherDTypes: Lowering = (_, call, __, { name }) => {
  if (call.op !== "cast") return undefined;
  const dtypes = [call.inputs[0].dtype, call.attrs.to];
  const wide = dtypes.find((dtype) => dtype === "float64" || dtype === "uint64" || dtype === "uint32");
  return refuse(`${name} has no ${wide ?? `cast from ${dtypes.join(" to ")}`}`);
};
