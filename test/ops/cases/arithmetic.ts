import { type Case, EVERYDAY_NUMBERS, graph, values } from "../case.js";

const DIVIDENDS = [7, -7, 7, -7, 6, -6, 0, 1, -1];
const DIVISORS = [2, 2, -2, -2, 3, 3, 5, -4, 4];
const DIVISIONS = ["div", "floor_div", "mod", "rem"] as const;
const LARGE = [2n ** 53n + 1n, -(2n ** 62n) - 3n, 2n ** 31n, 2n ** 32n + 5n, -(2n ** 31n) - 1n, 7n];

const divide = (b, op, x, y) => (op === "floor_div" ? b.floorDiv(x, y) : b.op(op, [x, y]));

export const arithmetic: Case[] = [
  ...(["add", "sub", "mul", "max", "min"] as const).flatMap((op) => [
    ...[...EVERYDAY_NUMBERS, "float16"].map((dtype) =>
      graph(`${op} ${dtype}`, [`${dtype}[n, 1, 4]`, `${dtype}[m, 1]`], (b, x, y) => b.op(op, [x, y])),
    ),
    graph(`${op} of scalars`, ["float32[]", "float32[]"], (b, x, y) => b.op(op, [x, y])),
    graph(`${op} of nothing`, ["float32[z, 3]", "float32[3]"], (b, x, y) => b.op(op, [x, y])),
    graph(
      `${op} of large int64`,
      [values("int64", LARGE), values("int64", [3, -5, 31, 2n ** 32n + 2n ** 31n, -4, 2n ** 31n])],
      (b, x, y) => b.op(op, [x, y]),
    ),
  ]),
  ...(["add", "div", "max"] as const).map((op) =>
    graph(`${op} at rank 7`, ["float32[2, 1, 2, 1, n, 1, 2]", ["float32[2, 1, 3, 1, 2, 1]", 1, 2]], (b, x, y) =>
      b.op(op, [x, y]),
    ),
  ),
  graph("add and mul float64", ["float64[n, 2]", "float64[2]"], (b, x, y) => [b.add(x, y), b.mul(x, y)]),
  graph("add wraps int8", [values("int8", [127, -128]), values("int8", [3, -1])], (b, x, y) => b.add(x, y)),
  ...DIVISIONS.flatMap((op) => [
    ...(["float32", "int32", "int64", "int8"] as const).map((dtype) =>
      graph(`${op} of negative ${dtype}`, [values(dtype, DIVIDENDS), values(dtype, DIVISORS)], (b, x, y) =>
        divide(b, op, x, y),
      ),
    ),
    graph(
      `${op} uint8`,
      [
        ["uint8[n, 4]", 0, 256],
        ["uint8[4]", 1, 200],
      ],
      (b, x, y) => b.op(op, [x, y]),
    ),
    graph(`${op} of fractions`, [["float32[n, 4]", -9, 9], values("float32", [0.75, -1.5, 2.25, -0.5])], (b, x, y) =>
      divide(b, op, x, y),
    ),
    graph(
      `${op} of large int64`,
      [values("int64", LARGE), values("int64", [3, 1000, -7, 2n ** 31n, 10, -(2n ** 40n)])],
      (b, x, y) => b.op(op, [x, y]),
    ),
  ]),
  graph("div by a constant keeps its ties", [values("float32", [41, 47, 55, 61, 82, 83])], (b, x) =>
    b.floor(b.div(x, b.vector([41, 47, 55, 61, 41, 83], "float32"))),
  ),
  graph(
    "pow float32",
    [
      ["float32[n, 3]", 0.1, 3],
      ["float32[3]", -2, 2],
    ],
    (b, x, y) => b.pow(x, y),
  ),
  graph("pow of a negative base", [values("float32", [-2, -2, -1.5, 0]), values("float32", [2, 3, -1, 0])], (b, x, y) =>
    b.pow(x, y),
  ),
  graph("pow by constants", [["float32[n]", 0.5, 2]], (b, x) => [0.5, 2, 3, -1].map((y) => b.pow(x, y))),
  ...(["int32", "int64"] as const).map((dtype) =>
    graph(
      `pow ${dtype}`,
      [values(dtype, [2, -3, 7, 0, 5, 2, -1, 1]), values(dtype, [30, 5, 0, 3, 13, -1, -3, -2])],
      (b, x, y) => b.pow(x, y),
    ),
  ),
  graph(
    "atan2",
    [values("float32", [1, 1, -1, -2, 0, 0, 3, -3]), values("float32", [2, -2, 3, -1, 1, -1, 0, 0])],
    (b, y, x) => b.op("atan2", [y, x]),
  ),
];
