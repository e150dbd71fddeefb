import { type RuleExamples, taking, weights } from "./example.js";

const steps = taking("float32[n, 2, 3]");

/** The rows of a running sum, which the loop also carries, and of its negation, which it does not. */
function sums(b, x, reverse = false) {
  const options = { count: b.size(x, 0), carried: [b.zeros([2, 3], "float32")], sliced: [x], reverse };
  return b.scan(options, ({ carried: [sum], slices: [row] }) => {
    const next = b.add(sum, row);
    return { carried: [next], stacked: [next, b.neg(next)] };
  }).stacked;
}

function rnn(b, x, { masking = "none", mask = undefined, first = b.zeros([2, 3], "float32") } = {}) {
  const operands = [x, weights(b, [3, 3]), weights(b, [3, 3], 0.5), weights(b, [3]), first, ...(mask ? [mask] : [])];
  return b.ops("rnn", operands, { reverse: false, masking, activations: [{ kind: "tanh" }] });
}

const positive = (b, x) => b.less(0, b.gather(x, 0, 2));
const counted = (b, x, first = 0) => b.unsqueeze(b.range(first, b.add(b.size(x, 0), first)), [1]);

/** A layer under a mask that `valid` makes from the steps and from lengths between -9 and 9. */
const masked = (valid, masking = "zeros", result = 0) => ({
  inputs: { x: "float32[n, 2, 3]", lengths: "int64[2]" },
  build: (b, { x, lengths }) => rnn(b, x, { masking, mask: valid(b, x, lengths) })[result],
});

const below = (b, x, lengths) => b.less(counted(b, x), lengths);

export const loopExamples: Record<string, RuleExamples> = {
  "last row of a loop": {
    removes: "gather",
    matches: {
      "the last": steps((b, x) => b.gather(sums(b, x)[0], -1)),
      "behind a transpose": steps((b, x) => b.gather(b.transpose(sums(b, x)[0], [2, 0, 1]), -1, 1)),
      "the first, behind a reversal": steps((b, x) => b.gather(b.reverse(sums(b, x)[0], [0]), 0)),
      "the first of a reverse scan": steps((b, x) => b.gather(sums(b, x, true)[0], 0)),
    },
    nearMisses: {
      "the last of a reverse scan": steps((b, x) => b.gather(sums(b, x, true)[0], -1)),
      "along another axis": steps((b, x) => b.gather(sums(b, x)[0], -1, 2)),
      "rows that are not carried": steps((b, x) => b.gather(sums(b, x)[1], -1)),
    },
  },
  "last row of a recurrent layer": {
    removes: "gather",
    matches: {
      unmasked: steps((b, x) => b.gather(rnn(b, x)[0], -1)),
      "repeated from zeros": steps((b, x) => b.gather(rnn(b, x, { masking: "repeat", mask: positive(b, x) })[0], -1)),
    },
    nearMisses: {
      "zeros on a skipped step": steps((b, x) =>
        b.gather(rnn(b, x, { masking: "zeros", mask: positive(b, x) })[0], -1),
      ),
      "repeated, from another state": steps((b, x) =>
        b.gather(rnn(b, x, { masking: "repeat", mask: positive(b, x), first: weights(b, [2, 3]) })[0], -1),
      ),
    },
  },
  "mask of lengths": {
    makes: "min",
    matches: {
      "steps below them": masked(below),
      "steps not past them": masked((b, x, lengths) => b.not(b.lessEqual(lengths, counted(b, x)))),
      "repeated outputs that nobody reads": masked(below, "repeat", 1),
    },
    nearMisses: {
      "repeated outputs": masked(below, "repeat"),
      "lengths that include their end": masked((b, x, lengths) => b.lessEqual(counted(b, x), lengths)),
      "steps from 1": masked((b, x, lengths) => b.less(counted(b, x, 1), lengths)),
      "lengths past int64": masked((b, x, lengths) =>
        b.less(b.cast(counted(b, x), "uint64"), b.cast(lengths, "uint64")),
      ),
    },
  },
};
