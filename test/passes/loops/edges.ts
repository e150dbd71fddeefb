/** Loops at their edges: with no step, with sizes of 1 that broadcast, with odd lengths, and with counters that wrap. */
import { Tensor } from "../../../src/graph/tensor.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { weightsFor } from "./expect-pass.js";

/** `left` are the loops and layers that the simplified graph has. A feed gives sizes, and the inputs that are tensors. */
function edge(inputs, body, left: string[], ...given) {
  const model = buildModel(inputs, body);
  const feeds = given.map((sizes, i) => ({
    ...randomFeed(model, sizes, i + 1),
    ...Object.fromEntries(Object.entries(sizes).filter(([, item]) => item instanceof Tensor)),
  }));
  return { model, left, feeds };
}

/** Sums what `term` makes in each of `time` steps. */
const summing = (term) => (b, given) => {
  const options = { count: b.size(given.x, 0), carried: [b.full([2], 0.5)], sliced: [given.x] };
  const { carried } = b.scan(options, ({ index, carried: [sum], slices: [row] }) => ({
    carried: [b.add(b.mul(sum, 0.5), term(b, { ...given, index, row }))],
  }));
  return { y: carried[0] };
};

const ROWS = { x: "float32[time, 2]" };
const TWO_MORE = { ...ROWS, p: "float32[n]", q: "float32[m]" };
const total = (b, x) => b.sum(x, [...x.shape.keys()]);

const hoisting = {
  "the first row of none": edge(
    ROWS,
    summing((b, { x, row }) => b.sub(row, b.gather(x, 0))),
    ["scan"],
    { time: 3 },
    { time: 0 },
    { time: 1 },
  ),
  "what else no rows cannot give": edge(
    ROWS,
    summing((b, { x, row }) => {
      const ones = b.full([b.sub(b.size(x, 0), 1)], 1);
      const peak = b.cast(b.op("arg_max", [x], { axis: 0, keepDims: false, last: false }), "float32");
      const share = b.cast(b.div(6, b.size(x, 0)), "float32");
      return b.add(b.add(b.mul(row, share), peak), total(b, b.exp(ones)));
    }),
    ["scan"],
    { time: 3 },
    { time: 0 },
  ),
  "sizes that suit each other only where there are steps": edge(
    TWO_MORE,
    summing((b, { p, q, row }) => b.add(b.mul(row, total(b, b.add(p, q))), total(b, b.reshape(p, [2, -1])))),
    ["scan"],
    { time: 2, n: 4, m: 4 },
    { time: 0, n: 3, m: 2 },
    { time: 1, n: 2, m: 1 },
  ),
  "rows of a table that only steps can read": edge(
    { ...ROWS, tables: "float32[n, 4, 2]" },
    summing((b, { tables, index }) => b.gather(b.gather(tables, 0), index)),
    ["scan"],
    { time: 2, n: 1 },
    { time: 0, n: 0 },
  ),
  "slices that suit each other only where there are steps": edge(
    { ...ROWS, p: "float32[time, n]", q: "float32[time, m]" },
    summing((b, { p, q, index }) => total(b, b.cast(b.less(b.gather(p, index), b.gather(q, index)), "float32"))),
    ["scan"],
    { time: 2, n: 3, m: 1 },
    { time: 0, n: 3, m: 2 },
  ),
  "strided windows of no steps": edge(
    { x: "float32[time, batch, height, width, 4]" },
    summing((b, { row }) => {
      const window = { layout: "channels_last", strides: [2, 2], dilations: [1, 1], pads: "same", groups: 1 };
      return total(b, b.op("conv", [row, weightsFor(b)(4, 3, 3, 4)], window));
    }),
    ["scan"],
    ...[0, 2, 0].map((time) => ({ time, batch: 2, height: 4, width: 5 })),
  ),
  "products of no steps": edge(
    { x: "float32[time, batch, 4, 2]", h: "float32[batch, 4, 2]" },
    (b, { x, h }) => {
      const weights = weightsFor(b);
      const window = { layout: "channels_last", strides: [1], dilations: [1], pads: [1, 1], groups: 1 };
      const kernel = weights(2, 3, 2);
      const matrix = weights(2, 2);
      const loop = b.scan(
        { count: b.size(x, 0), carried: [h], sliced: [x] },
        ({ carried: [state], slices: [image] }) => {
          const next = b.tanh(b.add(b.add(b.op("conv", [image, kernel], window), b.matmul(image, matrix)), state));
          return { carried: [next], stacked: [next] };
        },
      );
      return { last: loop.carried[0], y: loop.stacked[0] };
    },
    ["scan"],
    { time: 2, batch: 2 },
    { time: 0, batch: 2 },
    { time: 1, batch: 1 },
  ),
};

const CELLS = {
  rnn: (b, sum, [h]) => [b.tanh(sum(h))],
  gru(b, sum, [h]) {
    const z = b.sigmoid(sum(h));
    return [b.add(b.mul(z, h), b.mul(b.sub(1, z), b.tanh(sum(b.mul(b.sigmoid(sum(h)), h)))))];
  },
  lstm(b, sum, [h, c]) {
    const next = b.add(b.mul(b.sigmoid(sum(h)), c), b.mul(b.sigmoid(sum(h)), b.tanh(sum(h))));
    return [b.mul(b.sigmoid(sum(h)), b.tanh(next)), next];
  },
};

/** A cell over x, from the inputs h and c. With `last`, that input starts a carried copy of the output. */
const recurring =
  (kind, valid = undefined) =>
  (b, given) => {
    const { x, h, c, last } = given;
    const states = c ? [h, c] : [h];
    const sliced = valid ? [x, b.unsqueeze(valid(b, given), [2])] : [x];
    const options = { count: b.size(x, 0), carried: last ? [...states, last] : states, sliced };
    const loop = b.scan(options, ({ carried, slices: [row, mask] }) => {
      const weights = weightsFor(b);
      const sum = (state) => b.add(b.matmul(row, weights(3, 2)), b.matmul(state, weights(2, 2)));
      const fresh = CELLS[kind](b, sum, carried);
      const next = mask ? fresh.map((state, i) => b.select(mask, state, carried[i])) : fresh;
      const y = mask ? b.select(mask, fresh[0], 0) : fresh[0];
      return { carried: last ? [...next, y] : next, stacked: [y] };
    });
    return Object.fromEntries([...loop.stacked, ...loop.carried].map((value, i) => [`y${i}`, value]));
  };

const SEQUENCE = { x: "float32[time, n, 3]", h: "float32[m, 2]" };
const BATCHES = [
  { time: 3, n: 3, m: 3, k: 3 },
  { time: 2, n: 1, m: 3, k: 1 },
  { time: 1, n: 3, m: 1, k: 1 },
  { time: 2, n: 1, m: 1, k: 3 },
  { time: 0, n: 3, m: 1, k: 3 },
  { time: 0, n: 1, m: 3, k: 1 },
];

const belowLengths = (b, { x, lengths }) => b.less(b.unsqueeze(b.range(x.shape[0]), [1]), lengths);
const lengthsOf = (...lengths) => Tensor.of("int64", [lengths.length], lengths);

const cells = {
  "an input and a state that broadcast": edge(SEQUENCE, recurring("rnn"), ["rnn"], ...BATCHES),
  "two states that broadcast": edge({ ...SEQUENCE, c: "float32[k, 2]" }, recurring("lstm"), ["lstm"], ...BATCHES),
  "a mask that broadcasts": edge(
    { ...SEQUENCE, mask: "bool[time, k]" },
    recurring("gru", (_, { mask }) => mask),
    ["gru"],
    ...BATCHES,
  ),
  "a last output of another batch": edge({ ...SEQUENCE, last: "float32[k, 2]" }, recurring("gru"), ["gru"], ...BATCHES),
  "a state with no steps": edge(
    { x: "float32[time, 2, 3]", h: "float32[2, 2]", c: "float32[2, 2]" },
    recurring("lstm"),
    ["lstm"],
    { time: 2 },
    { time: 0 },
  ),
  "lengths that are negative, too long or shared": edge(
    { ...SEQUENCE, lengths: "int64[k]" },
    recurring("rnn", belowLengths),
    ["rnn"],
    { time: 3, n: 4, m: 4, lengths: lengthsOf(-2, 0, 2, 7) },
    { time: 3, n: 4, m: 1, lengths: lengthsOf(2n ** 63n - 1n, 2 ** 32 + 1, 2 - 2 ** 32, 1) },
    { time: 3, n: 2, m: 2, lengths: lengthsOf(2) },
    { time: 0, n: 2, m: 2, lengths: lengthsOf(1, 0) },
  ),
};

/** Counts the iterations while `i`, which goes from `start` by `step`, passes a test. No more than 5 run. */
const counting = (step, test) => (b, given) => {
  const goesOn = (i, count) => b.and(test(b, i, given.limit), b.less(count, 5));
  const none = b.scalar(0, "int32");
  const start = given.start ?? b.scalar(-1, given.limit.dtype);
  const { carried } = b.while(goesOn(start, none), [start, none], ([i, count]) => {
    const next = [b.add(i, step), b.add(count, 1)];
    return { condition: goesOn(...next), carried: next };
  });
  return { i: carried[0], count: carried[1] };
};

const int32 = (value) => Tensor.scalar("int32", value);
const int64 = (value) => Tensor.scalar("int64", value);
const MAX_INT32 = 2 ** 31 - 1;
const MAX_INT64 = 2n ** 63n - 1n;
const below = (b, i, limit) => b.less(i, limit);

const counters = {
  "a limit that stands for none": edge(
    { limit: "int64[]" },
    counting(3, below),
    [],
    ...[MAX_INT64, -MAX_INT64 - 1n, 4].map((limit) => ({ limit: int64(limit) })),
  ),
  "a start and a limit that are far apart": edge(
    { start: "int64[]", limit: "int64[]" },
    counting(1, below),
    [],
    { start: int64(-7), limit: int64(MAX_INT64) },
    { start: int64(7), limit: int64(-MAX_INT64) },
    { start: int64(7), limit: int64(9) },
  ),
  "a counter that wraps before its limit": edge(
    { start: "int32[]", limit: "int32[]" },
    counting(1, (b, i, limit) => b.lessEqual(i, limit)),
    ["while"],
    { start: int32(MAX_INT32 - 1), limit: int32(MAX_INT32) },
    { start: int32(1), limit: int32(2) },
  ),
  "a counter that is cut to 32 bits": edge(
    { start: "int64[]", limit: "int32[]" },
    counting(2, (b, i, limit) => b.less(b.cast(i, "int32"), limit)),
    ["while"],
    { start: int64(2 ** 32 + MAX_INT32 - 1), limit: int32(MAX_INT32) },
  ),
  "a limit that the first test reads too": edge(
    { limits: "int64[n]" },
    (b, { limits }) => {
      const start = b.scalar(0);
      const longest = () => b.reduce("max", limits, [0]);
      const { carried } = b.while(b.less(start, longest()), [start], ([i]) => ({
        condition: b.less(b.add(i, 1), longest()),
        carried: [b.add(i, 1)],
      }));
      return { i: carried[0] };
    },
    [],
    { limits: lengthsOf(3, 1) },
    { limits: lengthsOf(-2) },
  ),
  "a limit that only steps can read": edge(
    { limits: "int64[n]" },
    (b, { limits }) => {
      const { carried } = b.while(b.less(0, b.size(limits, 0)), [b.scalar(0)], ([i]) => ({
        condition: b.less(b.add(i, 1), b.gather(limits, 0)),
        carried: [b.add(i, 1)],
      }));
      return { i: carried[0] };
    },
    ["while"],
    { limits: lengthsOf(3) },
    { limits: lengthsOf() },
  ),
};

const lists = {
  "a list that no step writes": edge(
    { x: "float32[time, batch]", first: "float32[n, batch]" },
    (b, { x, first }) => {
      const list = b.op("list_from", [first]);
      const options = { count: b.size(x, 0), carried: [list, list], sliced: [x] };
      const { carried } = b.scan(options, ({ index, carried: [longer, overwritten], slices: [row] }) => ({
        carried: [
          b.op("list_append", [longer, b.exp(row)]),
          b.op("list_set", [overwritten, index, b.neg(row)], { grow: false }),
        ],
      }));
      return { longer: b.op("list_stack", [carried[0]]), overwritten: b.op("list_stack", [carried[1]]) };
    },
    [],
    { time: 2, n: 3, batch: 2 },
    { time: 0, n: 2, batch: 3 },
    { time: 1, n: 1, batch: 1 },
  ),
};

/** LiteRT checks the shapes in a body before it knows whether that runs. */
export const NOT_FOR_LITERT = [
  "sizes that suit each other only where there are steps",
  "slices that suit each other only where there are steps",
];

export const EDGES = { ...hoisting, ...cells, ...counters, ...lists };
