/** A device takes fixed sizes, and few dtypes. The first are asked for, and the others are changed, with a note. */
import { type DType, isFloat } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import { allNodes, type Model, type Value } from "../../../../graph/graph.js";
import { isStatic } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import type { Conversion, InputChange, InterfaceChange } from "../../../../passes/interface/change.js";
import { refuseNamedSizes } from "../../../../passes/lowerings/interface.js";
import { isSmallInteger } from "../../../../passes/lowerings/small-integers.js";
import { isHalf } from "./half-floats.js";

export interface InterfaceLimits {
  readonly runtime: string;
  readonly inputs: readonly DType[];
  readonly outputs: readonly DType[];
  /** Of an input. */
  readonly maxRank: number;
}

function standInFor(name: string, { dtype, list }: Value, held: readonly DType[], runtime: string): DType {
  if (list) return refuse(`${runtime} has no lists, and ${name} is one`);
  if (held.includes(dtype)) return dtype;
  if (isHalf(dtype)) return "float32";
  if (dtype === "int64" || isSmallInteger(dtype)) return "int32";
  return refuse(`${runtime} has no ${dtype}, which ${name} is`, "Cut the graph with --inputs or --outputs");
}

/** The same elements in at most `rank` axes, of which the first takes in those that are too many. */
export const mergedShape = (shape: readonly number[], rank: number): readonly number[] =>
  shape.length <= rank ? shape : [countOf(shape.slice(0, 1 - rank)), ...shape.slice(1 - rank)];

function arithmeticNotes({ graph }: Model, runtime: string): string[] {
  const nodes = allNodes(graph);
  const ends = [...graph.inputs, ...graph.outputs];
  const truncatesToInt64 = nodes.some(
    (node) => node.op === "cast" && node.attrs.to === "int64" && isFloat(node.inputs[0].dtype),
  );
  const hasInt64 = truncatesToInt64 || ends.some(({ dtype }) => dtype === "int64");
  const hasHalves = [...ends, ...nodes.flatMap(({ outputs }) => outputs)].some(({ dtype }) => isHalf(dtype));
  return [
    ...(hasInt64
      ? [`${runtime} has no int64, so it computes in int32. Values, sums and products have to fit in that.`]
      : []),
    ...(hasHalves
      ? [`${runtime} computes the model's 16-bit floats in float32, and does not round between two ops.`]
      : []),
  ];
}

export const fitInterface =
  ({ runtime, ...limits }: InterfaceLimits) =>
  (model: Model): InterfaceChange => {
    const { graph } = model;
    refuseNamedSizes(
      runtime,
      graph.inputs.flatMap(({ shape }) => shape),
    );
    const notes: string[] = [];
    const inputs = new Map<string, InputChange>();
    for (const [i, x] of graph.inputs.entries()) {
      const name = model.inputs[i];
      const dtype = standInFor(name, x, limits.inputs, runtime);
      if (!isStatic(x.shape)) return refuse(`${runtime} needs a fixed shape for ${name}`, `Add --shape ${name}=…`);
      const shape = mergedShape(x.shape, limits.maxRank);
      if (dtype === x.dtype && shape === x.shape) continue;
      inputs.set(name, { type: { dtype, shape }, restore: (b, given) => b.reshape(b.cast(given, x.dtype), x.shape) });
      notes.push(
        `The input ${name} is ${dtype}[${shape.join(", ")}], as ${runtime} takes no ${x.dtype}[${x.shape.join(", ")}].`,
      );
    }
    const outputs = new Map<string, Conversion>();
    for (const [i, y] of graph.outputs.entries()) {
      const name = model.outputs[i];
      const dtype = standInFor(name, y, limits.outputs, runtime);
      if (dtype === y.dtype) continue;
      outputs.set(name, (b, result) => b.cast(result, dtype));
      notes.push(`The output ${name} is ${dtype}, as ${runtime} gives no ${y.dtype}.`);
    }
    return { inputs, outputs, notes: [...notes, ...arithmeticNotes(model, runtime)] };
  };
