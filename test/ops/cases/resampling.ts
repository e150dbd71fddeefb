import * as D from "../../../src/graph/dim.js";
import type { Resize } from "../../../src/ops/resampling.js";
import { spatialAxes } from "../../../src/ops/windows.js";
import { type Case, graph, values } from "../case.js";
import { image, LAYOUTS } from "./convolution.js";

const COORDINATES = [
  "asymmetric",
  "half_pixel",
  "align_corners",
  "pytorch_half_pixel",
  "half_pixel_symmetric",
] as const;

const RESIZES: readonly Omit<Resize, "axes">[] = [
  ...COORDINATES.map((coordinates) => ({ mode: "linear", coordinates, rounding: "floor" }) as const),
  ...(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"] as const).flatMap((rounding) =>
    (["asymmetric", "half_pixel"] as const).map((coordinates) => ({ mode: "nearest", coordinates, rounding }) as const),
  ),
  { mode: "nearest", coordinates: "align_corners", rounding: "round_prefer_ceil" },
  { mode: "nearest", coordinates: "tf_half_pixel_for_nn", rounding: "floor" },
  { mode: "cubic", coordinates: "half_pixel", rounding: "floor" },
  { mode: "cubic", coordinates: "align_corners", rounding: "floor" },
  { mode: "cubic", coordinates: "asymmetric", rounding: "floor", cubicA: -0.5, excludeOutside: true },
];

const LINEAR = RESIZES[1];

export const resampling: Case[] = [
  ...LAYOUTS.flatMap((layout) => [
    ...RESIZES.map((attrs) =>
      graph(`resize ${Object.values(attrs).join(" ")}, ${layout}`, [image(layout, 2, 2)], (b, x) => {
        const axes = spatialAxes(layout, 4);
        const targets = [axes.map((axis) => D.mul(x.shape[axis], 2)), [11, 4], [1, 13]];
        return targets.map((sizes) => b.op("resize", [x, b.dims(sizes)], { ...attrs, axes }));
      }),
    ),
    ...[1, 3].map((count) =>
      graph(`resize in ${count}D, ${layout}`, [image(layout, count, 2)], (b, x) =>
        b.op("resize", [x, b.dims([12, 4, 6].slice(0, count))], { ...LINEAR, axes: spatialAxes(layout, x.rank) }),
      ),
    ),
    graph(`resize to given sizes, ${layout}`, [image(layout, 2, 2), values("int64", [5, 12])], (b, ...inputs) =>
      b.op("resize", inputs, { ...LINEAR, axes: spatialAxes(layout, 4) }),
    ),
    graph(`resize uint8, ${layout}`, [image(layout, 2, 2, "uint8")], (b, x) =>
      b.op("resize", [x, b.dims([14, 3])], { ...RESIZES[5], axes: spatialAxes(layout, 4) }),
    ),
    ...["float32", "int32"].map((dtype) =>
      graph(`blocks of ${dtype}, ${layout}`, [image(layout, 2, 8, dtype), `${dtype}[n, 6, 6, 6]`], (b, x, y) => [
        b.op("depth_to_space", [x], { layout, block: 2 }),
        b.op("space_to_depth", [y], { layout, block: 3 }),
      ]),
    ),
  ]),
  ...COORDINATES.map((coordinates) =>
    graph(`resize by factors, ${coordinates}`, ["float32[n, 2, 5, 7]"], (b, x) =>
      b.op("resize", [x, b.dims([8, 4])], { ...LINEAR, coordinates, axes: [2, 3], scales: [1.75, 0.625] }),
    ),
  ),
];
