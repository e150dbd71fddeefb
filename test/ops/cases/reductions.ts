import { type Case, EVERYDAY_NUMBERS, graph, values, weights } from "../case.js";

const TIED = [3, 9, 9, 1, 1, 5, 2, 2, 2, 2, 7, 7];
const LARGE = values("int64", [2n ** 53n + 1n, 2n, 2n ** 53n, -5n, 2n ** 31n, 7n, 31n, 2n ** 32n - 9n], [2, 4]);
const FLAGS = [false, true];

export const reductions: Case[] = [
  ...(["sum", "mean", "prod", "max", "min"] as const).flatMap((kind) => [
    ...[...EVERYDAY_NUMBERS, "float16"].map((dtype) =>
      graph(`reduce_${kind} ${dtype}`, [`${dtype}[n, 2, 3]`], (b, x) => [
        b.reduce(kind, x, [2]),
        b.reduce(kind, x, [0, 1], true),
      ]),
    ),
    graph(`reduce_${kind} to a scalar`, ["float32[n, 4]"], (b, x) => b.reduce(kind, x, [0, 1])),
    graph(`reduce_${kind} at rank 7`, ["float32[2, n, 2, 3, 2, 2, 2]"], (b, x) => b.reduce(kind, x, [0, 3, 5])),
  ]),
  ...(["sum", "prod", "max", "min"] as const).map((kind) =>
    graph(`reduce_${kind} of nothing`, ["float32[2, z, 3]"], (b, x) => [
      b.reduce(kind, x, [1]),
      b.reduce(kind, x, [2], true),
    ]),
  ),
  ...(["sum", "max", "min"] as const).map((kind) =>
    graph(`reduce_${kind} of large int64`, [LARGE], (b, x) => [b.reduce(kind, x, [0]), b.reduce(kind, x, [1])]),
  ),
  graph("reduce_mean over an image", ["float32[n, 3, m, k]"], (b, x) => [
    b.mean(x, [2, 3], true),
    b.mean(x, [2, 3]),
    b.mean(x, [1, 2]),
  ]),
  ...(["any", "all"] as const).map((kind) =>
    graph(`reduce_${kind}`, ["bool[m, 2]", "bool[z, 2]"], (b, x, y) => [
      b.reduce(kind, x, [1]),
      b.reduce(kind, x, [0, 1], true),
      b.reduce(kind, y, [0]),
    ]),
  ),
  ...EVERYDAY_NUMBERS.flatMap((dtype) => [
    graph(`arg_max and arg_min of tied ${dtype}`, [values(dtype, TIED, [3, 4])], (b, x) =>
      [0, 1].flatMap((axis) => [b.op("arg_max", [x], { axis }), b.op("arg_min", [x], { axis })]),
    ),
    graph(`top_k of tied ${dtype}`, [values(dtype, TIED, [3, 4])], (b, x) =>
      [0, 1].flatMap((axis) => FLAGS.flatMap((largest) => b.ops("top_k", [x, b.scalar(2)], { axis, largest }))),
    ),
  ]),
  graph("arg_max", ["float32[n, m, 2]", "float32[m]"], (b, x, y) => [
    b.op("arg_max", [x], { axis: 1 }),
    b.op("arg_max", [y], { axis: 0 }),
  ]),
  graph("top_k of a given count", ["float32[n, m]", ["int64[]", 1, 7]], (b, ...inputs) =>
    b.ops("top_k", inputs, { axis: 1, largest: true }),
  ),
  ...["float32", "int32", "int64"].map((dtype) =>
    graph(`cum_sum ${dtype}`, [`${dtype}[n, m, 2]`], (b, x) =>
      FLAGS.flatMap((exclusive) => FLAGS.map((reverse) => b.op("cum_sum", [x], { axis: 1, exclusive, reverse }))),
    ),
  ),
  ...(["softmax", "log_softmax"] as const).map((op) =>
    graph(
      op,
      [
        ["float32[n, m, 4]", -3, 3],
        ["float32[m]", 990, 1000],
      ],
      (b, x, y) => [...[0, 1, 2].map((axis) => b.op(op, [x], { axis })), b.op(op, [y], { axis: 0 })],
    ),
  ),

  ...FLAGS.flatMap((transposeA) =>
    FLAGS.flatMap((transposeB) =>
      [
        ["", ""],
        ["2, ", ""],
        ["", "2, "],
        ["n, 1, ", "2, "],
      ].map(([left, right]) => {
        const types = [
          `float32[${left}${transposeA ? "4, m" : "m, 4"}]`,
          `float32[${right}${transposeB ? "3, 4" : "4, 3"}]`,
        ];
        return graph(`matmul ${types.join(" ")}`, types, (b, ...inputs) =>
          b.op("matmul", inputs, { transposeA, transposeB }),
        );
      }),
    ),
  ),
  ...["int32", "int64", "float16"].map((dtype) =>
    graph(`matmul ${dtype}`, [`${dtype}[n, 4]`, `${dtype}[4, 2]`], (b, x, y) => b.matmul(x, y)),
  ),
  graph("matmul at rank 6", ["float32[2, 1, n, 2, 3, 4]", "float32[2, 1, 1, 4, 2]"], (b, x, y) => b.matmul(x, y)),
  graph("matmul of vectors", ["float32[m]", "float32[n, m, 2]"], (b, x, y) => [b.matmul(x, x), b.matmul(x, y)]),
  graph("matmul of nothing", ["float32[2, z]", "float32[z, 3]", "float32[3, 2]"], (b, x, y, z) => [
    b.matmul(x, y),
    b.matmul(y, z),
  ]),
  graph("matmul by large weights, twice", ["float32[n, m, 40]"], (b, x) => {
    const w = weights(b, [40, 40]);
    return b.matmul(b.tanh(b.matmul(x, w)), w);
  }),
  ...FLAGS.map((transposeB) =>
    graph(`linear${transposeB ? " transposed" : ""}`, ["float32[n, 4]", "float32[n, m, 4]"], (b, ...inputs) =>
      inputs.map((x) => b.op("linear", [x, weights(b, transposeB ? [3, 4] : [4, 3]), weights(b, [3])], { transposeB })),
    ),
  ),
];
