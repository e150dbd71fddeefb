import { isFloat } from "../../../../graph/dtype.js";
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { Tensor } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { lookUp } from "../../../../ops/recipes/tables.js";
import { missing, type OnnxNode, type Translators } from "../node.js";
import { flatten } from "./reshaping.js";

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

/** One replacement serves all features, unless there is one for each. */
function imputer(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const ofFloats = isFloat(x.dtype);
  const float = node.float("replaced_value_float", 0);
  const integer = node.bigint("replaced_value_int64") ?? 0n;
  const [floats, integers] = [node.list("imputed_value_floats", "float32"), node.list("imputed_value_int64s", "int64")];
  const given = b.cast(b.constant((ofFloats ? floats : integers) ?? missing("imputed_value")), x.dtype);
  const isAbsent = ofFloats && Number.isNaN(float) ? b.op("is_nan", [x]) : b.equal(x, ofFloats ? float : integer);
  return b.select(isAbsent, given, x);
}

/** A value that is no category gives zeros. Without `zeros` it fails the source, and so is no input to convert for. */
function oneHotEncoder(b: Builder, node: OnnxNode): Value {
  node.ignore("zeros");
  const [texts, numbers] = [node.list("cats_strings", "string"), node.list("cats_int64s", "int64")];
  const categories = (node.x.dtype === "string" ? texts : numbers) ?? missing("cats");
  const positions = Tensor.generate("int64", categories.shape, (i) => i);
  const found = lookUp(b, b.cast(node.x, categories.dtype), categories, positions, b.scalar(-1));
  return b.op("one_hot", [found, b.scalar(categories.size), b.scalar(0, "float32"), b.scalar(1, "float32")]);
}

/** Joins rows of features, each cut or filled up to its width. A vector is one row. */
function featureVectorizer(b: Builder, node: OnnxNode): Value {
  const widths = node.ints("inputdimensions") ?? missing("inputdimensions");
  ensure(widths.length === node.inputCount, "there is not one width for each input");
  const parts = node.inputs().map((x, i) => {
    const rows = b.cast(flatten(b, x, x.rank > 1 ? 1 : 0), "float32");
    const filled = b.pad(rows, [0, 0], [0, b.max(b.sub(widths[i], b.size(rows, 1)), 0)]);
    return b.reshape(b.slice(filled, 1, 0, widths[i]), [rows.shape[0], widths[i]]);
  });
  return b.concat(parts, 1);
}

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
  FeatureVectorizer: featureVectorizer,
  Imputer: imputer,
  LabelEncoder: labelEncoder,
  Normalizer: normalizer,
  OneHotEncoder: oneHotEncoder,
  Scaler(b, node) {
    const x = inFloats(b, node.x);
    const [offset, scale] = ["offset", "scale"].map((name) =>
      b.cast(b.constant(node.list(name, "float32") ?? missing(name)), x.dtype),
    );
    return b.cast(b.mul(b.sub(x, offset), scale), "float32");
  },
};
