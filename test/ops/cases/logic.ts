import { type Case, EVERYDAY, EVERYDAY_NUMBERS, graph, values } from "../case.js";

const COMPARISONS = ["equal", "not_equal", "less", "less_equal"] as const;

export const logic: Case[] = [
  ...EVERYDAY_NUMBERS.map((dtype) =>
    graph(`comparisons of ${dtype}`, [`${dtype}[n, 6]`, `${dtype}[6]`], (b, x, y) =>
      COMPARISONS.flatMap((op) => [b.op(op, [x, y]), b.op(op, [x, b.gather(x, 0)])]),
    ),
  ),
  graph(
    "comparisons with NaN",
    [values("float32", [Number.NaN, 1, Number.NaN]), values("float32", [1, Number.NaN, Number.NaN])],
    (b, x, y) => COMPARISONS.map((op) => b.op(op, [x, y])),
  ),
  graph(
    "comparisons of large int64",
    [values("int64", [2n ** 53n, 2n ** 31n, -1]), values("int64", [2n ** 53n + 1n, 5, 2n ** 32n - 1n])],
    (b, x, y) => COMPARISONS.map((op) => b.op(op, [x, y])),
  ),
  graph("less and select at rank 6", ["float32[2, 1, n, 1, 2, 1]", "float32[2, 1, 3, 1, 2]"], (b, x, y) => [
    b.less(x, y),
    b.select(b.less(x, 0), x, y),
  ]),
  graph("booleans", ["bool[n, 1, 4]", "bool[m, 4]"], (b, x, y) => [
    b.not(x),
    ...(["and", "or", "xor", "equal"] as const).map((op) => b.op(op, [x, y])),
  ]),
  ...[...EVERYDAY, "float16"].map((dtype) =>
    graph(`select ${dtype}`, ["bool[m, 1]", `${dtype}[n, 1, 4]`, `${dtype}[4]`], (b, c, x, y) => b.select(c, x, y)),
  ),
  graph("select uint64", ["bool[2]", values("uint64", [2n ** 64n - 1n, 2n ** 63n])], (b, c, x) =>
    b.select(c, x, b.reverse(x, [0])),
  ),
  graph("select of scalars", ["bool[]", "float32[]", "float32[]"], (b, c, x, y) => b.select(c, x, y)),
  ...(
    [
      ["int32", -(2 ** 31), 2 ** 31],
      ["int64", -(2 ** 50), 2 ** 50],
      ["int8", -128, 128],
      ["uint8", 0, 256],
    ] as const
  ).flatMap(([dtype, low, high]) => [
    graph(
      `bits of ${dtype}`,
      [
        [`${dtype}[n, 4]`, low, high],
        [`${dtype}[4]`, low, high],
      ],
      (b, x, y) => [b.op("bit_not", [x]), ...(["bit_and", "bit_or", "bit_xor"] as const).map((op) => b.op(op, [x, y]))],
    ),
    graph(`shifts of ${dtype}`, [[`${dtype}[n, 4]`, low, high], values(dtype, [0, 1, 3, 7])], (b, x, count) =>
      (["shift_left", "shift_right"] as const).flatMap((op) => [
        b.op(op, [x, count]),
        b.op(op, [x, b.scalar(2, dtype)]),
      ]),
    ),
  ]),
];
