/** TextVectorization: standardises text, splits it into tokens, forms n-grams, and looks them up. */
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { WHITESPACE } from "../../../../ops/features/text.js";
import { type Padded, toPadded, toRagged } from "../../../../ops/recipes/ragged.js";
import { charactersOf, nGrams } from "../../../../ops/recipes/text.js";
import { Call, exportRemedy } from "../call.js";
import type { Definitions } from "../layer.js";
import { type Argument, isList, KerasTensor } from "../settings.js";
import { lookup, lookupLayer, modeOf } from "./categorical.js";

/** All of ASCII's. */
const PUNCTUATION = "[!-/:-@\\[-`{-~]";

const STANDARDS = {
  lower_and_strip_punctuation: { lowers: true, strips: true },
  lower: { lowers: true, strips: false },
  strip_punctuation: { lowers: false, strips: true },
};

/** The entry that a setting names. In its place may stand `None`, or a function of the user's. */
function builtIn<T>(call: Call, key: string, table: Readonly<Record<string, T>>): T | undefined {
  const name = call.get(key);
  if (name === undefined) return undefined;
  if (typeof name === "string" && Object.hasOwn(table, name)) return table[name];
  return refuse(`its ${key} is custom code, which is never run`, exportRemedy(call.version));
}

function standardized(call: Call, x: Value): Value {
  const { b } = call;
  const standard = builtIn(call, "standardize", STANDARDS);
  const lowered = standard?.lowers ? b.op("change_case", [x], { to: "lower", unicode: false }) : x;
  return standard?.strips
    ? b.op("regex_replace", [lowered], { pattern: PUNCTUATION, rewrite: "", all: true })
    : lowered;
}

/** Tokens along the last axis. Where rows differ in length, the rest is "", which the lookup takes for padding. */
function tokensOf(call: Call, texts: Value): Value {
  const { b } = call;
  const split = builtIn<(x: Value) => Padded>(call, "split", {
    character: (x) => charactersOf(b, x),
    whitespace(x) {
      const [rows, counts] = b.ops("string_split", [x], { mode: "runs", separator: WHITESPACE });
      return { rows, counts };
    },
  });
  if (!split && !call.has("ngrams")) return texts;
  const hasUnitAxis = texts.rank > 1;
  ensure(
    split ? !hasUnitAxis || texts.shape.at(-1) === 1 : texts.rank > 0,
    "its input has a shape that Keras does not take",
  );
  const leading = split && !hasUnitAxis ? texts.shape : texts.shape.slice(0, -1);
  const count = b.count(leading);
  const width = b.dim(texts.shape.at(-1) ?? 1);
  const words = split?.(b.reshape(texts, [count])) ?? {
    rows: b.reshape(texts, [count, width]),
    counts: b.full([count], width),
  };
  const { rows } = call.has("ngrams")
    ? toPadded(b, nGrams(b, toRagged(b, words), { widths: widthsOf(call), separator: " " }))
    : words;
  return b.reshape(rows, [...leading, rows.shape[1]]);
}

/** One number stands for all widths up to it. */
function widthsOf(call: Call): readonly number[] {
  if (isList(call.get("ngrams"))) return call.ints("ngrams");
  return indices(Math.min(call.sizes("ngrams", 1)[0], 1000)).map((i) => i + 1);
}

function vectorize(call: Call): Value {
  const { b } = call;
  if (call.flag("ragged")) refuse("a ragged output is not supported");
  const tokens = tokensOf(call, standardized(call, call.tensor().value));
  const length = call.has("output_sequence_length") ? call.int("output_sequence_length") : undefined;
  const special = new Map<string, Argument>([
    ["mask_token", ""],
    ["oov_token", "[UNK]"],
  ]);
  const inner = new Call(call.context, call.layer, [new KerasTensor(tokens)], special);
  const y = lookup(inner, "string");
  inner.ignore("standardize", "split", "ngrams", "output_sequence_length");
  inner.refuseUnread();
  call.ignore(...call.layer.config.entries.keys());
  if (length === undefined || modeOf(call) !== "int") return y;
  const axis = y.rank - 1;
  const none = y.shape.map(() => 0);
  return b.reshape(b.slice(b.pad(y, none, none.with(axis, length)), axis, 0, length), y.shape.with(axis, length));
}

export const textLayers: Definitions = { TextVectorization: { ...lookupLayer("string"), translate: vectorize } };
