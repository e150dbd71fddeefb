import { type RuleExamples, taking, weights } from "./example.js";

const WINDOW = { layout: "channels_last", strides: [1, 1], dilations: [1, 1], pads: [0, 0, 0, 0], groups: 1 };

const row = taking("float32[n, 1, 6, 2]");
const conv = (b, x) => b.op("conv", [x, weights(b, [2, 1, 2, 2])], WINDOW);
const twoLayers = (b, activated) => conv(b, b.unsqueeze(activated, [1]));

export const imageExamples: Record<string, RuleExamples> = {
  "activation of image": {
    removes: "squeeze",
    matches: {
      ReLU: row((b, x) => twoLayers(b, b.relu(b.squeeze(conv(b, x), [1])))),
      ReLU6: row((b, x) => twoLayers(b, b.clip(b.squeeze(conv(b, x), [1]), 0, 6))),
    },
    nearMisses: {
      "a signal that is read as it is too": row((b, x) => {
        const signal = b.squeeze(conv(b, x), [1]);
        return [b.relu(signal), signal];
      }),
    },
  },
};
