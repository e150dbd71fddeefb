/**
 * Text in ONNX. Its standard ops split and join, from opset 20 on, and a character or a word is replaced by doing both.
 * StringNormalizer is not used, as it follows the machine's locale. Any other pattern needs onnxruntime-extensions.
 */

import { refuse } from "../../../graph/errors.js";
import { type Call, type Graph, hasOp, type Value } from "../../../graph/graph.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { literalsOf } from "../../../ops/features/regex.js";
import { presenceIn } from "../../../ops/recipes/ragged.js";
import type { Lowering } from "../../../passes/capabilities.js";
import type { WriteOptions } from "../../format.js";
import { forStdRegex } from "./byte-regex.js";
import { since } from "./entries.js";
import { CONTRIB_REMEDY } from "./features.js";
import type { Entry, Table } from "./graph-writer.js";

export const TEXT_OPSET = 20;

const TEXT_OPS = [
  "change_case",
  "regex_replace",
  "regex_match",
  "string_split",
  "string_concat",
  "string_join",
] as const;

export const hasText = (graph: Graph): boolean => hasOp(graph, ...TEXT_OPS);

/** ONNX Runtime takes only spaces for whitespace. */
const stringSplit: Entry<"string_split"> = {
  when: ({ attrs: { mode, separator } }) => mode === "unless empty" || (mode === "runs" && separator === " "),
  write: (w, { inputs, outputs, attrs: { mode, separator, mostCuts } }) =>
    w.emit("StringSplit", inputs, outputs, { delimiter: mode === "runs" ? undefined : separator, maxsplit: mostCuts }),
};

const regexReplace: Entry<"regex_replace"> = {
  write(w, { inputs: [x], outputs, attrs }) {
    const { pattern, rewrite } = forStdRegex(attrs);
    const texts = [pattern, rewrite].map((text) => Tensor.of("string", [1], [text]));
    const operator = { type: "StringECMARegexReplace", domain: "ai.onnx.contrib", version: 1 };
    w.emit(operator, [x, ...texts], outputs, { global_replace: Number(attrs.all) });
  },
};

export const textOps = (opset: number, { contribOps }: WriteOptions): Table => ({
  ...since<Table>(TEXT_OPSET, opset, {
    string_split: stringSplit,
    string_concat: { write: (w, { inputs, outputs }) => w.emit("StringConcat", inputs, outputs) },
    regex_match: { write: (w, { inputs, outputs, attrs }) => w.emit("RegexFullMatch", inputs, outputs, attrs) },
  }),
  regex_replace: contribOps ? regexReplace : undefined,
});

function replaceLiteral(b: Builder, texts: Value, separator: string, rewrite: string): Value {
  const [rows, counts] = b.ops("string_split", [texts], { mode: "unless empty", separator });
  const rewrites = () => {
    const isFollowed = presenceIn(b, { rows, counts: b.sub(counts, 1) });
    return b.gather(b.vector(["", rewrite], "string"), b.cast(isFollowed, "int64"));
  };
  return b.op("string_join", [rewrite ? b.op("string_concat", [rows, rewrites()]) : rows], { separator: "" });
}

function replaceBySplitting(b: Builder, { inputs: [x], attrs }: Call<"regex_replace">): Value {
  const literals = literalsOf(attrs) ?? refuse("standard ONNX cannot replace by such a pattern", CONTRIB_REMEDY);
  const texts = b.reshape(x, [b.count(x.shape)]);
  return b.reshape(
    literals.reduce((text, literal) => replaceLiteral(b, text, literal, attrs.rewrite), texts),
    x.shape,
  );
}

export const textLowering =
  (opset: number): Lowering =>
  (b, call) => {
    if (call.op === "change_case" && call.attrs.unicode) refuse("ONNX has no op that changes case by Unicode's rules");
    if (call.op === "regex_replace") return replaceBySplitting(b, call);
    const isStandard = call.op === "string_split" || call.op === "string_concat" || call.op === "regex_match";
    if (isStandard && opset < TEXT_OPSET)
      refuse(`ONNX works on text from opset ${TEXT_OPSET} on`, `Add --opset ${TEXT_OPSET}`);
    return undefined;
  };
