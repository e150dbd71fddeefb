/** How closely each output can be held. That follows from the source, and from what the user asked for. */
import type { WriteOptions } from "../../formats/format.js";
import { type DType, isFloat, isInteger } from "../../graph/dtype.js";
import { type Model, type Node, type OpName, producedBy, splatOf, Uses, type Value } from "../../graph/graph.js";
import { outputsAfter } from "./dependence.js";

export interface Precision {
  /** `values` holds each element to the tolerance. `signal` holds the noise of all together, as a share of the signal. */
  readonly by: "values" | "signal";
  readonly tolerance: number;
}

const FLOAT32: Precision = { by: "values", tolerance: 1e-4 };
const FLOAT16: Precision = { by: "values", tolerance: 0.01 };
const BFLOAT16: Precision = { by: "values", tolerance: 0.05 };
/** 20 dB. */
const QUANTISED: Precision = { by: "signal", tolerance: 0.1 };

export type WeightType = NonNullable<WriteOptions["weights"]>;

const WEIGHTS: Record<WeightType, Precision> = { float16: { by: "signal", tolerance: 0.01 }, int8: QUANTISED };

export const isFullPrecision = (precision: Precision): boolean => precision === FLOAT32;

/** By the output's name: the coarsest numbers that it is computed from. */
export function precisionsOf(source: Model, weights: WeightType | undefined): Map<string, Precision> {
  const uses = new Uses(source.graph);
  const reads = (test: (dtype: DType) => boolean) => (node: Node) => node.inputs.some(({ dtype }) => test(dtype));
  const causes: [Precision, (node: Node) => boolean][] = [
    [FLOAT16, reads((dtype) => dtype === "float16")],
    [BFLOAT16, reads((dtype) => dtype === "bfloat16")],
    [QUANTISED, (node) => isQuantisation(node) || roundsToLevels(node, uses)],
  ];
  if (source.roundsActivations) causes.push([QUANTISED, reads(isFloat)]);
  if (weights) causes.push([WEIGHTS[weights], reads(isFloat)]);

  const precisions = new Map(source.outputs.map((name) => [name, FLOAT32]));
  for (const [precision, matches] of causes.toSorted(([a], [b]) => a.tolerance - b.tolerance)) {
    for (const name of outputsAfter(source, matches)) precisions.set(name, precision);
  }
  return precisions;
}

const isQuantisation = ({ op, inputs }: Node) =>
  op === "quantize" || op === "fake_quantize" || (op === "dequantize" && isInteger(inputs[0].dtype));

const CLAMPS: readonly OpName[] = ["clip", "min", "max"];
const SHIFTS: readonly OpName[] = ["add", "sub", "cast", ...CLAMPS];
const SCALINGS: readonly OpName[] = ["mul", "div", "matmul", "linear", "conv"];
/** The most ops that stand between the parts of a quantisation that is spelled out. */
const REACH = 6;

/**
 * Fake and dynamic quantisation are spelled out in floats: a value is scaled, clamped and rounded to the nearest level,
 * in any order, and then scaled back.
 */
function roundsToLevels(node: Node, uses: Uses): boolean {
  const [x] = node.inputs;
  const isNearest = node.op === "round" || (node.op === "floor" && addsHalf(x));
  if (!isNearest || x.rank === 0) return false;
  const before = chain([x], (value) => (value.producer ? [value.producer] : []), "inputs", [...SHIFTS, "mul", "div"]);
  const after = chain(node.outputs, (value) => uses.readers(value), "outputs", [...SHIFTS, "reshape", "slice"]);
  const isClamped = [...before, ...after].some(({ op }) => CLAMPS.includes(op));
  const isScaledBack = after.some(({ op, outputs }) => SCALINGS.includes(op) && isFloat(outputs[0].dtype));
  return isClamped && isScaledBack;
}

const addsHalf = (x: Value) => producedBy(x, "add")?.inputs.some((term) => splatOf(term) === 0.5) ?? false;

/** The nodes that are met on the way from `start`, which leads on only through the ops of `through`. */
function chain(
  start: readonly Value[],
  neighbours: (value: Value) => readonly Node[],
  side: "inputs" | "outputs",
  through: readonly OpName[],
): Node[] {
  const met = new Set<Node>();
  let front = start;
  for (let step = 0; step < REACH; step++) {
    const nodes = [...new Set(front.flatMap(neighbours))].filter((node) => !met.has(node));
    for (const node of nodes) met.add(node);
    front = nodes.filter(({ op }) => through.includes(op)).flatMap((node) => node[side]);
  }
  return [...met];
}
