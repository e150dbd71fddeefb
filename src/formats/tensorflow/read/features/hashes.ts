/** Buckets, hashes and crosses. */
import { isInteger } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import { producedBy, type Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { sparseToDense } from "../../../../ops/recipes/sparse.js";
import { bucketize } from "../../../../ops/recipes/tables.js";
import { allPositional, type Context, type Translators } from "../translator.js";

function bucketCount({ b, attrs }: Context): Value {
  const count = attrs.bigint("num_buckets");
  ensure(count > 0n, "the number of buckets is not positive");
  return b.scalar(count);
}

/** The hashes take an integer in place of its text, so that they need no strings. */
function hashed(b: Builder, text: Value): Value {
  const source = producedBy(text, "reshape", "squeeze", "unsqueeze")?.inputs[0] ?? text;
  const integer = producedBy(source, "as_string")?.inputs[0];
  return integer && integer.dtype !== "uint64" ? b.reshape(integer, text.shape) : text;
}

/** Such a node has a translation, but no form in standard ONNX. */
export function hashesStrings(node: Context): boolean {
  const hashes = node.op === "SparseCross" || node.op.startsWith("StringToHashBucket");
  return hashes && node.inputs.some((x) => !x.constant && hashed(node.b, x).dtype === "string");
}

function asString({ b, attrs }: Context, x: Value): Value {
  if (attrs.int("width", -1) >= 0) refuse("text padded to a width has no standard form");
  // Without a width, only these two fills show: as the sign of a number that is not negative.
  const fill = attrs.string("fill", "");
  if (fill === "+" || fill === " ") refuse(`fill="${fill}" is not supported`);
  // They format floats, which are refused.
  attrs.ignore("precision", "scientific", "shortest");
  if (x.dtype === "string") return x;
  if (x.dtype === "bool") return b.select(x, b.scalar("true", "string"), b.scalar("false", "string"));
  return isInteger(x.dtype) ? b.op("as_string", [x]) : refuse(`the text of a ${x.dtype} has no standard form`);
}

/** Lays each of the k features along an axis of its own, so that [batch, width 1, …, width k] holds every cross. */
function sparseCross({ b, attrs, inputs }: Context) {
  if (!attrs.bool("hashed_output")) refuse("crosses that are joined as text have no standard form");
  const n = attrs.int("N");
  ensure(n >= 0 && 3 * n <= inputs.length, () => `${inputs.length} inputs do not make ${n} sparse tensors`);
  const columns = [
    ...indices(n).map((i) => {
      const positions = inputs[i];
      const values = inputs[n + i];
      const shape = inputs[2 * n + i];
      return {
        values: sparseToDense(b, positions, shape, values, b.zeros([], values.dtype)),
        present: sparseToDense(b, positions, shape, b.scalar(true, "bool"), b.scalar(false, "bool")),
      };
    }),
    ...inputs.slice(3 * n).map((values) => ({ values, present: undefined })),
  ];
  ensure(columns.length > 0 && columns.every(({ values }) => values.rank === 2), "a cross takes matrices");
  const [batch] = columns[0].values.shape;
  const widths = columns.map(({ values }) => values.shape[1]);
  const laid = (x: Value, i: number) => b.reshape(x, [batch, ...widths.map((width, axis) => (axis === i ? width : 1))]);
  const matrix = (x: Value) => b.reshape(b.broadcast(x, [batch, ...widths]), [batch, b.count(widths)]);

  const count = attrs.bigint("num_buckets");
  const seed = attrs.bigint("hash_key");
  const features = columns.map(({ values }, i) => laid(values, i));
  const crosses = matrix(b.op("hash_cross", [b.scalar(count > 0n ? count : 2n ** 63n - 1n), ...features], { seed }));
  const masks = columns.flatMap(({ present }, i) => (present ? [laid(present, i)] : []));
  const mask = matrix(masks.reduce((all, present) => b.and(all, present), b.scalar(true, "bool")));
  const taken = b.op("non_zero", [mask]);
  const [positions, shape] = masks.length ? b.ops("ragged_positions", [mask]) : [taken, b.shape(mask)];
  return {
    output_indices: positions,
    output_values: b.op("gather_nd", [crosses, taken], { batchDims: 0, negative: false }),
    output_shape: shape,
  };
}

export const hashTranslators: Translators = allPositional({
  Bucketize: ({ b, attrs }, x) => bucketize(b, x, attrs.floats("boundaries", [])),
  AsString: asString,
  StringToHashBucketFast: (node, x) => node.b.op("hash_bucket", [bucketCount(node), hashed(node.b, x)]),
  StringToHashBucketStrong(node, x) {
    const key = node.attrs.bigints("key").map((word) => BigInt.asUintN(64, word));
    ensure(key.length === 2, "the key is not two numbers");
    return node.b.op("keyed_hash_bucket", [bucketCount(node), hashed(node.b, x)], { key });
  },
  SparseCross: sparseCross,
});
