import { numbers, type RuleExamples, taking, weights } from "./example.js";

const tokens = taking("float32[n, 3, 4]");
const BLOCKED = -Infinity;

function normalized(b, x, { axis = 2, scale = [4], negated = false, of = x } = {}) {
  const mean = b.mean(x, [axis], true);
  const centred = b.sub(x, mean);
  const deviation = b.op("rsqrt", [b.add(b.mean(b.mul(centred, centred), [axis], true), 0.5)]);
  const factor = b.mul(deviation, weights(b, scale));
  const bias = weights(b, [4], 2);
  return b.add(b.mul(of, factor), negated ? b.add(b.mul(b.neg(mean), factor), bias) : b.sub(bias, b.mul(mean, factor)));
}

function attention(b, x, mask, source = x) {
  const [q, k, v] = [x, source, source].map((from, i) => b.matmul(from, weights(b, [4, 4], 1 - i / 4)));
  const p = b.op("softmax", [b.add(b.matmul(q, b.transpose(k, [0, 2, 1])), mask)], { axis: 2 });
  return b.matmul(b.select(b.op("is_nan", [p]), 0, p), v);
}

/** The first row allows no place, and the others those that the input picks. */
function givenMask(b, x) {
  const allowed = b.less(b.slice(x, 2, 0, 3), numbers(b, [3, 1], [-99, 0, 0.5]));
  return b.select(allowed, b.scalar(0, "float32"), BLOCKED);
}

const heads = (b, x) => b.reshape(b.matmul(x, weights(b, [4, 6])), [x.shape[0], 3, 2, 3]);

export const transformerExamples: Record<string, RuleExamples> = {
  "layer normalisation": {
    makes: "layer_norm",
    matches: {
      "of Keras 2": tokens((b, x) => normalized(b, x)),
      "of Keras 3": tokens((b, x) => normalized(b, x, { scale: [1, 1, 4], negated: true })),
    },
    nearMisses: {
      "over another axis": tokens((b, x) => normalized(b, x, { axis: 1 })),
      "a scale for each token": tokens((b, x) => normalized(b, x, { scale: [3, 4] })),
      "of another tensor": tokens((b, x) => normalized(b, x, { of: b.tanh(x) })),
    },
  },
  "bias before heads": {
    makes: "reshape",
    matches: { "for each head": tokens((b, x) => b.add(heads(b, x), weights(b, [2, 3]))) },
    nearMisses: { "for each token": tokens((b, x) => b.add(heads(b, x), weights(b, [3, 2, 1]))) },
  },
  "guard by mask": {
    removes: "is_nan",
    matches: {
      "a constant mask": tokens((b, x) => attention(b, x, numbers(b, [3], [0, BLOCKED, -1]))),
      "a row that is masked whole": tokens((b, x) => attention(b, x, givenMask(b, x))),
    },
    nearMisses: {
      "a constant row that is masked whole": tokens((b, x) => attention(b, x, numbers(b, [3, 1], [0, BLOCKED, 0]))),
      "queries of another tensor": tokens((b, x) => attention(b, x, givenMask(b, x), b.tanh(x))),
    },
  },
};
