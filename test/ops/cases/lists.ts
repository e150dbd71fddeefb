import type { Value } from "../../../src/graph/graph.js";
import type { Builder } from "../../../src/ops/builder/builder.js";
import { type Case, graph } from "../case.js";

const fresh = (b: Builder, length = b.scalar(0)) => b.op("list_new", [length], { dtype: "float32" });
const stack = (b: Builder, list: Value) => b.op("list_stack", [list]);
const POSITION = ["int64[]", 1, 5] as const;

export const lists: Case[] = [
  graph("list edits", ["float32[m, 2]", "float32[2]", POSITION], (b, rows, x, position) => {
    const list = b.op("list_from", [rows]);
    const longer = b.op("list_append", [list, x]);
    return [
      ...[longer, b.op("list_insert", [list, position, x]), b.op("list_erase", [list, position])].map((edited) =>
        stack(b, edited),
      ),
      b.op("list_get", [longer, position]),
      b.op("list_length", [longer]),
      b.op("list_concat", [longer], { axis: 0 }),
    ];
  }),
  graph("list_set and list_extend", ["float32[m, 2]", "float32[2]", POSITION], (b, rows, x, position) => {
    const changed = b.op("list_set", [b.op("list_from", [rows]), position, x], { grow: false });
    return stack(b, b.op("list_extend", [changed, rows]));
  }),
  graph("list with elements that are not set", ["float32[n]", POSITION], (b, x, position) => [
    stack(b, b.op("list_set", [fresh(b, b.scalar(6)), position, x], { grow: false })),
    stack(b, b.op("list_set", [fresh(b), position, x], { grow: true })),
  ]),
  graph("list that a loop appends to", [["float32[n]", 1, 2]], (b, x) => {
    const { carried } = b.while(b.scalar(true, "bool"), [x, fresh(b)], ([y, list]) => ({
      condition: b.less(b.sum(y, [0]), 30),
      carried: [b.mul(y, 2), b.op("list_append", [list, y])],
    }));
    return stack(b, carried[1]);
  }),
  graph("list that a loop reads and appends to", ["float32[2, 3]", "bool[m]"], (b, x, steps) => {
    const { carried } = b.scan(
      { count: b.size(steps, 0), carried: [b.op("list_from", [x])] },
      ({ index, carried: [list] }) => {
        const sum = b.add(b.op("list_get", [list, index]), b.op("list_get", [list, b.add(index, 1)]));
        return { carried: [b.op("list_append", [list, sum])] };
      },
    );
    return stack(b, carried[0]);
  }),
  graph("list that a branch appends to", ["float32[m, 2]"], (b, x) => {
    const first = b.op("list_from", [b.slice(x, 0, 0, 1)]);
    const { carried } = b.scan(
      { count: b.size(x, 0), carried: [first], sliced: [x] },
      ({ carried: [list], slices: [row] }) => ({
        carried: b.if(
          b.less(b.gather(row, 0), 0),
          () => [b.op("list_append", [list, row])],
          () => [list],
        ),
      }),
    );
    return stack(b, carried[0]);
  }),
  graph("ragged list", ["float32[n, 2]", "float32[m, 2]", ["int64[]", 0, 2]], (b, x, y, position) => {
    const list = b.op("list_append", [b.op("list_append", [fresh(b), x]), y]);
    return [b.op("list_concat", [list], { axis: 0 }), b.op("list_get", [list, position])];
  }),
];
