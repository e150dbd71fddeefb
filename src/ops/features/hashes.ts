/** TensorFlow's hashes of features. Each gives an int64 bucket: the unsigned hash modulo `buckets`. Operands broadcast. */

import { isInteger } from "../../graph/dtype.js";
import { ensure } from "../../graph/errors.js";
import type { NoAttributes, Value } from "../../graph/graph.js";
import { broadcastShapes } from "../../graph/shape.js";
import { type Element, Tensor } from "../../graph/tensor.js";
import { ELEMENTWISE } from "../axes/patterns.js";
import type { Builder } from "../builder/builder.js";
import { type Definition, type Family, sharedDType } from "../definition.js";
import { broadcastTensor } from "../strided.js";
import { chainFingerprint, fingerprint64 } from "./farmhash.js";
import { sipHash } from "./siphash.js";
import { decimalTexts, farmHashOf, graphWords, sipHashOf, stringTexts, type Texts } from "./text-hashes.js";
import { bigWords, wrap } from "./words.js";

interface Attributes {
  /** hash_bucket(buckets, x): FarmHash of a string, or of an integer's decimal text. */
  hash_bucket: NoAttributes;
  /** keyed_hash_bucket(buckets, x): the same with SipHash, under a key of two words. */
  keyed_hash_bucket: { readonly key: readonly bigint[] };
  /** hash_cross(buckets, …features): chains integers as they are, and the FarmHash of strings, onto `seed`. */
  hash_cross: { readonly seed: bigint };
}

declare module "../../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

const utf8 = (x: Element) => new TextEncoder().encode(String(x));

export const bucketOf = (b: Builder, hash: Value, buckets: Value): Value =>
  b.cast(b.mod(hash, b.cast(buckets, "uint64")), "int64");

function hashing<A>(
  evaluate: (features: Element[], attrs: A) => bigint,
  build: (b: Builder, features: Value[], attrs: A) => Value,
): Definition<A> {
  return {
    operands: ["buckets", "...features"],
    axes: ELEMENTWISE,
    data: [],
    infer([buckets, ...features]) {
      ensure(sharedDType(buckets) === "int64" && features.length > 0, "a hash takes a bucket count and features");
      for (const x of features) {
        ensure(
          sharedDType(x) === "string" || (isInteger(x.dtype) && x.dtype !== "uint64"),
          () => `${x.dtype} has no hash`,
        );
      }
      return { dtype: "int64", shape: broadcastShapes(buckets.shape, ...features.map((x) => x.shape)) };
    },
    evaluate(inputs, attrs, { shape }) {
      const [buckets, ...features] = inputs.map((input) => broadcastTensor(input, shape).data);
      return Tensor.generate(
        "int64",
        shape,
        (i) =>
          evaluate(
            features.map((x) => x[i]),
            attrs,
          ) % BigInt(buckets[i]),
      );
    },
    decompose: (b, [buckets, ...features], attrs) => bucketOf(b, build(b, features, attrs), buckets),
  };
}

function ofText(b: Builder, x: Value, hash: (texts: Texts) => Value): Value {
  const flat = b.reshape(x, [b.count(x.shape)]);
  return b.reshape(hash((x.dtype === "string" ? stringTexts : decimalTexts)(b, flat)), x.shape);
}

export const hashOps: Family<keyof Attributes> = {
  hash_bucket: {
    ...hashing(
      ([x]) => fingerprint64(utf8(x)),
      (b, [x]) => ofText(b, x, (texts) => farmHashOf(b, texts)),
    ),
    // A vocabulary with one bucket for unknown keys hashes them too, but needs no hash.
    simplify: (b, [buckets], _, { shape }) =>
      buckets.constant?.numbers().every((count) => count === 1) ? b.full(shape, 0, "int64") : undefined,
  },
  keyed_hash_bucket: hashing(
    ([x], { key }) => sipHash(utf8(x), key),
    (b, [x], { key }) => ofText(b, x, (texts) => sipHashOf(b, texts, key.map(graphWords(b).of))),
  ),
  hash_cross: hashing(
    (features, { seed }) =>
      features
        .map((x) => (typeof x === "string" ? fingerprint64(utf8(x)) : wrap(BigInt(x))))
        .reduce((hash, word) => chainFingerprint(bigWords, hash, word), wrap(seed)),
    (b, features, { seed }) => {
      const w = graphWords(b);
      return features
        .map((x) =>
          x.dtype === "string" ? ofText(b, x, (texts) => farmHashOf(b, texts)) : b.cast(b.cast(x, "int64"), "uint64"),
        )
        .reduce((hash, word) => chainFingerprint(w, hash, word), w.of(seed));
    },
  ),
};
