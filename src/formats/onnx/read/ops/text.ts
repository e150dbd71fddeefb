import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { splitText } from "../../../../ops/recipes/text.js";
import { missing, type OnnxNode, type Translators } from "../node.js";

/** Longer n-grams and skips than any vectoriser uses. Each pair of them takes a few ops. */
const MAX_SPAN = 64;

/** How often each of grams [count, n] stands in each row of x [rows, length], with its items `distance` apart. */
function occurrences(b: Builder, x: Value, grams: Value, n: number, distance: number): Value {
  const starts = b.max(b.sub(b.size(x, 1), (n - 1) * distance), 0);
  const matches = indices(n).map((k) =>
    b.equal(b.unsqueeze(b.slice(x, 1, k * distance, b.add(starts, k * distance)), [2]), b.gather(grams, k, 1)),
  );
  return b.sum(
    b.cast(
      matches.reduce((all, match) => b.and(all, match)),
      "float32",
    ),
    [1],
  );
}

/** The pool lists all 1-grams, then all 2-grams and so on, and `ngram_indexes` gives each one's column. */
function tfIdf(b: Builder, node: OnnxNode): Value {
  const pool = b.constant(
    node.list("pool_int64s", "int64") ?? node.list("pool_strings", "string") ?? missing("pool_int64s"),
  );
  const x = b.cast(node.x.rank === 1 ? b.unsqueeze(node.x, [0]) : node.ranked(0, 2), pool.dtype);
  const [starts, columns] = ["ngram_counts", "ngram_indexes"].map((name) => node.ints(name) ?? missing(name));
  const shortest = node.count("min_gram_length");
  const longest = node.count("max_gram_length");
  const skips = node.int("max_skip_count");
  ensure(skips >= 0 && skips < MAX_SPAN && starts.length < MAX_SPAN, `n-grams and skips have to be below ${MAX_SPAN}`);
  const counts = starts.map((start, i) => {
    const n = i + 1;
    const grams = b.reshape(b.slice(pool, 0, start, starts[i + 1]), [-1, n]);
    const spacings = n === 1 ? 1 : skips + 1;
    const distances = n < shortest || n > longest ? 0 : spacings;
    const found = indices(distances).map((skip) => occurrences(b, x, grams, n, skip + 1));
    return found.reduce((sum, more) => b.add(sum, more), b.zeros([x.shape[0], grams.shape[0]], "float32"));
  });
  const width = columns.reduce((most, column) => Math.max(most, column + 1), 0);
  const scattered = [
    b.zeros([width, x.shape[0]], "float32"),
    b.unsqueeze(b.vector(columns), [1]),
    b.transpose(b.concat(counts, 1), [1, 0]),
  ];
  const frequency = b.transpose(b.op("scatter_nd", scattered, { reduction: "add", negative: false }), [1, 0]);
  const mode = node.choice("mode", "TF", "IDF", "TFIDF");
  const weights = node.list("weights", "float32");
  const counted = mode === "IDF" ? b.min(frequency, 1) : frequency;
  const y = mode !== "TF" && weights ? b.mul(counted, b.constant(weights)) : counted;
  return node.x.rank === 1 ? b.squeeze(y, [0]) : y;
}

/** As in ONNX Runtime, only spaces part words where there is no delimiter, and an empty text has no pieces. */
function stringSplit(b: Builder, node: OnnxNode): readonly Value[] {
  const delimiter = node.string("delimiter", "");
  const mostCuts = node.has("maxsplit") ? node.int("maxsplit") : undefined;
  const how = delimiter
    ? ({ mode: "unless empty", separator: delimiter } as const)
    : ({ mode: "runs", separator: " " } as const);
  return splitText(b, node.x, { ...how, mostCuts });
}

export const textOps: Translators = {
  RegexFullMatch: (b, node) => b.op("regex_match", [node.x], { pattern: node.string("pattern") }),
  StringConcat: (b, node) => b.op("string_concat", node.inputs(2)),
  StringSplit: stringSplit,
  TfIdfVectorizer: tfIdf,
};
