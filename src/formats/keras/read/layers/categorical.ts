// The preprocessing layers that turn values into indices, and indices into vectors.
import { type DType, isInteger } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices } from "../../../../graph/shape.js";
import { Tensor } from "../../../../graph/tensor.js";
import { asIndices } from "../../../../ops/recipes/arrays.js";
import { bucketize, lookUp } from "../../../../ops/recipes/tables.js";
import { type Call, widened } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { flatten, type Settings } from "../settings.js";

const MODES = {
  int: "int",
  one_hot: "one_hot",
  multi_hot: "multi_hot",
  binary: "multi_hot",
  count: "count",
  tf_idf: "tf_idf",
  "tf-idf": "tf_idf",
} as const;

export const modeOf = (config: Settings) => config.choice("output_mode", MODES, "int");

/** Indices outside [0, depth) leave no mark. */
function encode(call: Call, ids: Value, depth: number, dtype: DType, weights?: Value): Value {
  const { b } = call;
  const mode = modeOf(call);
  if (mode === "int") return b.cast(ids, dtype);
  if (call.flag("sparse")) refuse("a sparse output is not supported");
  const positions = asIndices(b, ids);
  const size = b.scalar(depth);
  const one = b.scalar(1, "float32");
  if (mode === "one_hot") {
    const each = ids.rank > 1 && ids.shape.at(-1) === 1 ? b.squeeze(positions, [-1]) : positions;
    return b.cast(b.op("one_hot", [each, size, b.scalar(0, "float32"), one]), dtype);
  }
  if (ids.rank > 2) refuse(`the output mode ${mode} is supported for one or two axes`);
  const amounts = weights ? b.cast(weights, "float32") : one;
  return b.cast(b.op("bincount", [positions, size, amounts], { binary: mode === "multi_hot" }), dtype);
}

/** The bucket of each integer's decimal text, or of each string. A salt selects SipHash. */
function hash(call: Call, x: Value, buckets: number): Value {
  const { b } = call;
  const salt = flatten(call.get("salt") ?? []).filter((word) => typeof word === "bigint");
  if (salt.length === 0) return b.op("hash_bucket", [b.scalar(buckets), x]);
  return b.op("keyed_hash_bucket", [b.scalar(buckets), x], { key: [salt[0], salt[1] ?? salt[0]] });
}

/** Every entry as it was given or saved, which may start with the mask and out-of-vocabulary tokens. */
function vocabularyOf(call: Call, dtype: DType): Tensor {
  if (Array.isArray(call.get("vocabulary")))
    return call.operand("vocabulary", dtype).constant ?? refuse("its vocabulary is computed");
  const text = call.context.asset(call.layer, "vocabulary.txt");
  if (text === undefined) refuse("its vocabulary is not in the file", 'Save the model with model.save("model.keras")');
  const lines = text.replace(/(\r?\n)+$/, "").split(/\r?\n/);
  ensure(dtype === "string" || lines.every((line) => /^-?\d{1,19}$/.test(line)), "its vocabulary is not of integers");
  return Tensor.of(dtype, [lines.length], lines);
}

/** The dtype of a TextVectorization is that of its input. */
const floatsOf = ({ policy }: Call) => (policy === "string" ? "float32" : widened(policy));

/** Indices go to the mask token, if they are the output; then to the out-of-vocabulary buckets; then to the vocabulary. */
export function lookup(call: Call, dtype: DType): Value {
  const { b } = call;
  const mode = modeOf(call);
  const buckets = call.int("num_oov_indices", 1);
  const [mask, unknown] = ["mask_token", "oov_token"].map((key) =>
    call.has(key) ? call.operand(key, dtype) : undefined,
  );
  const maskToken = mask?.constant?.data[0];
  const unknownToken = unknown?.constant?.data[0];
  const firstBucket = mask && mode === "int" ? 1 : 0;
  const first = firstBucket + buckets;
  const given = Array.from(vocabularyOf(call, dtype).data);
  const isSpecial = (token: unknown, i: number) => token === (i < firstBucket ? maskToken : unknownToken);
  const listsSpecials = given.length >= first && given.slice(0, first).every(isSpecial);
  const tokens = listsSpecials ? given.slice(first) : given;
  const entries = [...tokens, ...(maskToken === undefined ? [] : [maskToken])];
  const keys = Tensor.of(dtype, [entries.length], entries);
  const positions = Tensor.generate("int64", [entries.length], (i) =>
    i < tokens.length ? first + i : firstBucket - 1,
  );
  const depth = call.flag("pad_to_max_tokens") ? call.int("max_tokens") : first + tokens.length;
  call.ignore(
    "max_tokens",
    "vocabulary_size",
    "vocabulary_dtype",
    "has_input_vocabulary",
    "encoding",
    "idf_weights",
    "oov_method",
    "salt",
  );
  if (call.flag("invert"))
    return lookUp(b, b.cast(call.x, "int64"), positions, keys, unknown ?? refuse("it has no oov_token"));

  const x = b.cast(call.x, dtype);
  const isHashed = dtype === "string" || call.text("oov_method", "floormod") === "farmhash";
  const amongBuckets = () => (isHashed ? hash(call, x, buckets) : b.mod(x, buckets));
  const bucket = buckets < 2 ? b.scalar(buckets - 1) : amongBuckets();
  const ids = lookUp(b, x, keys, positions, buckets === 0 ? bucket : b.add(bucket, firstBucket));
  if (mode !== "tf_idf")
    return encode(call, ids, depth, mode === "int" || call.version.atLeast(3) ? "int64" : floatsOf(call));
  return b.mul(encode(call, ids, depth, call.float), idfWeights(call, listsSpecials ? 0 : first, depth));
}

/** Given weights cover the tokens that were given. The buckets before them get the mean, and the padding zeros. */
function idfWeights(call: Call, missing: number, depth: number): Value {
  const { b } = call;
  if (!call.has("idf_weights")) return call.weight("idf_weights", [depth]);
  const given = call.operand("idf_weights", call.float);
  const padded = b.pad(given, [missing], [0], b.mean(given, [0]));
  return b.pad(padded, [0], [depth - fixedSize(padded.shape[0], "the number of weights")]);
}

export const lookupLayer = (dtype: DType): Definition => ({
  weights: (config) => [modeOf(config) === "tf_idf" && !config.has("idf_weights") && "idf_weights"],
  translate: (call) => lookup(call, dtype),
});

/** Keras 2 saves an adapted layer's summary [values, weights], and finds the quantiles in it when it loads. */
function adaptedBoundaries(call: Call): number[] {
  const summary = call.layer.weights.get("summary")?.numbers() ?? [];
  const bins = call.int("num_bins");
  const values = summary.slice(0, summary.length / 2);
  const weights = summary.slice(summary.length / 2);
  ensure(values.length > 0, "it has not been adapted");
  if (values.length < bins) return values.slice(0, -1);
  let total = 0;
  const reached = weights.map((weight) => (total += weight));
  let above = 0;
  return indices(bins - 1).map((i) => {
    const wanted = ((i + 1) * total) / bins;
    while (above < values.length - 1 && reached[above] < wanted) above++;
    if (above === 0) return values[0];
    const share = (wanted - reached[above - 1]) / (reached[above] - reached[above - 1]);
    return values[above - 1] + share * (values[above] - values[above - 1]);
  });
}

/** The seed of `tf.sparse.cross_hashed`. */
const CROSS_SEED = 0xdecafcaffen;

const hashable = ({ b }: Call, x: Value) => (x.dtype === "string" || isInteger(x.dtype) ? x : b.cast(x, "int64"));

export const categoricalLayers: Definitions = {
  StringLookup: lookupLayer("string"),
  IntegerLookup: lookupLayer("int64"),
  CategoryEncoding: {
    parameters: ["inputs", "count_weights"],
    translate(call) {
      const weights = call.has("count_weights") ? call.operand("count_weights") : undefined;
      return encode(call, call.x, call.int("num_tokens"), widened(call.policy), weights);
    },
  },
  Discretization: {
    weights: (config) => [!config.has("bin_boundaries") && "summary"],
    translate(call) {
      const boundaries = call.has("bin_boundaries") ? call.numbers("bin_boundaries") : adaptedBoundaries(call);
      call.ignore("num_bins", "epsilon");
      const dtype = modeOf(call) === "int" && call.version.atLeast(3) ? "int32" : widened(call.policy);
      return encode(call, bucketize(call.b, call.tensor().value, boundaries), boundaries.length + 1, dtype);
    },
  },
  Hashing: {
    translate(call) {
      const { b } = call;
      const x = hashable(call, call.x);
      const [bins] = call.sizes("num_bins", 1);
      const isMasked = call.has("mask_value") && bins > 1;
      const ids = isMasked
        ? b.select(b.equal(call.x, call.operand("mask_value", call.x.dtype)), 0, b.add(hash(call, x, bins - 1), 1))
        : hash(call, x, bins);
      return encode(call, ids, bins, widened(call.policy));
    },
  },
  HashedCrossing: {
    translate(call) {
      const { b } = call;
      const features = call.tensors().map(({ value }) => value);
      const [bins] = call.sizes("num_bins", 1);
      const operands = features.map((x) => (x.dtype === "string" ? x : b.cast(x, "int64")));
      return encode(
        call,
        b.op("hash_cross", [b.scalar(bins), ...operands], { seed: CROSS_SEED }),
        bins,
        widened(call.policy),
      );
    },
  },
};
