/** No runtime but TensorFlow parses serialised `tf.Example`s, so the parsed features become the model's inputs. */
import * as D from "../../../../graph/dim.js";
import { type DType, isFloat } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Context, Translators } from "../translator.js";

const namesIn = (keys: readonly Value[]): string[] =>
  keys.flatMap((key) => Array.from(key.constant?.data ?? refuse("the features' names are computed"), String));

const PADDING = 'padded at the end to the longest one, with -1 for integers, NaN for floats and "" for strings';

function parsed(node: Context, sparseKeys: readonly string[], denseKeys: readonly string[]) {
  const { b, attrs } = node;
  const examples = node.tensor(0);
  if (examples.producer || examples.constant) refuse("the serialised examples are not an input of the model");
  const input = (name: string, dtype: DType, sizes: readonly number[]) => {
    const shape = sizes.map((size, axis) => (size < 0 ? D.symbol(`${name}_${examples.rank + axis}`) : size));
    return node.addInput(name, { dtype, shape: [...examples.shape, ...shape] }, examples);
  };
  const denseTypes = attrs.dtypes("Tdense", []);
  const sparseTypes = attrs.dtypes("sparse_types", []);
  const shapes = attrs.shapes("dense_shapes", []);
  const typed = denseTypes.length === denseKeys.length && sparseTypes.length === sparseKeys.length;
  ensure(typed, "each feature needs a dtype");
  const dense = denseKeys.map((name, i) =>
    input(name, denseTypes[i], shapes[i] ?? refuse(`the feature ${name} has no rank`)),
  );
  const lists = sparseKeys.map((name, i) => input(name, sparseTypes[i], [-1]));
  const positions = lists.map((x) => {
    const present = isFloat(x.dtype) ? b.equal(x, x) : b.notEqual(x, b.scalar(x.dtype === "string" ? "" : -1, x.dtype));
    return b.op("non_zero", [present]);
  });

  node.note(
    "The model took serialised tf.Examples. It now takes the parsed features as inputs; give a missing one its default.",
  );
  if (lists.length) node.note(`Features of variable length (${sparseKeys.join(", ")}) take rows that are ${PADDING}.`);
  return {
    sparse_indices: positions,
    sparse_values: lists.map((x, i) => b.op("gather_nd", [x, positions[i]], { batchDims: 0, negative: false })),
    sparse_shapes: lists.map((x) => b.shape(x)),
    dense_values: dense,
  };
}

export const exampleTranslators: Translators = {
  ParseExample(node) {
    const sparse = node.attrs.int("Nsparse");
    const dense = node.attrs.int("Ndense");
    const names = namesIn(node.inputs.slice(2, 2 + sparse + dense));
    return parsed(node, names.slice(0, sparse), names.slice(sparse));
  },
  ParseExampleV2(node) {
    const [sparse, dense, ragged] = [2, 3, 4].map((index) => namesIn([node.tensor(index)]));
    if (ragged.length) refuse(`the features ${ragged.join(", ")} are ragged`, "Parse them as VarLenFeature");
    return parsed(node, sparse, dense);
  },
  ParseSingleExample: (node) =>
    parsed(node, node.attrs.strings("sparse_keys", []), node.attrs.strings("dense_keys", [])),
};
