/** Buckets, hashes and strings in TensorFlow. Tables are searched with plain ops, so that a model holds no resource. */
import type { Node } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { tableOf, valuesAt } from "../../../ops/features/tables.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { dataTypes } from "../dtypes.js";
import type { Attributes } from "./attributes.js";
import type { Entry, Table } from "./function-writer.js";

const AS_STRING = { op: "AsString", signature: "T > output:string" };

function hashing<K extends "hash_bucket" | "keyed_hash_bucket">(
  op: string,
  attributes: (node: Node<K>) => Attributes,
): Entry<K> {
  return {
    when: ({ inputs: [buckets] }) => !!buckets.constant && buckets.rank === 0,
    write(w, node) {
      const [buckets, x] = node.inputs;
      const text = x.dtype === "string" ? x : w.op(AS_STRING, [w.cast(x, "int64")]);
      const num_buckets = BigInt(buckets.constant?.data[0] ?? 0);
      return w.op({ op, signature: "_ > output:int64" }, [text], { num_buckets, ...attributes(node) });
    },
  };
}

export const featureOps: Table = {
  bucketize: {
    when: ({ inputs: [x, boundaries] }) => x.dtype === "float32" && !!boundaries.constant && boundaries.rank === 1,
    write: (w, { inputs: [x, boundaries] }) =>
      w.op({ op: "Bucketize", signature: "T > output:int32" }, [x], {
        boundaries: { floats: boundaries.constant?.numbers() ?? [] },
      }),
  },
  hash_bucket: hashing("StringToHashBucketFast", () => ({})),
  keyed_hash_bucket: hashing("StringToHashBucketStrong", ({ attrs }) => ({
    key: attrs.key.map((word) => BigInt.asIntN(64, word)),
  })),
  as_string: { write: (w, { inputs }) => w.op(AS_STRING, inputs) },
  string_bytes: {
    write(w, { inputs: [x] }) {
      const split = { op: "StringSplit", signature: "_ _ > indices:int64 values:string shape:int64" };
      const [positions, letters, shape] = w.node(split, [x, Tensor.scalar("string", "")]).results;
      const bytes = w.op({ op: "DecodeRaw", signature: "_ > output:out_type" }, [letters], {
        out_type: { type: dataTypes.uint8 },
      });
      return [positions, w.cast(w.op("Reshape", [bytes, Tensor.of("int32", [1], [-1])]), "int64"), shape];
    },
  },
  unique: {
    dtypes: ["float32", "float64", "int32", "int64", "string"],
    write: (w, { inputs }) =>
      w.node({ op: "UniqueWithCounts", signature: "T > y:T idx:out_idx count:out_idx" }, inputs, {
        out_idx: { type: dataTypes.int64 },
      }).results,
  },
};

/** A string is looked up by its hash, and then compared with the key that was found. */
export const lookupByHash: Lowering = (b, { op, inputs }) => {
  if (op !== "lookup" || inputs[0].dtype !== "string") return undefined;
  const [x, keys] = inputs;
  const table = tableOf(inputs);
  const [hash, hashes] = [x, keys].map((text) => b.op("hash_bucket", [b.scalar(2n ** 63n - 1n), text]));
  if (new Set(hashes.constant?.data).size < table.keys.size) return undefined;
  const rows = indices(table.keys.size);
  const row = b.op("lookup", [hash, hashes, b.vector(rows), b.scalar(0)]);
  return b.gather(
    b.constant(valuesAt(table, [...rows, -1])),
    b.select(b.equal(b.gather(keys, row), x), row, rows.length),
  );
};
