import { permute } from "../../../src/graph/shape.js";
import { type Case, graph, weights } from "../case.js";
import { image, LAYOUTS } from "./convolution.js";

export const normalization: Case[] = [
  ...(["float32", "float16"] as const).map((dtype) =>
    graph(`layer_norm ${dtype}`, [`${dtype}[n, 3, 8]`], (b, x) =>
      [[8], [3, 8]].map((shape) => {
        const scale = weights(b, shape, dtype);
        return b.op("layer_norm", [x, scale, b.neg(scale)], { axis: 3 - shape.length, epsilon: 1e-3 });
      }),
    ),
  ),
  ...(["float32", "float16"] as const).map((dtype) =>
    graph(`rms_norm ${dtype}`, [`${dtype}[4, n, 3, 8]`], (b, x) =>
      [[3], [2, 3], [0, 2]].map((axes) => {
        const scale = weights(b, permute(x.shape, axes), dtype);
        return b.op("rms_norm", [x, scale], { axes, epsilon: 1e-3 });
      }),
    ),
  ),
  ...LAYOUTS.flatMap((layout) => [
    ...[1, 2, 3].map((count) =>
      graph(`instance_norm in ${count}D, ${layout}`, [image(layout, count, 3), "float32[3]"], (b, x, bias) =>
        b.op("instance_norm", [x, weights(b, [3]), bias], { layout, epsilon: 1e-2 }),
      ),
    ),
    graph(`lrn, ${layout}`, [image(layout, 2, 6)], (b, x) =>
      [3, 4].map((size) => b.op("lrn", [x], { layout, size, alpha: 0.3, beta: 0.75, bias: 2 })),
    ),
  ]),
];
