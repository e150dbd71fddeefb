import { isFloat } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import * as arrays from "../../../../ops/recipes/arrays.js";
import { asSizes } from "../../../../ops/recipes/operands.js";
import { RANDOM_NOTE } from "../../../reading/reading.js";
import type { OpNode, OpTable } from "./table.js";

function dropSeeds(node: OpNode): void {
  node.attrs.ignore("seed", "seed2");
  node.note(RANDOM_NOTE);
}

function draw(
  node: OpNode,
  op: "random_uniform" | "random_normal",
  shape: Value,
  dtype = node.attrs.dtype("dtype"),
): Value {
  dropSeeds(node);
  if (!isFloat(dtype)) refuse(`random ${dtype} values are not supported`);
  return node.b.op(op, [asSizes(node.b, shape)], { dtype });
}

export const randomOps: OpTable = {
  RandomUniform: (node, shape) => draw(node, "random_uniform", shape),
  RandomStandardNormal: (node, shape) => draw(node, "random_normal", shape),
  RandomUniformInt(node, shape, low, high) {
    const { b } = node;
    const unit = draw(node, "random_uniform", shape, "float32");
    // The span of int32 bounds may need 33 bits.
    const [first, end] = [low, high].map((bound) => b.cast(bound, "int64"));
    const span = b.sub(end, first);
    const offset = b.min(b.cast(b.mul(unit, b.cast(span, "float32")), "int64"), b.sub(span, 1));
    return b.cast(b.add(offset, first), low.dtype);
  },
  RandomShuffle(node, x) {
    const { b } = node;
    const keys = draw(node, "random_uniform", b.dims(x.shape.slice(0, 1)), "float32");
    return x.rank === 0 ? x : b.gather(x, arrays.topK(b, keys, b.size(x, 0), "int64")[1]);
  },
  Multinomial(node, logits, count) {
    dropSeeds(node);
    return arrays.sampleClasses(node.b, logits, count, node.attrs.dtype("output_dtype", "int64"));
  },
};
