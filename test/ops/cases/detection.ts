import { type Case, graph, values } from "../case.js";

/** The first two overlap by exactly a half, the third has no area, and the last has its corners the other way round. */
const BOXES = values("float32", [0, 0, 2, 2, 0, 0, 2, 1, 1, 1, 1, 1, 0, 0, 2, 2, 5, 5, 6, 6, 6, 6, 5, 5], [1, 6, 4]);
const TIED = values("float32", [0.5, 0.5, 0.5, 0.5, 0.25, 0.25], [1, 1, 6]);

export const detection: Case[] = [
  graph("suppress with ties, and at its limits", [BOXES, TIED], (b, boxes, scores) => {
    const kept = (most: number, ...limits: number[]) =>
      b.op("suppress", [boxes, scores, b.scalar(most), ...limits.map((limit) => b.scalar(limit, "float32"))]);
    return [
      kept(9, 0.5),
      kept(9, 0.49),
      kept(9, 0),
      kept(9, 1),
      kept(2, 0.5),
      kept(0, 0.5),
      kept(9, 0.5, 0.25),
      kept(9, 0.5, 1),
    ];
  }),
  graph("suppress in several images and classes", ["float32[n, m, 4]", "float32[n, 3, m]"], (b, boxes, scores) =>
    b.op("suppress", [boxes, scores, b.scalar(4), b.scalar(0.1, "float32"), b.scalar(0, "float32")]),
  ),
  graph(
    "suppress with given limits, of boxes that may be none",
    ["float32[1, z, 4]", "float32[1, 1, z]", ["int64[]", 0, 5], ["float32[]", 0, 0.3]],
    (b, ...inputs) => b.op("suppress", inputs),
  ),
  graph(
    "suppress_distinct at exactly its overlap",
    [values("float32", [0, 0, 2, 2, 0, 0, 2, 1], [2, 4]), values("float32", [2, 1])],
    (b, boxes, scores) => b.op("suppress_distinct", [boxes, scores, b.scalar(2), b.scalar(0.5, "float32")]),
  ),
  graph("suppress_distinct", ["float32[m, 4]", "float32[m]"], (b, boxes, scores) =>
    b.op("suppress_distinct", [boxes, scores, b.scalar(3), b.scalar(0.1, "float32")]),
  ),
];
