/** Text in TensorFlow. */
import { Tensor } from "../../../graph/tensor.js";
import { WHITESPACE } from "../../../ops/features/text.js";
import { raggedWhere, toPadded } from "../../../ops/recipes/ragged.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { dataTypes } from "../dtypes.js";
import type { Entry, Table } from "./function-writer.js";

const onText = (op: string, result = "string") => ({ op, signature: `_ > output:${result}` });
const int32 = (...values: number[]) => Tensor.of("int32", [values.length], values);
const scalar = (value: number) => Tensor.scalar("int32", value);

const stringSplit: Entry<"string_split"> = {
  when({ attrs: { mode, separator, mostCuts } }) {
    // TensorFlow takes a limit of 0 for none.
    return mostCuts !== 0 && (mode === "each" || (mode === "runs" && separator === WHITESPACE));
  },
  write(w, { inputs: [x], attrs: { mode, separator, mostCuts } }) {
    const split = { op: "StringSplitV2", signature: "_ _ > indices:int64 values:string shape:int64" };
    const given = Tensor.scalar("string", mode === "runs" ? "" : separator);
    const [positions, values, shape] = w.node(split, [x, given], { maxsplit: mostCuts }).results;
    const dense = { op: "SparseToDense", signature: "Tindices Tindices T T > dense:T" };
    const present = w.op(dense, [positions, shape, Tensor.scalar("int64", 1), Tensor.scalar("int64", 0)]);
    return [w.op(dense, [positions, shape, values, Tensor.scalar("string", "")]), w.op("Sum", [present, scalar(1)])];
  },
};

export const textOps: Table = {
  change_case: {
    write: (w, { inputs, attrs: { to, unicode } }) =>
      w.op(onText(to === "lower" ? "StringLower" : "StringUpper"), inputs, { encoding: unicode ? "utf-8" : undefined }),
  },
  regex_replace: {
    write: (w, { inputs, attrs: { pattern, rewrite, all } }) =>
      w.op(onText("StaticRegexReplace"), inputs, { pattern, rewrite, replace_global: all }),
  },
  regex_match: { write: (w, { inputs, attrs }) => w.op(onText("StaticRegexFullMatch", "bool"), inputs, attrs) },
  string_split: stringSplit,
  string_concat: { write: (w, { inputs }) => w.op({ op: "Add", signature: "T T > z:T" }, inputs) },
  string_join: {
    write: (w, { inputs: [x], attrs }) =>
      w.op({ op: "ReduceJoin", signature: "_ _ > output:string" }, [x, scalar(x.rank - 1)], attrs),
  },
  code_point: {
    write(w, { inputs: [x] }) {
      const decode = { op: "UnicodeDecode", signature: "_ > row_splits:int64 char_values:int32" };
      const [, codes] = w.node(decode, [w.op("Reshape", [x, int32(-1)])], { input_encoding: "UTF-8" }).results;
      return w.op("Reshape", [codes, w.op("Shape", [x], { out_type: { type: dataTypes.int32 } })]);
    },
  },
  character: {
    write(w, { inputs: [x] }) {
      const splits = w.build([x], (b, codes) => b.range(b.add(b.count(codes.shape), 1)));
      const encode = { op: "UnicodeEncode", signature: "_ Tsplits > output:string" };
      const texts = w.op(encode, [w.op("Reshape", [x, int32(-1)]), splits], { output_encoding: "UTF-8" });
      return w.op("Reshape", [texts, w.op("Shape", [x], { out_type: { type: dataTypes.int32 } })]);
    },
  },
};

/** Runs of spaces alone: the pieces between single ones, less the empty pieces. */
export const splitAtSpaces: Lowering = (b, call) => {
  if (call.op !== "string_split" || call.attrs.mode !== "runs" || call.attrs.mostCuts !== undefined) return undefined;
  const [pieces] = b.ops("string_split", call.inputs, { mode: "each", separator: " " });
  const { rows, counts } = toPadded(b, raggedWhere(b, pieces, b.notEqual(pieces, b.scalar("", "string"))));
  return [rows, b.reshape(counts, call.inputs[0].shape)];
};
