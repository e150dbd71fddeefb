import type { DType } from "../../../../graph/dtype.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { sampleClasses } from "../../../../ops/recipes/arrays.js";
import { RANDOM_NOTE } from "../../../reading/reading.js";
import { missing, type OnnxNode, type Translator, type Translators } from "../node.js";

type Draw = (b: Builder, node: OnnxNode, shape: Value, dtype: DType) => Value;

function dropSeed(node: OnnxNode): void {
  node.ignore("seed");
  node.note(RANDOM_NOTE);
}

function sample(b: Builder, node: OnnxNode, op: "random_normal" | "random_uniform", shape: Value, dtype: DType): Value {
  dropSeed(node);
  return b.op(op, [shape], { dtype });
}

const normal: Draw = (b, node, shape, dtype) =>
  b.add(b.mul(sample(b, node, "random_normal", shape, dtype), node.float("scale", 1)), node.float("mean", 0));

const uniform: Draw = (b, node, shape, dtype) => {
  const low = node.float("low", 0);
  const high = node.float("high", 1);
  return b.add(b.mul(sample(b, node, "random_uniform", shape, dtype), high - low), low);
};

const shaped =
  (draw: Draw): Translator =>
  (b, node) =>
    draw(b, node, b.vector(node.ints("shape") ?? missing("shape")), node.dtype("dtype", "float32"));

const like =
  (draw: Draw): Translator =>
  (b, node) =>
    draw(b, node, b.shape(node.x), node.dtype("dtype", node.x.dtype));

export const randomOps: Translators = {
  Bernoulli: like((b, node, shape, dtype) =>
    b.cast(b.less(sample(b, node, "random_uniform", shape, node.x.dtype), node.x), dtype),
  ),
  Multinomial(b, node) {
    dropSeed(node);
    return sampleClasses(b, node.x, b.scalar(node.count("sample_size", 1)), node.dtype("dtype", "int32"));
  },
  RandomNormal: shaped(normal),
  RandomNormalLike: like(normal),
  RandomUniform: shaped(uniform),
  RandomUniformLike: like(uniform),
};
