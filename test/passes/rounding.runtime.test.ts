/** Float arithmetic that must not be reordered: by a pass, by a kernel, or by a runtime's optimiser. */
import { test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { buildModel, randomFeed } from "../harness/models.js";
import { expectRunsOn, RUNTIME_TARGETS } from "./on-targets.js";
import { numbers, weights } from "./rules/example.js";

/** Adding this to a float32 rounds it to a whole number. */
const ROUNDING = 12582912;
const WINDOW = { layout: "channels_last", strides: [1, 1], dilations: [1, 1], pads: [0, 0, 0, 0], groups: 1 };

const INPUTS = {
  x: "float32[n, 8]",
  image: "float32[n, 3, 3, 8]",
  times: "float32[3]",
  pixels: "float32[256]",
  tiny: "float32[1, 1, 1, 2]",
  extremes: "float32[4]",
};

const model = buildModel(INPUTS, (b, { x, image, times, pixels, tiny, extremes }) => {
  const rounded = (y) => b.sub(b.add(y, ROUNDING), ROUNDING);
  const byChannel = (y, shift) => b.add(y, b.full([8], shift));
  const conv = (size) => b.op("conv", [image, weights(b, [8, 2, 2, 8], size)], WINDOW);
  return {
    roundedInput: rounded(b.mul(x, 3)),
    roundedSum: rounded(b.add(b.mul(x, 3), b.tanh(x))),
    roundedShift: rounded(b.add(b.mul(x, 5), 0.4)),
    roundedProduct: rounded(b.matmul(x, weights(b, [8, 8]))),
    roundedDense: byChannel(byChannel(b.add(b.matmul(x, weights(b, [8, 8], 2)), weights(b, [8])), ROUNDING), -ROUNDING),
    roundedConv: rounded(conv(1)),
    roundedChannels: byChannel(byChannel(conv(2), ROUNDING), -ROUNDING),
    sinceThen: b.add(b.sub(times, 1.7e9), 5),
    hours: b.clip(b.div(b.add(times, -1.7e9), 3600), 0, 1),
    levels: b.floor(b.mul(b.clip(b.div(pixels, 200), 0, 1), 200)),
    scaledTwice: b.mul(b.mul(tiny, 1e30), 1e20),
    scaledConv: b.mul(b.op("conv", [tiny, numbers(b, [1, 1, 1, 2], [1e30, 2e30])], WINDOW), 1e20),
    hugeLogits: b.sigmoid(extremes),
    maskedLogits: b.sigmoid(b.select(b.less(x, 0), -1e30, b.matmul(x, weights(b, [8, 8], 3)))),
    atLeast: b.max(extremes, 1),
    atMost: b.min(extremes, 1),
    ramp: b.clip(b.add(b.mul(extremes, 0.2), 0.5), 0, 1),
  };
});

const feeds = [2, 5].map((n) => ({
  ...randomFeed(model, { n }, n),
  times: Tensor.of("float32", [3], [1.7e9 + 128, 1.7e9 + 1024, 1.7e9 + 2048]),
  pixels: Tensor.generate("float32", [256], (i) => i),
  tiny: Tensor.of("float32", [1, 1, 1, 2], [1e-30, 3e-30]),
  extremes: Tensor.of("float32", [4], [-Infinity, -3e38, 3e38, Infinity]),
}));

test.each(RUNTIME_TARGETS)("on %s", (target) => expectRunsOn(target, model, feeds));
