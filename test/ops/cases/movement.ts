import { END } from "../../../src/ops/slicing.js";
import { type Case, EVERYDAY, graph, values } from "../case.js";

export const movement: Case[] = [
  graph("broadcast of shared heads", ["float32[1, 2, 1, 3, 4]"], (b, x) =>
    b.tanh(b.broadcast(b.neg(x), [1, 2, 3, 3, 4])),
  ),
  ...[...EVERYDAY, "float16"].map((dtype) =>
    graph(`moves of ${dtype}`, [`${dtype}[n, m, 4]`], (b, x) => [
      b.reshape(x, [-1, 2]),
      b.transpose(x, [2, 0, 1]),
      b.concat([x, x], 1),
      ...b.split(x, 2, [1, 3]),
      b.slice(x, 1, 1, -1, 2),
      b.reverse(x, [1]),
      b.tile(x, [2, 1, 2]),
      b.broadcast(x, [2, ...x.shape]),
      b.pad(x, [0, 1, 0], [1, 0, 2], 1),
    ]),
  ),
  graph("moves of strings", [values("string", ["a", "", "ü", "long text"], [2, 2])], (b, x) => [
    b.concat([b.reshape(x, [4]), b.vector(["constant"], "string")], 0),
    b.gather(x, 1),
  ]),
  graph("moves of nothing", ["float32[z, 3]", "float32[2, 3]"], (b, x, y) => [
    b.transpose(x, [1, 0]),
    b.concat([x, y, x], 0),
    b.slice(x, 0, 1),
    b.reverse(x, [0]),
    b.tile(x, [2, 2]),
    b.pad(x, [1, 0], [0, 1]),
  ]),
  graph("reshape of nothing", ["float32[z, 4]"], (b, x) => b.reshape(x, [2, x.shape[0], 2])),
  ...[0, 2].map((count) =>
    graph(
      `reshape of ${count} rows that the data picks`,
      ["float32[m, n, 2]", values("int64", [count], [])],
      (b, x, end) => {
        const rows = b.slice(x, 0, 0, end);
        return b.reshape(rows, [rows.shape[1], 2, rows.shape[0]]);
      },
    ),
  ),
  graph("moves at rank 7", ["float32[2, n, 2, 1, 3, 2, 2]"], (b, x) => [
    b.transpose(x, [6, 4, 2, 0, 1, 3, 5]),
    b.slice(x, 4, 1),
    b.concat([x, x], 5),
    b.reverse(x, [2, 4]),
    b.tile(x, [1, 1, 2, 1, 1, 1, 2]),
    b.pad(x, [0, 0, 1, 0, 0, 0, 1], [0, 1, 0, 0, 1, 0, 0]),
  ]),
  graph("shape", ["float32[n, 2, m]", "float32[]"], (b, x, y) => [
    b.shape(x),
    b.size(x, 2),
    b.count(x.shape),
    b.shape(y),
  ]),
  graph("reshape to symbolic sizes", ["float32[n, m, 4]"], (b, x) => b.reshape(x, [x.shape[1], 2, -1])),
  graph("reshape to a given shape", ["float32[2, 6]", values("int64", [3, -1, 2])], (b, x, shape) =>
    b.reshape(x, shape),
  ),
  graph("reshape of scalars", ["float32[]", "float32[1, 1]"], (b, x, y) => [b.reshape(x, [1, 1]), b.reshape(y, [])]),
  graph("squeeze and unsqueeze", ["float32[n, 1, m, 1]"], (b, x) => [b.squeeze(x, [1, 3]), b.unsqueeze(x, [0, 3])]),
  graph("broadcast", ["float32[n, 1]", "float32[]", "float32[m]"], (b, x, y, z) => [
    b.broadcast(x, [2, 1, z.shape[0]]),
    b.broadcast(y, [z.shape[0], 2]),
  ]),
  graph("broadcast to a given shape", ["float32[3, 1]", values("int64", [2, 1, 4])], (b, x, shape) =>
    b.broadcast(x, shape),
  ),
  graph("broadcast at rank 6", ["float32[2, 1, n, 1, 2, 1]"], (b, x) => b.broadcast(x, [2, 2, 1, 3, 2, 2])),
  graph("tile by given repeats", ["float32[n, 2]", values("int64", [2, 3])], (b, x, repeats) => b.tile(x, repeats)),
  graph("range of a size", ["float32[m]"], (b, x) => [
    b.range(x.shape[0]),
    b.range(x.shape[0], 0, -3),
    b.range(8, x.shape[0]),
  ]),
  ...(
    [
      ["int32", 10, 1, -4],
      ["int64", 5, 2, 1],
      ["float32", 0.5, 2, 0.25],
    ] as const
  ).map(([dtype, ...bounds]) =>
    graph(
      `range of given ${dtype}`,
      bounds.map((bound) => values(dtype, [bound], [])),
      (b, ...inputs) => b.op("range", inputs),
    ),
  ),
  graph("random numbers", ["float32[m, 1000]"], (b, x) =>
    (
      [
        ["random_uniform", 1 / 2, 1 / 3],
        ["random_normal", 0, 1],
      ] as const
    ).flatMap(([op, mean, square]) => {
      const drawn = b.op(op, [b.shape(x)], { dtype: "float32" });
      const near = (y, expected: number) => b.less(b.abs(b.sub(b.mean(y, [0, 1]), expected)), 0.12);
      return [near(drawn, mean), near(b.mul(drawn, drawn), square)];
    }),
  ),

  graph("split", ["float32[n, 6]"], (b, x) => [...b.split(x, 1, 3), ...b.split(x, 1, [4, 0, 2])]),
  graph("slice", ["float32[m, k]"], (b, x) => [
    b.slice(x, 0, -3),
    b.slice(x, 1, -100, 100, 4),
    b.slice(x, 0, 4, 2),
    b.slice(x, 0, 1, x.shape[1]),
    b.op("slice", [x, b.vector([1, -4]), b.vector([END, -1])], { axes: [1, 0], steps: [3, 2] }),
  ]),
  graph(
    "slice by given bounds",
    ["float32[m, 2, k]", values("int64", [-4, 1]), values("int64", [2n ** 63n - 1n, -2])],
    (b, ...inputs) => b.op("slice", inputs, { axes: [2, 0], steps: [1, 2] }),
  ),
  graph("update_slice", ["float32[n, m]", "float32[n, 2]", ["int64[]", 1, 5]], (b, ...inputs) =>
    b.op("update_slice", inputs, { axis: 1 }),
  ),
  graph("reverse", ["float32[n, m, 2]"], (b, x) => [b.reverse(x, [0, 2]), b.reverse(x, [0, 1, 2])]),
  ...(["constant", "reflect", "symmetric", "edge", "wrap"] as const).flatMap((mode) => [
    graph(`pad ${mode}`, ["float32[n, m, 4]", "int32[m]"], (b, x, y) => [
      b.pad(x, [0, 2, 3], [0, 1, 0], -2.5, mode),
      b.pad(y, [1], [2], 7, mode),
    ]),
    graph(`pad ${mode} past the size`, ["float32[n, 3]"], (b, x) => b.pad(x, [0, 7], [0, 4], 0, mode)),
    graph(
      `pad ${mode} by given amounts`,
      ["float32[m, 4]", values("int64", [2, 0, 1, 3]), "float32[]"],
      (b, ...inputs) => b.op("pad", inputs, { mode }),
    ),
  ]),
];
