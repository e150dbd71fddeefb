import { isFloat } from "../../../../graph/dtype.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { Tensor } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { lookUp } from "../../../../ops/recipes/tables.js";
import { missing, type OnnxNode, type Translators } from "../node.js";

/** A list that stands in one of several attributes, by its dtype. */
function column(node: OnnxNode, name: string): Tensor | undefined {
  return (
    node.list(`${name}_int64s`, "int64") ??
    node.list(`${name}_floats`, "float32") ??
    node.list(`${name}_strings`, "string") ??
    node.tensor(`${name}_tensor`)
  );
}

function encode(b: Builder, node: OnnxNode, keys: Tensor, values: Tensor): Value {
  const text = node.string("default_string", "_Unused");
  const float = node.float("default_float", -0);
  const integer = node.bigint("default_int64") ?? -1;
  const { dtype } = values;
  const number = isFloat(dtype) ? float : integer;
  const fallback =
    node.tensor("default_tensor")?.reshape([]) ?? Tensor.scalar(dtype, dtype === "string" ? text : number);
  return lookUp(b, node.x, keys, values, b.constant(fallback));
}

/** Maps strings to integers, or integers to strings, by the input's dtype. */
const eitherWay = (b: Builder, node: OnnxNode, texts: Tensor, numbers: Tensor) =>
  node.x.dtype === "string" ? encode(b, node, texts, numbers) : encode(b, node, numbers, texts);

function labelEncoder(b: Builder, node: OnnxNode): Value {
  const classes = node.list("classes_strings", "string");
  if (classes)
    return eitherWay(
      b,
      node,
      classes,
      Tensor.generate("int64", classes.shape, (i) => i),
    );
  return encode(b, node, column(node, "keys") ?? missing("keys"), column(node, "values") ?? missing("values"));
}

function normalizer(b: Builder, node: OnnxNode): Value {
  const x = b.cast(node.x, "float32");
  const kind = node.choice("norm", "MAX", "L1", "L2");
  const total =
    kind === "MAX" ? b.reduce("max", x, [-1], true) : b.sum(kind === "L1" ? b.abs(x) : b.mul(x, x), [-1], true);
  return b.div(x, b.select(b.equal(total, 0), 1, kind === "L2" ? b.sqrt(total) : total));
}

/** Doubles keep their digits until the result is rounded. */
const inFloats = (b: Builder, x: Value) => (x.dtype === "float64" ? x : b.cast(x, "float32"));

export const mlOps: Translators = {
  ArrayFeatureExtractor(b, node) {
    ensure(node.x.rank > 0, "the operand is a scalar");
    const picked = b.gather(node.x, b.reshape(node.input(1), [-1]), -1);
    return picked.rank === 1 ? b.unsqueeze(picked, [0]) : picked;
  },
  Binarizer: (b, node) => b.cast(b.greater(inFloats(b, node.x), node.float("threshold", 0)), node.x.dtype),
  CategoryMapper: (b, node) =>
    eitherWay(
      b,
      node,
      node.list("cats_strings", "string") ?? missing("cats_strings"),
      node.list("cats_int64s", "int64") ?? missing("cats_int64s"),
    ),
  LabelEncoder: labelEncoder,
  Normalizer: normalizer,
  Scaler(b, node) {
    const x = inFloats(b, node.x);
    const [offset, scale] = ["offset", "scale"].map((name) =>
      b.cast(b.constant(node.list(name, "float32") ?? missing(name)), x.dtype),
    );
    return b.cast(b.mul(b.sub(x, offset), scale), "float32");
  },
};
