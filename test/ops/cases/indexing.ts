import { type Case, EVERYDAY, graph, values } from "../case.js";

const REDUCTIONS = ["replace", "add", "mul", "max", "min"] as const;

export const indexing: Case[] = [
  ...[...EVERYDAY, "float16"].map((dtype) =>
    graph(`gathers of ${dtype}`, [`${dtype}[m, k]`, ["int64[n, 2]", 0, 6]], (b, x, i) => [
      b.gather(x, i, 1),
      b.op("gather_elements", [x, i], { axis: 0, negative: false }),
      b.op("gather_nd", [x, i], { batchDims: 0, negative: false }),
    ]),
  ),
  ...(["int32", "int64"] as const).map((dtype) =>
    graph(`gathers at negative ${dtype}`, ["float32[m, k]", [`${dtype}[n, 2]`, -6, 6]], (b, x, i) => [
      b.op("gather", [x, i], { axis: 0, negative: true }),
      b.op("gather_elements", [x, i], { axis: 1, negative: true }),
      b.op("gather_nd", [x, i], { batchDims: 0, negative: true }),
    ]),
  ),
  graph("gather at a scalar", ["float32[n, m]", ["int32[]", 0, 7]], (b, x, i) => [
    b.gather(x, i, 1),
    b.gather(x, -1, 1),
    b.gather(b.gather(x, 0), i),
  ]),
  graph("gather at nothing", ["float32[m, 2]", ["int64[z]", 0, 7]], (b, x, i) => b.gather(x, i)),
  graph("gather at rank 7", ["float32[2, 1, 3, 2, n, 2]", ["int64[2, 2]", 0, 3]], (b, x, i) => b.gather(x, i, 2)),
  graph("gather_nd of rows", ["float32[m, 2, 3]", ["int64[n, 2, 1]", 0, 7]], (b, ...inputs) =>
    b.op("gather_nd", inputs, { batchDims: 0, negative: false }),
  ),
  graph("gather_nd by batch", ["float32[n, m, 3]", ["int64[n, 4, 1]", -7, 7]], (b, ...inputs) =>
    b.op("gather_nd", inputs, { batchDims: 1, negative: true }),
  ),
  ...REDUCTIONS.flatMap((reduction) =>
    ["float32", "int32"].flatMap((dtype) => {
      // Only a reduction gives repeated positions a meaning.
      const again = reduction === "replace" ? 0 : 4;
      return [
        graph(
          `scatter_nd ${reduction} ${dtype}`,
          [`${dtype}[m, n]`, values("int64", [4, -1, again], [3, 1]), `${dtype}[3, n]`],
          (b, ...inputs) => b.op("scatter_nd", inputs, { reduction, negative: true }),
        ),
        graph(
          `scatter_elements ${reduction} ${dtype}`,
          [`${dtype}[3, m]`, values("int32", [4, again, -2, 1], [2, 2]), `${dtype}[2, 2]`],
          (b, ...inputs) => b.op("scatter_elements", inputs, { axis: 1, reduction, negative: true }),
        ),
      ];
    }),
  ),
  ...["int64", "bool"].map((dtype) =>
    graph(
      `scatter_nd of single ${dtype}`,
      [`${dtype}[m, 3]`, values("int32", [0, 2, 5, 1], [2, 2]), `${dtype}[2]`],
      (b, ...inputs) => b.op("scatter_nd", inputs, { reduction: "replace", negative: false }),
    ),
  ),
  graph("scatter_nd of nothing", ["float32[m]", ["int64[z, 1]", 0, 7], "float32[z]"], (b, ...inputs) =>
    b.op("scatter_nd", inputs, { reduction: "add", negative: false }),
  ),
  ...(["float32", "int32", "int64"] as const).map((dtype) =>
    graph(`one_hot ${dtype}`, [["int64[n, 5]", -2, 6]], (b, i) =>
      b.op("one_hot", [i, b.scalar(4), b.scalar(-1, dtype), b.scalar(3, dtype)]),
    ),
  ),
  graph("one_hot of a dynamic depth", [["int32[]", 0, 7], "float32[m]"], (b, i, x) =>
    b.op("one_hot", [i, b.size(x, 0), b.gather(x, 0), b.gather(x, 1)]),
  ),
  graph("non_zero", ["bool[n, 5]", "bool[m]", values("bool", [false, false])], (b, ...masks) =>
    masks.map((mask) => b.op("non_zero", [mask])),
  ),
  graph("non_zero of a scalar", [values("bool", [true], [])], (b, x) => b.op("non_zero", [x])),
  ...(
    [
      [0, 1, "n, m, 2"],
      [1, 0, "m, n"],
      [0, 2, "n, 2, m"],
    ] as const
  ).map(([batchAxis, timeAxis, shape]) =>
    graph(`reverse_sequence of [${shape}]`, [`float32[${shape}]`, ["int32[n]", 0, 8]], (b, ...inputs) =>
      b.op("reverse_sequence", inputs, { batchAxis, timeAxis }),
    ),
  ),
];
