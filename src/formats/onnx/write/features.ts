/** Tables, strings and custom ops in ONNX. Buckets and hashes are decomposed into standard arithmetic. */

import { type DType, isFloat } from "../../../graph/dtype.js";
import { refuse } from "../../../graph/errors.js";
import { type Call, Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { CustomAttribute } from "../../../ops/features/custom.js";
import { bincountByComparing } from "../../../ops/features/sparse.js";
import { denseSpan, tableOf, valuesAt } from "../../../ops/features/tables.js";
import type { Lowering, Pass } from "../../../passes/capabilities.js";
import { shareHashes } from "../../../passes/features/share-hashes.js";
import type { WriteOptions } from "../../format.js";
import { dataTypes } from "../dtypes.js";
import type { Attributes, Entry, Table } from "./graph-writer.js";
import { LongList } from "./long-lists.js";
import type { PlainAttribute } from "./protos.js";

export const CONTRIB_REMEDY = "Add --contrib-ops, which writes ai.onnx.contrib ops for onnxruntime-extensions";

const LABEL_ENCODER = { type: "LabelEncoder", domain: "ai.onnx.ml", version: 2 };
const LABELS: readonly DType[] = ["int64", "float32", "string"];

function labels(role: "keys" | "values", elements: Tensor): Attributes {
  if (elements.dtype === "float32") return { [`${role}_floats`]: { floats: elements.numbers() } };
  return { [`${role}_${elements.dtype}s`]: new LongList(elements) };
}

/** A gather is faster for keys that lie close together, and this version of LabelEncoder leaves NaN keys open. */
const needsEncoder = (keys: Tensor) => !denseSpan(keys) && !(isFloat(keys.dtype) && keys.numbers().some(Number.isNaN));

const lookup: Entry<"lookup"> = {
  when: ({ inputs }) => inputs.every(({ dtype }) => LABELS.includes(dtype)) && needsEncoder(tableOf(inputs).keys),
  write(w, { inputs, outputs }) {
    const { keys, values, fallback } = tableOf(inputs);
    const miss =
      typeof fallback === "number" ? { default_float: { float: fallback } } : { [`default_${values.dtype}`]: fallback };
    w.emit(LABEL_ENCODER, [inputs[0]], outputs, { ...labels("keys", keys), ...labels("values", values), ...miss });
  },
};

/**
 * onnxruntime-extensions has a StringToHashBucketFast, but in 0.15 it is no longer FarmHash and gives other buckets
 * than TensorFlow. So the strings are only split into bytes there, and hashed in standard ops.
 */
const stringBytes: Entry<"string_bytes"> = {
  write(w, { inputs: [x], outputs: [positions, bytes, shape] }) {
    const letters = new Value({ dtype: "string", shape: bytes.shape });
    const everywhere = Tensor.of("string", [1], [""]);
    const skipEmpty = Tensor.of("bool", [1], [false]);
    w.emit(
      { type: "StringSplit", domain: "ai.onnx.contrib", version: 1 },
      [x, everywhere, skipEmpty],
      [positions, letters, shape],
    );
    const codes = indices(256).slice(1);
    const keys_strings = { strings: codes.map((code) => Uint8Array.of(code)) };
    w.emit(LABEL_ENCODER, [letters], [bytes], { keys_strings, values_int64s: codes, default_int64: 0 });
  },
};

function customAttribute(attribute: CustomAttribute): PlainAttribute {
  const integers = (items: readonly (number | bigint)[]) => (attribute.list ? items : items[0]);
  switch (attribute.kind) {
    case "int":
      return integers(attribute.items);
    case "bool":
      return integers(attribute.items.map(Number));
    case "dtype":
      return integers(attribute.items.map((dtype) => dataTypes[dtype]));
    case "float":
      return attribute.list ? { floats: attribute.items } : { float: attribute.items[0] };
    case "string":
      return attribute.list ? { strings: attribute.items } : attribute.items[0];
    default:
      return attribute.items[0];
  }
}

const custom: Entry<"custom"> = {
  // ONNX has no attribute for a list of shapes.
  when: ({ attrs }) => !attrs.attributes.some(({ kind, list }) => list && (kind === "shape" || kind === "tensor")),
  write(w, { inputs, outputs, attrs: { name, domain, attributes } }) {
    const written = attributes.map((attribute) => [attribute.name, customAttribute(attribute)]);
    w.emit({ type: name, domain, version: 1 }, inputs, outputs, Object.fromEntries(written));
  },
};

export function featureOps({ contribOps }: WriteOptions): Table {
  return {
    lookup,
    custom,
    unique: {
      dtypes: ["float32", "float64", "int64", "string"],
      write: (w, { inputs, outputs: [values, inverse, counts] }) =>
        w.emit("Unique", inputs, [values, undefined, inverse, counts], { sorted: 0 }),
    },
    as_string: { write: (w, { inputs, outputs }) => w.emit("Cast", inputs, outputs, { to: dataTypes.string }) },
    string_bytes: contribOps ? stringBytes : undefined,
  };
}

/** Widens the keys to a type that LabelEncoder has, and has it find the position of a value that it cannot hold. */
function lookupInLabels(b: Builder, { inputs }: Call<"lookup">): Value | undefined {
  const [x, keys, values, fallback] = inputs;
  const table = tableOf(inputs);
  if (x.dtype === "float64" || !needsEncoder(table.keys)) return undefined;
  const numeric = isFloat(x.dtype) ? "float32" : "int64";
  const dtype = x.dtype === "string" ? x.dtype : numeric;
  const wide = [b.cast(x, dtype), b.cast(keys, dtype)];
  if (LABELS.includes(values.dtype)) return b.op("lookup", [...wide, values, fallback]);
  const rows = indices(table.keys.size);
  return b.gather(
    b.constant(valuesAt(table, [...rows, -1])),
    b.op("lookup", [...wide, b.vector(rows), b.scalar(rows.length)]),
  );
}

/** `Equal` takes strings from opset 19. Before that, a table with one key tells a constant from all others. */
function equalByLookup(b: Builder, inputs: readonly Value[]): Value | undefined {
  const [x, word] = inputs[0].constant ? inputs.toReversed() : inputs;
  if (word.constant?.size !== 1) return refuse("strings are compared from opset 19 on", "Add --opset 19");
  const found = b.op("lookup", [x, b.reshape(word, [1]), b.vector([1]), b.scalar(0)]);
  return b.broadcast(b.cast(found, "bool"), word.shape);
}

/** `BitwiseXor` starts at opset 18. Before that, each pair of bytes is looked up in a table. */
function xorByBytes(b: Builder, inputs: readonly Value[]): Value {
  const places = indices(8).map((byte) => 8 * byte);
  const [x, y] = inputs.map((word) =>
    b.op("mod", [b.op("shift_right", [b.unsqueeze(word, [-1]), b.vector(places, "uint64")]), b.scalar(256, "uint64")]),
  );
  const pairs = b.cast(b.add(b.mul(x, 256), y), "int64");
  const bytes = b.cast(b.gather(b.constant(BYTE_XORS), pairs), "uint64");
  const weights = b.constant(Tensor.generate("uint64", [8, 1], (byte) => 1n << BigInt(8 * byte)));
  return b.squeeze(b.matmul(bytes, weights), [-1]);
}

const BYTE_XORS = Tensor.deferred("uint8", [1 << 16], () =>
  Tensor.generate("uint8", [1 << 16], (i) => (i >> 8) ^ (i & 255)),
);

export const featureSharing = ({ contribOps }: WriteOptions): Pass[] => [
  shareHashes("integers"),
  ...(contribOps ? [shareHashes("strings")] : []),
];

export function featureLowering(opset: number, { contribOps }: WriteOptions): Lowering {
  return (b, call) => {
    const [x] = call.inputs;
    switch (call.op) {
      case "lookup":
        return lookupInLabels(b, call);
      case "equal":
        return x.dtype === "string" ? equalByLookup(b, call.inputs) : undefined;
      case "bit_xor":
        return opset < 18 && x.dtype === "uint64" && call.inputs.some(({ rank }) => rank > 0)
          ? xorByBytes(b, call.inputs)
          : undefined;
      case "bincount":
        // Scatters add from opset 16 on.
        return opset < 16 && !call.attrs.binary ? bincountByComparing(b, call.inputs, call.attrs) : undefined;
      case "hash_bucket":
      case "keyed_hash_bucket":
      case "hash_cross":
        if (contribOps || call.inputs.every(({ dtype, constant }) => dtype !== "string" || constant)) return undefined;
        return refuse("standard ONNX cannot hash a string", CONTRIB_REMEDY);
      case "string_bytes":
        return refuse("standard ONNX cannot take a string's bytes", CONTRIB_REMEDY);
      default:
        return undefined;
    }
  };
}
