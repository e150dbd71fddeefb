/** Sessions that take and give tensors as a changed interface has them, so that `verify` compares like with like. */
import type { Session, Tensors } from "../../engines/engine.js";
import type { Model } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { countOf, type Tensor } from "../../graph/tensor.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Conversion, InterfaceChange } from "../../passes/interface/change.js";
import { floatsOf, levelsOf } from "../../passes/quantization/grid.js";
import { portGrids } from "../../passes/quantization/integer-ports.js";

type Mapping = (name: string, tensor: Tensor) => Tensor;

const mapped = (tensors: Tensors, map: Mapping): Tensors =>
  new Map([...tensors].map(([name, tensor]) => [name, map(name, tensor)]));

function between(session: Session, before: Mapping, after: Mapping): Session {
  return {
    engine: session.engine,
    inputs: session.inputs,
    run: async (feed, signal) => mapped(await session.run(mapped(feed, before), signal), after),
    time: (feed, calls) => session.time(mapped(feed, before), calls),
    close: () => session.close(),
  };
}

/** The builder folds what it is given of a constant. */
function converted(tensor: Tensor, conversion: Conversion | undefined): Tensor {
  if (!conversion) return tensor;
  const b = new Builder();
  const { constant } = conversion(b, b.constant(tensor));
  if (!constant) throw new Error("A conversion of a constant is not constant");
  return constant;
}

/** The source's session, behind a change of its interface. */
export const behind = (session: Session, { inputs, outputs }: InterfaceChange): Session =>
  between(
    session,
    (name, tensor) => converted(tensor, inputs.get(name)?.restore),
    (name, tensor) => converted(tensor, outputs.get(name)),
  );

/** A file for a GPU declares outputs of more axes than it computes them in. This gives them as they are declared. */
export function inDeclaredShapes(session: Session, { graph, outputs }: Model): Session {
  const asDeclared: Mapping = (name, tensor) => {
    const shape = graph.outputs[outputs.indexOf(name)]?.shape ?? [];
    const isMerged = isStatic(shape) && shape.length > tensor.shape.length && countOf(shape) === tensor.size;
    return isMerged ? tensor.reshape(shape) : tensor;
  };
  return between(session, (_, tensor) => tensor, asDeclared);
}

/** A session of the `converted` model that takes and gives floats wherever `source` does, as an app would round and scale them. */
export function inFloats(session: Session, source: Model, converted: Model): Session {
  const grids = portGrids(converted.graph);
  const gridAt = (side: "inputs" | "outputs", name: string) =>
    source.graph[side][source[side].indexOf(name)]?.dtype === "float32"
      ? grids[side][converted[side].indexOf(name)]
      : undefined;
  return between(
    session,
    (name, tensor) => {
      const grid = gridAt("inputs", name);
      return grid ? levelsOf(tensor, grid) : tensor;
    },
    (name, tensor) => {
      const grid = gridAt("outputs", name);
      return grid ? floatsOf(tensor, grid) : tensor;
    },
  );
}
