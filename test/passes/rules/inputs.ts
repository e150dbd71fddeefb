import { numbers, type RuleExamples, taking, weights } from "./example.js";

const WINDOW = { layout: "channels_last", strides: [1], dilations: [1], pads: [0, 0], groups: 1 };

const conv = (b, x, window = {}) => b.op("conv", [x, weights(b, [3, 2, 2])], { ...WINDOW, ...window });
const dense = (b, x) => b.matmul(x, weights(b, [2, 3]));
const channels = (b, ...values) => numbers(b, [values.length], values);

const pixels = (build) => taking("uint8[n, 5, 2]")((b, x) => build(b, b.cast(x, "float32")));
const counts = (build) => taking("int32[n, 5, 2]")((b, x) => build(b, b.cast(x, "float32")));

export const inputExamples: Record<string, RuleExamples> = {
  "input scale into weights": {
    removes: "div",
    matches: {
      "by channel, before padding": pixels((b, x) => conv(b, b.div(x, channels(b, 58, 57)), { pads: [1, 1] })),
      "after a shift": pixels((b, x) => dense(b, b.div(b.sub(x, 3), 255))),
    },
    nearMisses: {
      "by position": pixels((b, x) => conv(b, b.div(x, numbers(b, [5, 1], [1, 2, 3, 4, 5])))),
      "of wide integers": counts((b, x) => conv(b, b.div(x, 255))),
    },
  },
  "input shift into bias": {
    removes: "sub",
    matches: {
      "of a convolution": pixels((b, x) => conv(b, b.sub(x, channels(b, 124, 116)))),
      "of a dense layer": pixels((b, x) => dense(b, b.sub(x, 127.5))),
    },
    nearMisses: {
      "before padding": pixels((b, x) => conv(b, b.sub(x, 127.5), { pads: [1, 0] })),
      "one that the sums would cancel": pixels((b, x) => conv(b, b.sub(x, 1e6))),
    },
  },
};
