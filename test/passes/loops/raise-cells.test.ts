import { describe, expect, test } from "vitest";
import { allNodes } from "../../../src/graph/graph.js";
import { simplifyingPasses } from "../../../src/passes/pipeline.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { expectSameAfter, weightsFor } from "./expect-pass.js";

const [WIDTH, HIDDEN] = [3, 3];

/** Each cell makes its weights, and gives the function of one step: from the input and the states to the next states. */
const cells = {
  rnn(b, weights) {
    const [w, r] = [weights(WIDTH, HIDDEN), weights(HIDDEN, HIDDEN)];
    return (x, [h]) => [b.tanh(b.add(b.matmul(h, r), b.matmul(x, w)))];
  },
  lstm(b, weights, { peepholes = false, output = b.sigmoid, squashOld = false } = {}) {
    const [w, bias, p] = [weights(WIDTH + HIDDEN, 4 * HIDDEN), weights(4 * HIDDEN), weights(HIDDEN)];
    return (x, [h, c]) => {
      const [o, g, f, i] = b.split(b.add(b.matmul(b.concat([x, h], 1), w), bias), 1, 4);
      const forget = b.sigmoid(peepholes ? b.add(f, b.mul(p, c)) : b.add(f, 1));
      const next = b.add(b.mul(b.tanh(g), b.sigmoid(i)), b.mul(c, forget));
      return [b.mul(output(o), b.tanh(squashOld ? c : next)), next];
    };
  },
  gru(b, weights, { resetAfter = false } = {}) {
    const [w, wn, rn, bias] = [
      weights(WIDTH + HIDDEN, 2 * HIDDEN),
      weights(WIDTH, HIDDEN),
      weights(HIDDEN, HIDDEN),
      weights(HIDDEN),
    ];
    return (x, [h]) => {
      const [r, z] = b.split(b.sigmoid(b.matmul(b.concat([x, h], 1), w)), 1, 2);
      const recurrence = resetAfter ? b.mul(r, b.add(b.matmul(h, rn), bias)) : b.matmul(b.mul(r, h), rn);
      return [b.add(b.mul(z, h), b.mul(b.sub(1, z), b.tanh(b.add(b.matmul(x, wn), recurrence))))];
    };
  },
};

/** Cells on top of each other in one loop. `valid` gives a [time, batch] mask, and `skipped` what such a step puts out. */
function looping(layers, { reverse = false, valid = undefined, skipped = (_b, _h) => 0 } = {}) {
  const inputs = {
    x: "float32[time, batch, 3]",
    h: "float32[batch, 3]",
    mask: "bool[time, batch]",
    lengths: "int32[batch]",
  };
  return buildModel(inputs, (b, given) => {
    const weights = weightsFor(b);
    const steps = layers.map(([kind, options]) => cells[kind](b, weights, options?.(b)));
    const counts = layers.map(([kind]) => (kind === "lstm" ? 2 : 1));
    const carried = counts.flatMap((count) => [given.h, b.neg(given.h)].slice(0, count));
    const sliced = valid ? [given.x, b.unsqueeze(valid(b, given), [2])] : [given.x];
    const loop = b.scan({ count: b.size(given.x, 0), carried, sliced, reverse }, ({ carried, slices: [x, mask] }) => {
      const [fresh, old] = [[], [...carried]];
      let y = x;
      for (const [i, step] of steps.entries()) {
        fresh.push(...step(y, old.splice(0, counts[i])));
        y = fresh.at(-counts[i]);
      }
      if (!mask) return { carried: fresh, stacked: [y] };
      return {
        carried: fresh.map((state, i) => b.select(mask, state, carried[i])),
        stacked: [b.select(mask, y, skipped(b, carried[0]))],
      };
    });
    return Object.fromEntries([...loop.stacked, ...loop.carried].map((value, i) => [`y${i}`, value]));
  });
}

/** The recurrent nodes that are left, each with its masking. */
function raised(model) {
  const nodes = allNodes(expectSameAfter(simplifyingPasses, model).graph);
  return nodes
    .filter(({ op }) => /^(scan|lstm|gru|rnn)$/.test(op))
    .map(({ op, attrs }) => ((attrs.masking ?? "none") === "none" ? op : `${op} ${attrs.masking}`));
}

const anyMask = (_, { mask }) => mask;
const stepsOf = (b, x) => b.unsqueeze(b.cast(b.range(x.shape[0]), "int32"), [1]);

describe("a cell is found by its dataflow", () => {
  test.each([
    ["rnn", looping([["rnn"]]), ["rnn"]],
    ["lstm, with gates in any order", looping([["lstm"]]), ["lstm"]],
    ["lstm, with a peephole", looping([["lstm", () => ({ peepholes: true })]]), ["lstm"]],
    ["gru, reset before", looping([["gru"]], { reverse: true }), ["gru"]],
    ["gru, reset after", looping([["gru", () => ({ resetAfter: true })]]), ["gru"]],
    ["a stack", looping([["lstm"], ["gru"], ["lstm"]]), ["lstm", "gru", "lstm"]],
    ["a masked stack", looping([["gru"], ["rnn"]], { valid: anyMask, reverse: true }), ["gru zeros", "rnn zeros"]],
    ["lengths", looping([["rnn"]], { valid: (b, { x, lengths }) => b.less(stepsOf(b, x), lengths) }), ["rnn lengths"]],
    [
      "a mask that only resembles lengths",
      looping([["rnn"]], { valid: (b, { x, lengths }) => b.less(lengths, stepsOf(b, x)) }),
      ["rnn zeros"],
    ],
    [
      "lengths that include their end",
      looping([["rnn"]], { valid: (b, { x, lengths }) => b.lessEqual(stepsOf(b, x), lengths) }),
      ["rnn zeros"],
    ],
  ])("%s", (_, model, expected) => {
    expect(raised(model)).toEqual(expected);
  });
});

describe("a near miss stays a scan", () => {
  test.each([
    ["gates with different activations", looping([["lstm", (b) => ({ output: b.relu })]])],
    ["an output from the old cell state", looping([["lstm", () => ({ squashOld: true })]])],
    ["a stack with one unknown cell", looping([["gru"], ["lstm", () => ({ squashOld: true })]])],
    ["ones on a skipped step", looping([["rnn"]], { valid: anyMask, skipped: () => 1 })],
    ["a state that is not zero on a skipped step", looping([["rnn"]], { valid: anyMask, skipped: (_, h) => h })],
  ])("%s", (_, model) => {
    expect(raised(model)).toEqual(["scan"]);
  });
});

describe("so does a cell", () => {
  /** A scan over x from the state h, which `step` gives anew with the row to stack. */
  const stepping = (step, dtype = "float32") =>
    buildModel({ x: `${dtype}[time, batch, 3]`, h: `${dtype}[batch, 3]` }, (b, given) => {
      const weights = weightsFor(b);
      const matrix = (columns) => b.cast(b.mul(weights(3, columns), 2), dtype);
      const matrices = { wide: [matrix(3), matrix(3)], narrow: [matrix(1), matrix(1)] };
      const options = { count: b.size(given.x, 0), carried: [given.h], sliced: [given.x] };
      const { carried } = b.scan(options, ({ carried: [h], slices: [x] }) => {
        const sum = ([w, r], state = h) => b.add(b.matmul(x, w), b.matmul(state, r));
        return { carried: [step(b, sum, matrices, h)] };
      });
      return { y: carried[0] };
    });

  test.each([
    ["of integers", stepping((b, sum, { wide }) => b.relu(sum(wide)), "int32")],
    ["that rounds by addition", stepping((b, sum, { wide }) => b.tanh(b.add(b.add(sum(wide), 4096), -4096)))],
    [
      "with one gate for all its columns",
      stepping((b, sum, { wide, narrow }, h) => {
        const z = b.sigmoid(sum(narrow));
        const n = b.tanh(sum(wide, b.mul(b.sigmoid(sum(wide)), h)));
        return b.add(b.mul(z, h), b.mul(b.sub(1, z), n));
      }),
    ],
  ])("%s", (_, model) => {
    expect(raised(model)).toEqual(["scan"]);
  });
});

test("zeros of a wider batch on a skipped step keep the scan", () => {
  const model = looping([["rnn"]], { valid: anyMask, skipped: (b) => b.zeros([2, 3], "float32") });
  const { loops } = expectSameAfter(simplifyingPasses, model, [randomFeed(model, { time: 2, batch: 1 })]);
  expect(loops).toHaveLength(1);
});
