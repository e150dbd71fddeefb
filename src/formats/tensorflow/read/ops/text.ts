/** The ops of `tf.strings` that text is made into tokens with. */
import * as D from "../../../../graph/dim.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import { contents, producedBy, splatOf, type Value } from "../../../../graph/graph.js";
import { indices, withoutAxes } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { literally } from "../../../../ops/features/regex.js";
import { WHITESPACE } from "../../../../ops/features/text.js";
import { asSizes, ensureRank, fixedNumbers } from "../../../../ops/recipes/operands.js";
import { presenceIn, splitsOf, toPadded, toRagged } from "../../../../ops/recipes/ragged.js";
import { charactersOf, concatTexts, nGrams } from "../../../../ops/recipes/text.js";
import type { OpNode, OpTable, OpTranslator } from "./table.js";

function fixedText({ constant }: Value, what: string): string {
  return constant?.size === 1 ? String(constant.data[0]) : refuse(`${what} has to be a constant`);
}

const changeCase =
  (to: "lower" | "upper"): OpTranslator =>
  ({ b, attrs }, x) =>
    b.op("change_case", [x], { to, unicode: attrs.choice("encoding", "", "utf-8") !== "" });

const replace = ({ b, attrs }: OpNode, x: Value, pattern: string, rewrite: string) =>
  b.op("regex_replace", [x], { pattern, rewrite, all: attrs.bool("replace_global", true) });

const picked = (b: Builder, pieces: Value, positions: Value) =>
  b.op("gather_nd", [pieces, positions], { batchDims: 0, negative: false });

/** An empty separator stands for whitespace. */
const splitV2: OpTranslator = ({ b, attrs }, x, given) => {
  const separator = fixedText(given, "the separator");
  const limit = attrs.int("maxsplit", -1);
  const how = separator ? ({ mode: "each", separator } as const) : ({ mode: "runs", separator: WHITESPACE } as const);
  const [rows, counts] = b.ops("string_split", [x], { ...how, mostCuts: limit > 0 ? limit : undefined });
  const positions = b.op("non_zero", [presenceIn(b, { rows, counts })]);
  return { indices: positions, values: picked(b, rows, positions), shape: b.shape(rows) };
};

/** Each character of the delimiter is a separator. */
const split: OpTranslator = ({ b, attrs }, x, given) => {
  const delimiter = fixedText(given, "the delimiter");
  if (!/^[\0-\x7f]+$/.test(delimiter)) refuse("a split into bytes gives pieces that are not text");
  const [separator, ...others] = new Set(delimiter);
  const rewrite = separator.replace("\\", "\\\\");
  const evened = others.reduce(
    (text, other) => b.op("regex_replace", [text], { pattern: literally(other), rewrite, all: true }),
    x,
  );
  const [rows, counts] = b.ops("string_split", [evened], { mode: "unless empty", separator });
  const kept = attrs.bool("skip_empty", true)
    ? b.notEqual(rows, b.scalar("", "string"))
    : presenceIn(b, { rows, counts });
  const [positions, shape] = b.ops("ragged_positions", [kept]);
  return { indices: positions, values: picked(b, rows, b.op("non_zero", [kept])), shape };
};

/** The axes are joined in the order in which they are listed, so the first one runs fastest. */
const reduceJoin: OpTranslator = ({ b, attrs }, x, listed) => {
  const axes = fixedNumbers(listed, "the axes").map((axis) => (axis < 0 ? axis + x.rank : axis));
  const kept = withoutAxes(indices(x.rank), axes);
  const sizesOf = (some: readonly number[]) => some.map((axis) => x.shape[axis]);
  const rows = b.reshape(b.transpose(x, [...kept, ...axes.toReversed()]), [...sizesOf(kept), b.count(sizesOf(axes))]);
  const joined = b.op("string_join", [rows], { separator: attrs.string("separator", "") });
  return attrs.bool("keep_dims", false) ? b.unsqueeze(joined, axes) : joined;
};

/** Joins the rows of a ragged tensor. */
function joinRows(b: Builder, values: Value, splits: Value, separator: string): Value {
  const padded = toPadded(b, { values, splits });
  const followed = presenceIn(b, { ...padded, counts: b.sub(padded.counts, 1) });
  const separators = b.gather(b.vector(["", separator], "string"), b.cast(followed, "int64"));
  const parts = separator ? b.op("string_concat", [padded.rows, separators]) : padded.rows;
  return b.op("string_join", [parts], { separator: "" });
}

const segmentJoin: OpTranslator = ({ b, attrs }, x, ids, count) => {
  if (x.rank !== 1) refuse("only a vector of texts is joined by segments");
  const segments = b.cast(ids, "int64");
  const [, order] = b.ops("top_k", [segments, b.size(segments, 0)], { axis: 0, largest: false });
  const lengths = b.op("bincount", [segments, b.dim(count), b.scalar(1)], { binary: false });
  return joinRows(b, b.gather(x, order), splitsOf(b, lengths), attrs.string("separator", ""));
};

const grams: OpTranslator = ({ b, attrs }, values, splits) => {
  ensureRank(values, 1);
  if (attrs.bool("preserve_short_sequences")) refuse("preserve_short_sequences is not supported");
  const count = attrs.int("pad_width");
  const padding = {
    count: count < 0 ? Infinity : count,
    before: attrs.string("left_pad"),
    behind: attrs.string("right_pad"),
  };
  const how = {
    widths: attrs.ints("ngram_widths"),
    separator: attrs.string("separator"),
    padding: count ? padding : undefined,
  };
  const made = nGrams(b, { values, splits: asSizes(b, splits) }, how);
  // Where no row has a token, TensorFlow makes no gram of padding either.
  const kept = count ? b.mul(made.splits, b.min(b.size(values, 0), 1)) : made.splits;
  const texts = count ? b.slice(made.values, 0, 0, b.gather(kept, -1)) : made.values;
  return { ngrams: texts, ngrams_splits: b.cast(kept, splits.dtype) };
};

/** These say what becomes of bytes that are not text. The converted model takes only text. */
function ensureUtf8({ attrs }: OpNode, attribute: string): void {
  if (!/^utf-?8$/i.test(attrs.string(attribute))) refuse("of the encodings, only UTF-8 is supported");
  attrs.ignore("errors", "replacement_char");
}

const decode: OpTranslator = (node, x) => {
  const { b, attrs } = node;
  ensureUtf8(node, "input_encoding");
  if (attrs.bool("replace_control_characters", false)) refuse("replace_control_characters is not supported");
  const { values, splits } = toRagged(b, charactersOf(b, b.reshape(x, [-1])));
  return { row_splits: b.cast(splits, attrs.dtype("Tsplits", "int64")), char_values: b.op("code_point", [values]) };
};

/** Whether splits are 0, 1, 2…, as when `unicode_split` makes a text of each character. */
function isOneEach(splits: Value, values: Value): boolean {
  const bounds = producedBy(producedBy(splits, "cast")?.inputs[0] ?? splits, "range")?.inputs;
  return (
    !!bounds &&
    splatOf(bounds[0]) === 0 &&
    splatOf(bounds[2]) === 1 &&
    D.same(contents(bounds[1])[0], D.add(values.shape[0], 1))
  );
}

const encode: OpTranslator = (node, codes, splits) => {
  const { b, attrs } = node;
  const replacesAsUsual =
    attrs.string("errors", "replace") !== "ignore" && attrs.int("replacement_char", 0xfffd) === 0xfffd;
  if (!replacesAsUsual) refuse("a code point that is none can be replaced only with U+FFFD");
  ensureUtf8(node, "output_encoding");
  const characters = b.op("character", [codes]);
  return isOneEach(splits, codes) ? characters : joinRows(b, characters, asSizes(b, splits), "");
};

const length: OpTranslator = ({ b, attrs }, x) => {
  const texts = b.reshape(x, [b.count(x.shape)]);
  const bytes = () => {
    const rows = b.gather(b.ops("string_bytes", [texts])[0], 0, 1);
    return b.op("bincount", [rows, b.size(texts, 0), b.scalar(1)], { binary: false });
  };
  const counts = attrs.choice("unit", "BYTE", "UTF8_CHAR") === "BYTE" ? bytes() : charactersOf(b, texts).counts;
  return b.reshape(b.cast(counts, "int32"), x.shape);
};

export const textOps: OpTable = {
  StringLower: changeCase("lower"),
  StringUpper: changeCase("upper"),
  StringStrip: ({ b }, x) => b.op("regex_replace", [x], { pattern: "^[\\s\\v]+|[\\s\\v]+$", rewrite: "", all: true }),
  StaticRegexReplace: (node, x) => replace(node, x, node.attrs.string("pattern"), node.attrs.string("rewrite")),
  RegexReplace: (node, x, pattern, rewrite) =>
    replace(node, x, fixedText(pattern, "the pattern"), fixedText(rewrite, "the rewrite")),
  StaticRegexFullMatch: ({ b, attrs }, x) => b.op("regex_match", [x], { pattern: attrs.string("pattern") }),
  RegexFullMatch: ({ b }, x, pattern) => b.op("regex_match", [x], { pattern: fixedText(pattern, "the pattern") }),
  StringSplit: split,
  StringSplitV2: splitV2,
  StringJoin({ b, attrs }, ...parts) {
    ensure(parts.length > 0, "there is nothing to join");
    return concatTexts(b, parts, attrs.string("separator", ""));
  },
  ReduceJoin: reduceJoin,
  UnsortedSegmentJoin: segmentJoin,
  StringNGrams: grams,
  StringLength: length,
  UnicodeDecode: decode,
  UnicodeEncode: encode,
};
