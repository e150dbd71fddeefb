import { describe, expect, test } from "vitest";
import { UnsupportedError } from "../../../src/graph/errors.js";
import { removeDeadCode } from "../../../src/passes/dead-code.js";
import { listsToTensors } from "../../../src/passes/loops/lists-to-tensors.js";
import { stackLists } from "../../../src/passes/loops/stack-lists.js";
import { unpackLists } from "../../../src/passes/loops/unpack-lists.js";
import { buildModel } from "../../harness/models.js";
import { expectSameAfter, feedsOf } from "./expect-pass.js";

const stacking = [stackLists, unpackLists, removeDeadCode];
const lowering = [listsToTensors({ name: "a target without lists", ops: {}, layout: "channels_last" })];
const listOps = ({ ops }) => Object.keys(ops).filter((op) => op.startsWith("list_"));

const blank = (b, length) => b.op("list_new", [b.dim(length)], { dtype: "float32" });
const set = (b, list, position, item, grow = false) => b.op("list_set", [list, b.dim(position), item], { grow });

/** A loop over the rows of x, in which `write` changes the list that `start` makes. */
function filling(start, write, reverse = false) {
  return buildModel({ x: "float32[time, 2]" }, (b, { x }) => {
    const count = b.size(x, 0);
    const { carried } = b.scan({ count, carried: [start(b, count, x)], sliced: [x], reverse }, (step) => ({
      carried: [write(b, step.carried[0], step.index, b.tanh(step.slices[0]), count)],
    }));
    return { y: b.op("list_stack", [carried[0]]) };
  });
}

const append = (b, list, _, row) => b.op("list_append", [list, row]);
const atIndex = (b, list, index, row) => set(b, list, index, row);

describe.each([
  ["appended to", true, filling((b) => blank(b, 0), append)],
  ["appended to after other rows", true, filling((b, _, x) => b.op("list_from", [x]), append)],
  ["set at the index", true, filling(blank, atIndex)],
  ["longer than the loop", true, filling((b, count) => blank(b, b.add(count, 2)), atIndex)],
  ["overwritten in part", true, filling((b, _, x) => b.op("list_from", [b.concat([x, x], 0)]), atIndex)],
  [
    "grown by setting",
    true,
    filling(
      (b) => blank(b, 2),
      (b, list, index, row) => set(b, list, index, row, true),
    ),
  ],
  [
    "of one element",
    true,
    filling(
      (b) => blank(b, 1),
      (b, list, _, row) => set(b, list, 0, row),
    ),
  ],
  [
    "set from the far end",
    false,
    filling(blank, (b, list, index, row, count) => set(b, list, b.sub(b.sub(count, 1), index), row)),
  ],
  ["appended to in reverse", false, filling((b) => blank(b, 0), append, true)],
  [
    "read as it is written",
    false,
    filling(
      (b, _, x) => b.op("list_from", [x]),
      (b, list, index, row) => set(b, list, index, b.add(row, b.op("list_get", [list, b.scalar(0)]))),
    ),
  ],
])("a list that is %s", (_, stacks, model) => {
  test(stacks ? "becomes a result of the loop" : "stays a list", () => {
    expect(listOps(expectSameAfter(stacking, model)).length === 0).toBe(stacks);
  });

  test("becomes a tensor for a target without lists", () => {
    expect(listOps(expectSameAfter(lowering, model))).toEqual([]);
  });
});

describe("a list whose elements differ in shape", () => {
  const model = buildModel({ x: "float32[time, 2]" }, (b, { x }) => {
    const { carried } = b.scan({ count: b.size(x, 0), carried: [blank(b, 0)] }, ({ index, carried }) => ({
      carried: [append(b, carried[0], index, b.slice(x, 0, index))],
    }));
    return { y: b.op("list_concat", [carried[0]], { axis: 0 }) };
  });

  test("is concatenated as the loop goes", () => {
    expect(listOps(expectSameAfter(stacking, model))).toEqual([]);
  });

  test("is refused by a target without lists", () => {
    expect(() => lowering[0].run(model.graph)).toThrow(UnsupportedError);
  });
});

test("a list that is stacked in the end may get the size of its elements from the first one", () => {
  const model = buildModel({ x: "float32[time, batch]", h: "float32[rows]" }, (b, { x, h }) => {
    const count = b.size(x, 0);
    const loop = b.scan(
      { count, carried: [blank(b, b.add(count, 1)), h], sliced: [x] },
      ({ index, carried, slices }) => {
        const next = b.add(carried[1], slices[0]);
        return { carried: [set(b, carried[0], b.add(index, 1), next), next] };
      },
    );
    return { y: b.op("list_stack", [loop.carried[0]]) };
  });
  expect(listOps(expectSameAfter(lowering, model, feedsOf(model, [3, 1])))).toEqual([]);
});

test("lists of different shapes may start as one, which a branch may leave as it is", () => {
  const model = buildModel({ x: "float32[time, 2]" }, (b, { x }) => {
    const [empty, items] = [blank(b, 2), [x, b.sum(x, [0])]];
    const lists = b.if(
      b.less(b.size(x, 0), 2),
      () => [empty, empty],
      () => items.map((item) => set(b, empty, 0, item)),
    );
    const [y, z] = lists.map((list, i) => b.op("list_stack", [set(b, list, 1, items[i])]));
    return { y, z };
  });
  expect(listOps(expectSameAfter(lowering, model))).toEqual([]);
});

test("elements at fixed positions are read from what was put in", () => {
  const model = buildModel({ x: "float32[batch, 2]", z: "float32[time, 2]" }, (b, { x, z }) => {
    const inserted = b.op("list_insert", [set(b, set(b, blank(b, 2), 1, x), 0, z), b.scalar(1), b.neg(x)]);
    const list = b.op("list_erase", [inserted, b.scalar(2)]);
    return { y: b.op("list_concat", [list], { axis: 0 }), item: b.op("list_get", [list, b.scalar(1)]) };
  });
  expect(listOps(expectSameAfter([unpackLists], model))).toEqual([]);
});

test("a list that takes an element of another shape after it was stacked is refused", () => {
  const model = buildModel({ x: "float32[2, n]", y: "float32[m]", i: "int64[]" }, (b, { x, y, i }) => {
    const first = b.op("list_append", [b.op("list_from", [x]), b.gather(x, 0)]);
    const longer = b.op("list_append", [first, y]);
    return { stacked: b.op("list_stack", [first]), element: b.op("list_get", [longer, i]) };
  });
  expect(() => lowering[0].run(model.graph)).toThrow("the elements of a list may differ in shape");
});
