/** The precisions that are open to each kernel, and the time that each would take. */
import type { Node, Value } from "../../graph/graph.js";
import { dataOperands } from "../../ops/operands.js";
import { accumulatingSites } from "./accumulators.js";
import { type Calibration, isBounded } from "./calibration.js";
import { gridOver, rangeOfConstant } from "./grid.js";
import type { Kernel, Network, Site } from "./network.js";
import type { Precision, Width } from "./scheme.js";
import { isLayer, type Weights } from "./weights.js";

/** Why a kernel cannot compute in int8. */
export type Obstacle = "no kernel" | "range" | "accumulates";

export interface Choice {
  readonly kernel: Kernel;
  readonly sites: readonly Site[];
  readonly weights: readonly Weights[];
  readonly obstacle: Obstacle | undefined;
  /** What it computes in if not in int8. Absent where the target has nothing wider for it. */
  readonly wide: "int16" | "float" | undefined;
  readonly hasDynamicKernel: boolean;
  time(precision: Precision): number;
}

/** Below this, finding the range costs more than a dynamic kernel saves. */
const FEWEST_DYNAMIC_WEIGHTS = 1024;
/** A constant operand may lose this share of its power to 8 bits. Evenly spread values lose a tenth of that. */
const CONSTANT_NOISE = 5e-4;
/** An app would rather have bytes, so 16 bits at a port count as this many passes over it. */
const WIDE_PORT = 16;

function fitsInBytes({ constant }: Value): boolean {
  if (constant?.dtype !== "float32") return true;
  const { scale } = gridOver(rangeOfConstant(constant), "int8");
  let power = 0;
  let noise = 0;
  for (const element of constant.numeric) {
    power += element ** 2;
    noise += (element - scale * Math.round(element / scale)) ** 2;
  }
  return noise <= CONSTANT_NOISE * power;
}

const isFiniteConstant = ({ constant }: Value) =>
  constant?.dtype !== "float32" || Object.values(rangeOfConstant(constant)).every(Number.isFinite);

export function choicesFor(network: Network, calibration: Calibration): Choice[] {
  const { scheme } = network;
  const accumulating = accumulatingSites(network);
  const elementsOf = (value: Value | undefined) =>
    (value && calibration.sites.get(network.siteOf(value))?.elements) ?? 1;

  return network.kernels.map((kernel): Choice => {
    const { kind, node, inputs, outputs } = kernel;
    const computes = kind === "compute" || kind === "join" ? node : undefined;
    const sites = [...new Set([...inputs, ...outputs].map((value) => network.siteOf(value)))];
    const weights = [...((computes && network.weights.get(computes)?.values()) ?? [])];
    const constants = computes && weights.length === 0 ? dataOperands(computes) : [];
    const isBare = !!computes && (isLayer(computes) ? weights.length === 0 : weights.length > 0 || inputs.length === 0);
    const hasKernel = (width: Width) => !computes || (!isBare && scheme.hasKernel(computes, width));
    const inRange = sites.every((site) => isBounded(calibration.sites.get(site))) && constants.every(isFiniteConstant);

    const has16 = (kind === "port" || scheme.wide === "int16") && inRange && hasKernel("int16");
    const wide = has16 ? "int16" : scheme.onlyIntegers ? undefined : "float";
    let obstacle: Obstacle | undefined;
    if (!hasKernel("int8")) obstacle = "no kernel";
    else if (!inRange || (wide && kind === "compute" && !constants.every(fitsInBytes))) obstacle = "range";
    else if (wide && sites.some((site) => accumulating.has(site))) obstacle = "accumulates";

    const elements = elementsOf(outputs[0] ?? inputs[0]) * (kind === "port" ? WIDE_PORT : 1);
    const multiplications = elements * termsOf(computes, weights);
    const costs = scheme.costs;
    const size = weights.reduce((sum, { tensor }) => sum + tensor.size, 0);
    return {
      kernel,
      sites,
      weights,
      obstacle,
      wide,
      hasDynamicKernel: !!computes && size >= FEWEST_DYNAMIC_WEIGHTS && !!scheme.dynamicSpan?.(computes),
      time(precision) {
        if (kind === "port") return precision === "int8" ? 0 : elements * costs.border;
        return multiplications * costs.multiplication[precision] + elements * costs.element[precision];
      },
    };
  });
}

/** How many products each element of the result is a sum of. */
function termsOf(node: Node | undefined, weights: readonly Weights[]): number {
  if (!node || node.op === "gather") return 0;
  if (node.op === "matmul") {
    const depth = node.inputs[0].shape.at(node.attrs.transposeA ? -2 : -1);
    return typeof depth === "number" ? depth : 1;
  }
  return weights.reduce((sum, { tensor, axis }) => sum + tensor.size / tensor.shape[axis], 0);
}
