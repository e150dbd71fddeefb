/** Whole networks of the kinds that people stream. Each takes `x`, with a dynamic `time`, and gives `y`. */
import { buildModel } from "../harness/models.js";
import { dense, weights } from "../quantization/layers.js";
import { causal, centred, conv, recurrent, transposed } from "./layers.js";

const onSignal = (build, channels = 8) =>
  buildModel({ x: `float32[batch, time, ${channels}]` }, (b, { x }) => ({ y: build(b, x) }));

export const stackedLstm = onSignal(
  (b, x) => dense(b, recurrent(b, "lstm", recurrent(b, "lstm", x, 48)[0], 32)[0], 6),
  16,
);

export const dilatedCausal = onSignal((b, x) => {
  const block = (z, dilation) => b.add(z, b.relu(causal(b, z, 16, 3, { dilation })));
  const fine = [1, 2, 4].reduce(block, causal(b, x, 16, 3));
  return conv(b, [1, 8].reduce(block, b.relu(causal(b, fine, 16, 4, { stride: 2 }))), 5, 1);
});

export const lookingAhead = onSignal((b, x) => {
  const first = b.relu(centred(b, x, 16, 5));
  const deep = centred(b, b.relu(centred(b, first, 16, 3, 2)), 16, 3);
  return conv(b, b.concat([b.add(first, deep), x], 2), 5, 1);
});

export const convLstm = buildModel({ x: "float32[batch, time, 5, 4, 2]" }, (b, { x }) => {
  const window = { layout: "channels_last", strides: [1, 1], dilations: [1, 1], pads: [1, 1, 1, 1], groups: 1 };
  const [w, r] = [2, 3].map((depth) => weights(b, [12, 3, 3, depth], 9 * depth));
  const zeros = b.zeros([x.shape[0], 5, 4, 3], "float32");
  const swap = (z) => b.transpose(z, [1, 0, 2, 3, 4]);
  const loop = b.scan({ count: b.size(x, 1), carried: [zeros, zeros], sliced: [swap(x)] }, (step) => {
    const sums = b.add(b.op("conv", [step.slices[0], w], window), b.op("conv", [step.carried[0], r], window));
    const [i, f, g, o] = b.split(sums, 3, 4);
    const c = b.add(b.mul(b.sigmoid(f), step.carried[1]), b.mul(b.sigmoid(i), b.tanh(g)));
    const h = b.mul(b.sigmoid(o), b.tanh(c));
    return { carried: [h, c], stacked: [h] };
  });
  return { y: swap(loop.stacked[0]) };
});

export const denoiser = onSignal((b, x) => {
  const encoded = b.relu(conv(b, x, 24, 4, { stride: 2, pads: [1, 1] }));
  const [remembered] = recurrent(b, "gru", encoded, 24);
  return b.mul(x, b.sigmoid(transposed(b, b.add(remembered, encoded), 8, 4, { stride: 2, pads: [1, 1] })));
});

/** With the least chunk, and the delay in the output's steps. */
export const NETWORKS = [
  { name: "a stacked LSTM", model: stackedLstm, least: 1, delay: 0 },
  { name: "a dilated causal network with a stride", model: dilatedCausal, least: 2, delay: 0 },
  { name: "a network that looks ahead", model: lookingAhead, least: 1, delay: 5 },
  { name: "a ConvLSTM", model: convLstm, least: 1, delay: 0 },
  { name: "a denoiser", model: denoiser, least: 2, delay: 3 },
];
