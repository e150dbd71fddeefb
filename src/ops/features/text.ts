/** The ops that turn text into tokens. */
import * as D from "../../graph/dim.js";
import { ensure } from "../../graph/errors.js";
import { type NoAttributes, producedBy, type Value } from "../../graph/graph.js";
import { broadcastShapes, indices } from "../../graph/shape.js";
import { countOf, Tensor } from "../../graph/tensor.js";
import { ELEMENTWISE, UNMAPPED } from "../axes/patterns.js";
import type { Builder } from "../builder/builder.js";
import { type Definition, type Family, sharedDType } from "../definition.js";
import { mapElements } from "../strided.js";
import { compile, literally, type Replacement, replacer } from "./regex.js";

/** ASCII's, as TensorFlow has it. */
export const WHITESPACE = " \t\n\v\f\r";

export interface Splitting {
  /**
   * - `each`: at each occurrence of the separator, so that an empty text has one empty piece.
   * - `unless empty`: the same, but an empty text has no piece.
   * - `runs`: at each run of the separator's characters, with no empty pieces. It is a space, or `WHITESPACE`.
   */
  readonly mode: "each" | "unless empty" | "runs";
  readonly separator: string;
  /** After so many cuts, the rest of a text is its last piece. */
  readonly mostCuts?: number;
}

interface Attributes {
  /** Without `unicode`, only ASCII letters change. */
  change_case: { readonly to: "lower" | "upper"; readonly unicode: boolean };
  regex_replace: Replacement;
  /** Whether the pattern matches all of a text. */
  regex_match: { readonly pattern: string };
  /** Of N texts: their pieces [N, the most that one has], filled up with "", and how many each has. */
  string_split: Splitting;
  /** One text behind another. */
  string_concat: NoAttributes;
  /** Joins the texts along the last axis. */
  string_join: { readonly separator: string };
  /** The int32 number of each text's one character. */
  code_point: NoAttributes;
  /** The text of one character, by its number. */
  character: NoAttributes;
}

declare module "../../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

function ensureText(...values: Value[]): void {
  ensure(sharedDType(...values) === "string", () => `an operand is ${values[0].dtype}, not text`);
}

function eachText<A>(
  dtype: "string" | "bool" | "int32",
  map: (attrs: A) => (text: string) => string | boolean | number,
): Definition<A> {
  return {
    operands: ["x"],
    axes: ELEMENTWISE,
    infer([x], attrs) {
      ensureText(x);
      // A pattern is checked as it is compiled.
      map(attrs);
      return { dtype, shape: x.shape };
    },
    evaluate: (inputs, attrs, result) => mapElements<string>(inputs, result, map(attrs)),
  };
}

function caseChanger({ to, unicode }: Attributes["change_case"]): (text: string) => string {
  const change = (text: string) => (to === "lower" ? text.toLowerCase() : text.toUpperCase());
  return unicode ? change : (text) => text.replace(/[a-z]+/gi, change);
}

function piecesOf(text: string, { mode, separator, mostCuts = Infinity }: Splitting): string[] {
  if (mode === "runs") {
    const words = [...text.matchAll(new RegExp(`[^${separator}]+`, "g"))];
    return words.slice(0, mostCuts + 1).map((word, i) => (i < mostCuts ? word[0] : text.slice(word.index)));
  }
  const pieces = text === "" && mode === "unless empty" ? [] : text.split(separator);
  return pieces.length > mostCuts ? [...pieces.slice(0, mostCuts), pieces.slice(mostCuts).join(separator)] : pieces;
}

/** States one mode in another. A target has one mode of `each` and `unless empty`, and one separator for `runs`. */
function splitOtherwise(b: Builder, [x]: readonly Value[], attrs: Splitting): readonly Value[] | undefined {
  if (attrs.mode === "runs") {
    // The last piece would have to keep its whitespace.
    if (attrs.mostCuts !== undefined || attrs.separator === " ") return undefined;
    const spaced = b.op("regex_replace", [x], { pattern: "[\\t\\n\\v\\f\\r]", rewrite: " ", all: true });
    return b.ops("string_split", [spaced], { mode: "runs", separator: " " });
  }
  const keepsEmpty = attrs.mode === "each";
  const [pieces, given] = b.ops("string_split", [x], { ...attrs, mode: keepsEmpty ? "unless empty" : "each" });
  const counts = keepsEmpty ? b.max(given, 1) : b.select(b.equal(x, b.scalar("", "string")), 0, given);
  const widest = b.reduce("max", b.pad(counts, [1], [0]), [0]);
  const widened = b.concat([pieces, b.zeros([x.shape[0], 1], "string")], 1);
  return [b.slice(widened, 1, 0, widest), counts];
}

function joinByLoop(b: Builder, [x]: readonly Value[], { separator }: Attributes["string_join"]): Value {
  const axis = x.rank - 1;
  const shape = x.shape.slice(0, axis);
  const separators = b.vector(["", separator], "string");
  const loop = { count: b.size(x, axis), carried: [b.zeros(shape, "string")] };
  return b.scan(loop, ({ carried: [text], index }) => {
    const before = separator ? b.op("string_concat", [text, b.gather(separators, b.min(index, 1))]) : text;
    return { carried: [b.reshape(b.op("string_concat", [before, b.gather(x, index, axis)]), shape)] };
  }).carried[0];
}

const isCodePoint = (code: number) => (code >= 0 && code < 0xd800) || (code > 0xdfff && code <= 0x10ffff);

export const textOps: Family<keyof Attributes> = {
  change_case: {
    ...eachText("string", caseChanger),
    decompose(b, [x], attrs) {
      if (attrs.unicode) return undefined;
      const change = caseChanger(attrs);
      const letters = indices(128)
        .map((code) => String.fromCharCode(code))
        .filter((letter) => change(letter) !== letter);
      return letters.reduce(
        (text, letter) =>
          b.op("regex_replace", [text], { pattern: literally(letter), rewrite: change(letter), all: true }),
        x,
      );
    },
  },
  regex_replace: eachText("string", replacer),
  regex_match: eachText("bool", ({ pattern }) => {
    const regex = compile(pattern);
    return (text) => regex.matches(text);
  }),
  string_split: {
    operands: ["x"],
    axes: UNMAPPED,
    infer([x], { separator }) {
      ensureText(x);
      ensure(x.rank === 1 && separator !== "", "a split takes a vector of texts, and a separator");
      return [
        { dtype: "string", shape: [x.shape[0], D.UNKNOWN] },
        { dtype: "int64", shape: x.shape },
      ];
    },
    evaluate([x], attrs) {
      const rows = Array.from(x.data, (text) => piecesOf(String(text), attrs));
      const width = rows.reduce((most, row) => Math.max(most, row.length), 0);
      return [
        Tensor.generate("string", [x.size, width], (i) => rows[Math.floor(i / width)][i % width] ?? ""),
        Tensor.generate("int64", x.shape, (i) => rows[i].length),
      ];
    },
    decompose: splitOtherwise,
  },
  string_concat: {
    operands: ["x", "y"],
    axes: ELEMENTWISE,
    infer([x, y]) {
      ensureText(x, y);
      return { dtype: "string", shape: broadcastShapes(x.shape, y.shape) };
    },
    evaluate: (inputs, _, result) => mapElements<string>(inputs, result, (x, y) => x + y),
    simplify: (_, [x, y]) => (y.rank === 0 && y.constant?.data[0] === "" ? x : undefined),
  },
  string_join: {
    operands: ["x"],
    axes: UNMAPPED,
    infer([x]) {
      ensureText(x);
      ensure(x.rank > 0, "a scalar has no axis to join");
      return { dtype: "string", shape: x.shape.slice(0, -1) };
    },
    evaluate([x], { separator }, { shape }) {
      const width = x.size / Math.max(countOf(shape), 1);
      return Tensor.generate("string", shape, (row) =>
        indices(width)
          .map((i) => x.data[row * width + i])
          .join(separator),
      );
    },
    decompose: joinByLoop,
  },
  code_point: eachText("int32", () => (text) => text.codePointAt(0) ?? 0),
  character: {
    operands: ["x"],
    axes: ELEMENTWISE,
    infer([x]) {
      ensure(sharedDType(x) === "int32", () => `code points are ${x.dtype}`);
      return { dtype: "string", shape: x.shape };
    },
    evaluate: (inputs, _, result) =>
      mapElements<number>(inputs, result, (code) => (isCodePoint(code) ? String.fromCodePoint(code) : "\ufffd")),
    simplify: (_, [x]) => producedBy(x, "code_point")?.inputs[0],
  },
};
