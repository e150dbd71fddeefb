import type { Value } from "../../../src/graph/graph.js";
import { type Case, graph, values, weights } from "../case.js";

const results = ({ carried, stacked }: { carried: readonly Value[]; stacked: readonly Value[] }) => [
  ...carried,
  ...stacked,
];

export const control: Case[] = [
  ...[true, false].flatMap((taken) => {
    const condition = values("bool", [taken], []);
    return [
      graph(`if ${taken}`, [condition, "float32[n, 2]", "float32[n, 2]"], (b, c, x, y) =>
        b.if(
          c,
          () => [b.exp(x), x, x, b.scalar(1)],
          () => [y, b.neg(y), b.neg(y), b.scalar(2)],
        ),
      ),
      graph(`if ${taken}, with branches of different sizes`, [condition, "float32[n]"], (b, c, x) =>
        b.if(
          c,
          () => [b.concat([x, x], 0)],
          () => [b.vector([1, 2], "float32")],
        ),
      ),
      graph(`if ${taken}, with weights in both branches`, [condition, "float32[n, 40]"], (b, c, x) => {
        const [shared, own] = [weights(b, [40, 40]), weights(b, [40, 30])];
        return b.if(
          c,
          () => [b.slice(b.matmul(x, shared), 1, 10)],
          () => [b.matmul(b.matmul(x, shared), own)],
        );
      }),
    ];
  }),
  ...[false, true].map((reverse) =>
    graph(
      `scan ${reverse ? "backwards" : "forwards"}`,
      ["float32[m, n, 2]", "float32[n, 2]", "float32[2]"],
      (b, x, h, whole) =>
        results(
          b.scan(
            { count: b.size(x, 0), carried: [h], sliced: [x], reverse },
            ({ index, carried: [state], slices: [row] }) => {
              const next = b.tanh(b.add(b.mul(state, whole), row));
              return { carried: [next], stacked: [next, index, state, whole] };
            },
          ),
        ),
    ),
  ),
  graph("scan of no steps", ["float32[z, 2]", "float32[2]"], (b, x, h) =>
    results(
      b.scan({ count: b.size(x, 0), carried: [h], sliced: [x] }, ({ carried: [sum], slices: [row] }) => ({
        carried: [b.add(sum, row)],
        stacked: [sum],
      })),
    ),
  ),
  graph("scan of no steps, with rows of a dynamic size", ["float32[z, n]", "float32[n]"], (b, x, h) =>
    results(
      b.scan({ count: b.size(x, 0), carried: [h], sliced: [x] }, ({ carried: [sum], slices: [row] }) => ({
        carried: [b.add(sum, row)],
        stacked: [sum],
      })),
    ),
  ),
  graph("scan of fewer steps than rows", ["int32[m, 2]", ["int64[]", 2, 6]], (b, x, count) =>
    results(
      b.scan(
        { count, carried: [b.vector([1, 1], "int32")], sliced: [x], reverse: true },
        ({ carried: [sum], slices: [row] }) => ({
          carried: [b.add(sum, row)],
          stacked: [b.less(sum, 0)],
        }),
      ),
    ),
  ),
  graph("scan over rows of a computed size", ["float32[m, n]"], (b, x) => {
    const rows = b.concat([x, x], 1);
    return b.scan(
      { count: b.size(x, 0), carried: [b.gather(rows, 0)], sliced: [rows] },
      ({ carried: [h], slices: [row] }) => {
        const next = b.tanh(b.add(h, row));
        return { carried: [next], stacked: [next] };
      },
    ).stacked;
  }),
  graph("scan that carries nothing", ["float32[m, 2]"], (b, x) =>
    results(
      b.scan({ count: b.size(x, 0), carried: [], sliced: [x] }, ({ slices: [row] }) => ({
        carried: [],
        stacked: [b.exp(row)],
      })),
    ),
  ),
  graph("scan that swaps its values", ["float32[n]", "float32[n]", "bool[m]"], (b, x, y, steps) =>
    results(
      b.scan({ count: b.size(steps, 0), carried: [x, y] }, ({ carried: [first, second] }) => ({
        carried: [second, first],
      })),
    ),
  ),
  graph("scans in a scan, which share weights", ["float32[n, m, 40]"], (b, x) => {
    const w = weights(b, [40, 40]);
    const outer = b.scan(
      { count: b.size(x, 0), carried: [b.matmul(b.gather(b.gather(x, 0), 0), w)], sliced: [x] },
      (row) =>
        b.scan(
          { count: b.size(x, 1), carried: row.carried, sliced: row.slices },
          ({ carried: [h], slices: [item] }) => {
            const next = b.tanh(b.add(b.mul(b.matmul(h, w), 0.1), item));
            return { carried: [next], stacked: [b.sum(next, [0])] };
          },
        ),
    );
    return results(outer);
  }),
  graph("while", [["float32[n]", 1, 2]], (b, x) =>
    results(
      b.while(b.scalar(true, "bool"), [x, b.scalar(0, "int32")], ([y, steps]) => ({
        condition: b.less(b.sum(y, [0]), 40),
        carried: [b.mul(y, 2), b.add(steps, 1)],
      })),
    ),
  ),
  ...[1, 100].map((start) =>
    graph(`while that stacks, from ${start}`, [values("float32", [start, 2])], (b, x) => {
      const small = (y: Value) => b.less(b.gather(y, 0), 20);
      return results(b.while(small(x), [x], ([y]) => ({ condition: small(y), carried: [b.mul(y, 3)], stacked: [y] })));
    }),
  ),
  graph("while with a value that grows", ["float32[n]"], (b, x) =>
    results(
      b.while(b.scalar(true, "bool"), [x], ([y]) => ({
        condition: b.less(b.size(y, 0), 10),
        carried: [b.concat([y, b.neg(y)], 0)],
      })),
    ),
  ),
  graph("while around an if", [["int32[]", 6, 12]], (b, x) =>
    results(
      b.while(b.greater(x, 1), [x, b.scalar(0, "int32")], ([n, steps]) => {
        const [next] = b.if(
          b.equal(b.mod(n, 2), 0),
          () => [b.div(n, 2)],
          () => [b.add(b.mul(n, 3), 1)],
        );
        return { condition: b.greater(next, 1), carried: [next, b.add(steps, n)] };
      }),
    ),
  ),
];
