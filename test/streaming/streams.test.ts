import { describe, expect, test } from "vitest";
import { UnsupportedError } from "../../src/graph/errors.js";
import { Tensor } from "../../src/graph/tensor.js";
import { streamModel } from "../../src/passes/streaming/index.js";
import { buildModel, countOps } from "../harness/models.js";
import { random } from "../harness/tensors.js";
import { dense, weights } from "../quantization/layers.js";
import { expectSameStream } from "./harness.js";
import {
  causal,
  centred,
  conv,
  enlarge,
  frames,
  pad,
  pool,
  recurrent,
  smoothed,
  swapped,
  transposed,
} from "./layers.js";

const SIGNAL = { x: "float32[batch, time, 3]" };
const onSignal = (build) => buildModel(SIGNAL, (b, { x }) => ({ y: build(b, x) }));
const stream = (model, steps = 4) => streamModel(model, new Map([["time", steps]]));
const positions = (b, x) => b.range(x.shape[1]);
const first = ([rows]) => rows;

/** Each with its delay, and the least chunk. */
const LAYERS = {
  "causal convolution": [(b, x) => causal(b, x, 3, 3, { dilation: 2 }), 0],
  "centred convolution": [(b, x) => centred(b, x, 3, 5), 2],
  "convolution without padding": [(b, x) => conv(b, x, 3, 4), 3],
  "convolution with more padding than it needs": [(b, x) => conv(b, x, 3, 2, { pads: [3, 2] }), 0],
  "padding on both sides, with the end cut off": [(b, x) => b.slice(conv(b, x, 3, 3, { pads: [2, 2] }), 1, 0, -2), 0],
  "strided convolution": [(b, x) => conv(b, x, 3, 5, { stride: 2, pads: [2, 2] }), 1, 2],
  "stride past the kernel": [(b, x) => conv(b, x, 3, 1, { stride: 2 }), 0, 2],
  "TensorFlow's padding": [(b, x) => conv(b, x, 3, 3, { stride: 2, pads: "same" }), 1, 2],
  "transposed convolution": [(b, x) => transposed(b, x, 3, 4, { stride: 2 }), 0],
  "cropped transposed convolution": [
    (b, x) => transposed(b, x, 3, 3, { stride: 2, pads: [1, 1], outputPadding: 1 }),
    1,
  ],
  "transposed convolution with gaps": [(b, x) => transposed(b, x, 3, 1, { stride: 2 }), 1],
  "dilated transposed convolution": [(b, x) => transposed(b, x, 3, 3, { dilation: 2, pads: [1, 3] }), 1],
  "max pool": [(b, x) => pool(b, "max_pool", x, 3, { pads: [1, 1] }), 1],
  "max pool that rounds up": [(b, x) => pool(b, "max_pool", b.relu(x), 3, { stride: 2, ceil: true }), 1, 2],
  "average that counts its padding": [(b, x) => pool(b, "average_pool", x, 3, { pads: [2, 0], includePad: true }), 0],
  "average that does not": [(b, x) => pool(b, "average_pool", x, 4, { pads: [2, 1] }), 1],
  "padding with ones": [(b, x) => conv(b, pad(b, x, 2, 1, 1), 3, 3), 0],
  "padding through a function": [(b, x) => conv(b, b.sigmoid(pad(b, x, 2, 0)), 3, 3), 0],
  "padding before a dense layer": [(b, x) => dense(b, pad(b, x, 2, 1), 3), 0],
  "two paddings": [(b, x) => causal(b, pad(b, pad(b, x, 1, 0, 2), 1, 1), 3, 2), 0],
  "repeated edges": [(b, x) => conv(b, pad(b, x, 3, 1, 0, "edge"), 3, 4), 0],
  "reflected ends": [(b, x) => conv(b, pad(b, x, 2, 2, 0, "reflect"), 3, 5), 2],
  "a reflected start": [(b, x) => conv(b, pad(b, x, 3, 0, 0, "reflect"), 3, 4), 3],
  "mirrored ends alone": [(b, x) => pad(b, x, 2, 3, 0, "symmetric"), 1],
  "zeros joined on": [(b, x) => conv(b, b.concat([b.zeros([x.shape[0], 2, 3], "float32"), x], 1), 3, 3), 0],
  "learnt steps joined on": [(b, x) => b.concat([b.broadcast(weights(b, [2, 3]), [x.shape[0], 2, 3]), x], 1), 0],
  "the first step joined on": [(b, x) => conv(b, b.concat([b.tile(b.slice(x, 1, 0, 1), [1, 2, 1]), x], 1), 3, 3), 0],
  "pre-emphasis": [(b, x) => b.concat([b.slice(x, 1, 0, 1), b.sub(b.slice(x, 1, 1), b.slice(x, 1, 0, -1))], 1), 0],
  "a difference": [(b, x) => b.sub(b.slice(x, 1, 1), b.slice(x, 1, 0, -1)), 1],
  "a shift by padding": [(b, x) => b.sub(x, b.slice(pad(b, x, 1, 0), 1, 0, -1)), 0],
  "every second step": [(b, x) => b.slice(x, 1, 1, undefined, 2), 0, 2],
  "a skip connection": [(b, x) => b.add(x, centred(b, b.tanh(centred(b, x, 3, 3)), 3, 3)), 2],
  "a logarithm between windows": [(b, x) => centred(b, b.log(pool(b, "max_pool", b.abs(x), 3)), 3, 3), 3],
  "repeated steps": [(b, x) => enlarge(b, x, 3, "nearest", "asymmetric"), 0],
  "interpolated steps": [(b, x) => enlarge(b, x, 2, "linear", "half_pixel"), 2],
  "cubic steps": [(b, x) => enlarge(b, x, 2, "cubic", "asymmetric"), 4],
  "channels as steps": [(b, x) => b.reshape(dense(b, x, 6), [x.shape[0], -1, 3]), 0],
  "steps as channels": [
    (b, x) => dense(b, b.reshape(conv(b, x, 3, 2, { pads: [0, 1] }), [x.shape[0], -1, 6]), 3),
    1,
    2,
  ],
  frames: [(b, x) => dense(b, frames(b, x, 6, 2), 3), 2, 2],
  "centred frames": [(b, x) => dense(b, frames(b, pad(b, x, 4, 4, 0, "reflect"), 8, 2), 3), 2, 2],
  "the batch merged with time": [
    (b, x) => b.reshape(b.add(b.reshape(x, [-1, 3]), b.reshape(centred(b, x, 3, 3), [-1, 3])), x.shape),
    1,
  ],
  lstm: [(b, x) => first(recurrent(b, "lstm", x, 3)), 0],
  "a learnt first state": [(b, x) => first(recurrent(b, "gru", x, 3, { learnt: true })), 0],
  "a loop of its own": [(b, x) => first(smoothed(b, x)), 0],
  "a cumulative sum": [(b, x) => b.op("cum_sum", [b.tanh(x)], { axis: 1, exclusive: true, reverse: false }), 0],
  "a cumulative mean": [
    (b, x) =>
      b.div(
        b.op("cum_sum", [x], { axis: 1, exclusive: false, reverse: false }),
        b.cast(b.unsqueeze(b.add(positions(b, x), 1), [1]), "float32"),
      ),
    0,
  ],
  "a table of positions": [(b, x) => b.add(x, b.slice(weights(b, [2000, 3]), 0, 0, x.shape[1])), 0],
  "a vector beside each step": [(b, x) => dense(b, b.concat([x, b.broadcast(weights(b, [3]), x.shape)], 2), 3), 0],
  "a backward layer over the channels": [
    (b, x) => b.reshape(first(recurrent(b, "gru", b.reshape(x, [-1, 3, 1]), 1, { reverse: true })), x.shape),
    0,
  ],
  "a loop over the channels": [(b, x) => b.reshape(first(smoothed(b, b.reshape(x, [-1, 3, 1]))), x.shape), 0],
  "a softmax over the channels": [(b, x) => b.op("softmax", [x], { axis: 2 }), 0],
};

describe.each(Object.entries(LAYERS))("%s", (_, [layer, delay, least = 1]) => {
  const chunks = [least, 3 * least, 16];

  test("streams, with the least delay", () => {
    for (const steps of chunks) expect(expectSameStream(onSignal(layer), steps).report.delay).toBe(delay);
  });

  test("is exact behind a layer that looks ahead", () => {
    const model = onSignal((b, x) => layer(b, b.sigmoid(centred(b, x, 3, 7))));
    for (const steps of chunks) expectSameStream(model, steps);
  });

  test("gives the last step so far", () => {
    const model = onSignal((b, x) => b.gather(centred(b, layer(b, centred(b, x, 3, 3)), 3, 3), -1, 1));
    for (const steps of chunks)
      expect(expectSameStream(model, steps, { length: 24, least: 6 }).report.soFar).toEqual(["y"]);
  });
});

test("random stacks of those layers stream", () => {
  const rng = random(17);
  const layers = Object.entries(LAYERS);
  for (let i = 0; i < Number(process.env.STACKS ?? 60); i++) {
    const chosen = [0, 1, 2].map(() => layers[Math.floor(rng.next() * layers.length)]);
    const model = buildModel(SIGNAL, (b, { x }) => {
      const y = chosen.reduce((z, [, [layer]]) => layer(b, b.sigmoid(z)), x);
      return { y, last: recurrent(b, "gru", y, 3)[1] };
    });
    const label = chosen.map(([name]) => name).join(", ");
    const needsEvenLength = chosen.slice(1).some(([name]) => name === "steps as channels");
    const least = chosen.reduce((product, [, [, , stride = 1]]) => product * stride, 1);
    const check = () => expectSameStream(model, least * (1 + (i % 3)), { length: 20 * least, least: 16 * least });
    if (!needsEvenLength) expect(check, label).not.toThrow();
  }
}, 600_000);

describe("a last state", () => {
  test.each([1, 2, 5])("is the answer so far, from the first chunk of %i on", (steps) => {
    const model = buildModel(SIGNAL, (b, { x }) => {
      const features = b.relu(centred(b, b.relu(centred(b, x, 4, 5)), 4, 3));
      return { y: dense(b, recurrent(b, "lstm", features, 5, { learnt: true })[1], 2), mean: smoothed(b, features)[1] };
    });
    expect(expectSameStream(model, steps, { length: 12, least: 1 }).report.soFar).toEqual(["y", "mean"]);
  });

  test("costs no further work where nothing looks ahead", () => {
    const model = onSignal((b, x) => recurrent(b, "lstm", b.slice(conv(b, x, 3, 3, { pads: [2, 2] }), 1, 0, -2), 5)[1]);
    const { model: live } = expectSameStream(model, 4, { least: 1 });
    expect(countOps(live.graph).lstm).toBe(1);
    expect(live.graph.nodes.find(({ op }) => op === "conv").outputs[0].shape[1]).toBe(4);
  });

  test("may be the last few steps", () => {
    expectSameStream(
      onSignal((b, x) => b.slice(centred(b, x, 3, 3), 1, -7, -1, 2)),
      3,
    );
  });
});

test.each(["zeros", "repeat", "lengths"])("a layer keeps its masking by %s", (masking) => {
  const model = buildModel(
    { ...SIGNAL, mask: "bool[batch, time]", lengths: "int32[batch]" },
    (b, { x, mask, lengths }) => {
      const given = masking === "lengths" ? lengths : b.transpose(mask, [1, 0]);
      const [y, last] = recurrent(b, "gru", centred(b, x, 3, 3), 4, { masking, mask: [given], learnt: true });
      return { y, last };
    },
  );
  const change = (feed) => ({ ...feed, lengths: Tensor.of("int32", [2], [16, 7]) });
  for (const steps of [1, 4]) expectSameStream(model, steps, { change });
});

describe("states", () => {
  test("are only those that are needed", () => {
    const { model } = stream(onSignal((b, x) => first(recurrent(b, "lstm", frames(b, x, 4, 2), 5))));
    expect(model.states).toEqual(["past", "stream_begun", "h", "c"]);
    expect(stream(onSignal((b, x) => dense(b, x, 2))).model.states).toEqual([]);
  });

  test("are shared by readers of the same frames", () => {
    expect(stream(onSignal((b, x) => b.add(centred(b, x, 3, 5), x))).model.states).toEqual(["past", "stream_begun"]);
  });

  test("take no name that the model has", () => {
    const model = buildModel({ h: SIGNAL.x }, (b, { h }) => ({ c_next: first(recurrent(b, "lstm", h, 2)) }));
    expect(stream(model).model.states).toEqual(["h2", "c2"]);
  });

  test("hold frames in the target's layout", () => {
    const model = onSignal((b, x) => causal(b, x, 4, 6));
    const { model: live } = expectSameStream(model, 2, { target: { layout: "channels_first" } });
    expect(live.graph.inputs[1].shape.slice(1)).toEqual([3, 5]);
  });

  test("of the source stay the same inputs", () => {
    const built = buildModel({ ...SIGNAL, h: "float32[batch, 4]" }, (b, { x, h }) => {
      const [y, last] = recurrent(b, "gru", conv(b, x, 3, 4), 4, { first: h });
      return { y, h_next: last };
    });
    expect(expectSameStream({ ...built, states: ["h"] }, 2).model.states).toEqual(["h", "past", "stream_begun"]);
  });

  test("are blended by products for a target of integers", () => {
    const model = onSignal((b, x) =>
      first(recurrent(b, "gru", centred(b, centred(b, x, 3, 3), 3, 3), 3, { learnt: true })),
    );
    const { model: live } = expectSameStream(model, 3, { target: { integers: { onlyIntegers: true } } });
    expect(countOps(live.graph).select).toBeUndefined();
  });
});

test("outputs of one rate share their delay", () => {
  const model = buildModel(SIGNAL, (b, { x }) => ({
    near: centred(b, x, 3, 3),
    far: centred(b, x, 3, 7),
    slow: pool(b, "max_pool", x, 2, { stride: 2 }),
  }));
  expect(expectSameStream(model, 4).report.outputs.map(({ delay }) => delay)).toEqual([3, 3, 0]);
});

describe("is refused by name:", () => {
  const attention = (b, x) => b.matmul(b.op("softmax", [b.matmul(x, b.transpose(x, [0, 2, 1]))], { axis: 2 }), x);
  const decoded = (b, x) => first(recurrent(b, "gru", x, 3, { first: recurrent(b, "gru", x, 3)[1] }));

  test.each([
    ["a backward layer", (b, x) => first(recurrent(b, "gru", x, 3, { reverse: true })), "gru", /runs backward/],
    ["a mean over time", (b, x) => b.mean(x, [1]), "reduce_mean", /combines all steps/],
    ["a softmax over time", (b, x) => b.op("softmax", [x], { axis: 1 }), "softmax", /whole sequence/],
    ["full attention", attention, "matmul", /every step to every other/],
    ["a reversal", (b, x) => b.reverse(x, [1]), "reverse", /whole sequence/],
    ["a division by the length", (b, x) => b.div(x, b.cast(b.size(x, 1), "float32")), "cast", /length of the whole/],
    [
      "a last state beside each step",
      (b, x) => b.add(x, b.unsqueeze(smoothed(b, x)[1], [1])),
      "add",
      /only at the end/,
    ],
    ["a last state as a first one", decoded, "gru", /only at the end/],
    ["a choice by the length", (b, x) => b.select(b.less(b.size(x, 1), 100), x, 0), "less", /short sequence/],
    ["a bound on the length", (b, x) => b.slice(x, 1, 0, 100), "slice", /short sequence/],
    ["the first step", (b, x) => b.gather(x, 0, 1), "gather", /neither follow/],
    ["the first half", (b, x) => b.slice(x, 1, 0, b.floorDiv(b.size(x, 1), 2)), "slice", /neither follow/],
    ["two sequences in a row", (b, x) => b.concat([x, b.relu(x)], 1), "concat", /whole sequence/],
    ["circular padding", (b, x) => pad(b, x, 1, 1, 0, "wrap"), "pad", /other end/],
    ["aligned corners", (b, x) => enlarge(b, x, 2, "linear", "align_corners"), "resize", /whole length/],
    ["halves side by side", (b, x) => b.reshape(x, [x.shape[0], 2, -1, 3]), "reshape", /several axes/],
    [
      "a window across the batch",
      (b, x) => conv(b, b.reshape(swapped(b, x), [1, -1, 3]), 3, 2),
      "conv",
      /share their axis/,
    ],
  ])("%s", (_, layer, op, reason) => {
    const model = onSignal((b, x) => {
      b.origin = "culprit";
      return layer(b, x);
    });
    expect(() => stream(model)).toThrow(
      expect.objectContaining({
        blockers: [expect.objectContaining({ op, node: "culprit", reason: expect.stringMatching(reason) })],
      }),
    );
  });

  test("a chunk that the strides do not divide, with the sizes that work", () => {
    const model = onSignal((b, x) => conv(b, conv(b, x, 3, 3, { stride: 2 }), 3, 3, { stride: 3 }));
    expect(() => stream(model, 4)).toThrow(UnsupportedError);
    expect(() => stream(model, 4)).toThrow(/chunk of time=4.*--stream time=6.*6, 12, 18/);
  });

  test("any other use of the source's own state", () => {
    const built = buildModel({ ...SIGNAL, gain: "float32[3]" }, (b, { x, gain }) => ({
      y: b.mul(x, gain),
      gain_next: b.add(gain, 1),
    }));
    expect(() => stream({ ...built, states: ["gain"] })).toThrow(/keeps between calls/);
  });
});
