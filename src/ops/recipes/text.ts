/** Tokens and n-grams. */
import { ensure } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import type { Splitting } from "../features/text.js";
import { lengthsOf, longestOf, type Padded, type Ragged, raggedWhere } from "./ragged.js";

/** Longer than any vectoriser's. Each word of each width takes a few ops. */
const LONGEST_GRAM = 64;

export const concatTexts = (b: Builder, parts: readonly Value[], separator: string): Value =>
  parts.reduce((text, part) =>
    b.op("string_concat", [b.op("string_concat", [text, b.scalar(separator, "string")]), part]),
  );

/** For texts of any shape: their pieces along a new last axis, and their counts. */
export function splitText(b: Builder, x: Value, how: Splitting): [pieces: Value, counts: Value] {
  const [pieces, counts] = b.ops("string_split", [b.reshape(x, [b.count(x.shape)])], how);
  return [b.reshape(pieces, [...x.shape, pieces.shape[1]]), b.reshape(counts, x.shape)];
}

/** Between two characters, no text can look like this mark, nor make one together with a part of it. */
const MARK = "<>";

/** The characters of each text in a vector. */
export function charactersOf(b: Builder, x: Value): Padded {
  const marked = b.op("regex_replace", [x], { pattern: "(?s)(.)", rewrite: `\\1${MARK}`, all: true });
  const [pieces, counts] = b.ops("string_split", [marked], { mode: "each", separator: MARK });
  return { rows: b.slice(pieces, 1, 0, -1), counts: b.sub(counts, 1) };
}

export interface Grams {
  readonly widths: readonly number[];
  readonly separator: string;
  /** How many tokens stand before and behind each row, at most one less than a gram's width. */
  readonly padding?: { readonly count: number; readonly before: string; readonly behind: string };
}

/** Each row's grams of the first width, then those of the next. */
export function nGrams(b: Builder, { values, splits }: Ragged, { widths, separator, padding }: Grams): Ragged {
  ensure(
    widths.length > 0 && widths.length <= LONGEST_GRAM && widths.every((width) => width > 0 && width <= LONGEST_GRAM),
    `n-grams have to be 1 to ${LONGEST_GRAM} tokens wide`,
  );
  const starts = b.unsqueeze(b.slice(splits, 0, 0, -1), [1]);
  const lengths = b.unsqueeze(lengthsOf(b, splits), [1]);
  const tokens = b.concat([values, b.vector([padding?.before ?? "", padding?.behind ?? ""], "string")], 0);
  const before = b.size(values, 0);
  const tokenAt = (place: Value) => {
    const within = b.select(b.less(place, lengths), b.add(starts, place), b.add(before, 1));
    return b.gather(tokens, padding ? b.select(b.less(place, 0), before, within) : within);
  };
  const byWidth = widths.map((width) => {
    const added = Math.min(padding?.count ?? 0, width - 1);
    const surplus = 2 * added - width + 1;
    const places = b.range(b.max(b.add(longestOf(b, splits), surplus), 0));
    const words = indices(width).map((word) => tokenAt(b.add(places, word - added)));
    return { grams: concatTexts(b, words, separator), isWhole: b.less(places, b.add(lengths, surplus)) };
  });
  const grams = b.concat(
    byWidth.map(({ grams }) => grams),
    1,
  );
  return raggedWhere(
    b,
    grams,
    b.concat(
      byWidth.map(({ isWhole }) => isWhole),
      1,
    ),
  );
}
