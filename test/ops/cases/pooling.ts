import { type Case, graph } from "../case.js";
import { image, LAYOUTS, windowOf } from "./convolution.js";

const POOLS = {
  plain: { kernel: [2, 3], strides: [2, 2] },
  padded: { kernel: [3, 3], pads: [1, 1, 1, 1] },
  "padded unevenly": { kernel: [3, 2], strides: [2, 2], pads: [2, 0, 0, 1] },
  same: { kernel: [3, 2], strides: [2, 2], pads: "same" },
  "same with gaps": { kernel: [2, 2], strides: [3, 4], pads: "same" },
  ceil: { kernel: [3, 2], strides: [2, 2], ceil: true },
  "ceil and padded": { kernel: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1], ceil: true },
  "ceil with a window in the padding": { kernel: [2, 2], strides: [2, 3], pads: [1, 1, 1, 1], ceil: true },
  dilated: { kernel: [2, 2], dilations: [2, 3], pads: [1, 0, 1, 1] },
  "in 1D": { kernel: [3], strides: [2], pads: [1, 1] },
  "in 3D": { kernel: [2, 2, 3], strides: [2, 1, 2], pads: [0, 1, 1, 0, 0, 1], ceil: true },
};

export const pooling: Case[] = LAYOUTS.flatMap((layout) => [
  ...Object.entries(POOLS).flatMap(([name, given]) => {
    const [pool, type] = [{ ceil: false, ...windowOf(layout, given) }, image(layout, given.kernel.length, 2)];
    return [
      graph(`max_pool ${name}, ${layout}`, [[type, -9, 1]], (b, x) => b.op("max_pool", [x], pool)),
      graph(`average_pool ${name}, ${layout}`, [type], (b, x) =>
        [false, true].map((includePad) => b.op("average_pool", [x], { ...pool, includePad })),
      ),
    ];
  }),
  ...["int8", "uint8"].map((dtype) =>
    graph(`max_pool ${dtype}, ${layout}`, [image(layout, 2, 2, dtype)], (b, x) =>
      b.op("max_pool", [x], { ceil: false, ...windowOf(layout, POOLS["padded unevenly"]) }),
    ),
  ),
]);
