import { describe, expect, test } from "vitest";
import { Tensor } from "../../../src/graph/tensor.js";
import { removeDeadCode } from "../../../src/passes/dead-code.js";
import { mergeCarried } from "../../../src/passes/loops/merge-carried.js";
import { raiseScans } from "../../../src/passes/loops/raise-scans.js";
import { sliceScans } from "../../../src/passes/loops/slice-scans.js";
import { unrollLoops } from "../../../src/passes/loops/unroll.js";
import { buildModel } from "../../harness/models.js";
import { expectSameAfter } from "./expect-pass.js";

const limits = [-3, 0, 1, 2, 7, 8].map((n) => ({ n: Tensor.scalar("int32", n) }));

/** Sums a counter that goes from `start` by `step`. `entry` is the test before the first iteration. */
function counting(start, step, test, entry = test) {
  return buildModel({ n: "int32[]" }, (b, { n }) => {
    const first = b.scalar(start, "int32");
    const { carried } = b.while(entry(b, first, n), [first, b.scalar(0, "int32")], ([i, sum]) => {
      const next = b.add(i, step);
      return { condition: test(b, next, n, sum), carried: [next, b.add(b.mul(sum, 2), i)] };
    });
    return { i: carried[0], sum: carried[1] };
  });
}

describe("a while becomes a scan", () => {
  const below = (b, i, n) => b.less(i, n);

  test.each([
    ["counting up", counting(0, 1, below)],
    ["by threes, to an inclusive limit", counting(2, 3, (b, i, n) => b.lessEqual(i, n))],
    ["counting down", counting(7, -2, (b, i, n) => b.greater(i, n))],
    ["with an offset in the test", counting(0, 1, (b, i, n) => b.less(b.add(i, 2), n))],
    ["under two limits", counting(0, 1, (b, i, n) => b.and(b.less(i, n), b.less(i, 5)))],
    ["that always runs once", counting(0, 1, below, (b) => b.scalar(true, "bool"))],
    ["with a first test of its own", counting(0, 1, below, (b, _, n) => b.notEqual(n, 7))],
  ])("%s", (_, model) => {
    expect(expectSameAfter([raiseScans], model, limits).loops.map(({ op }) => op)).toEqual(["scan"]);
  });

  test.each([
    [
      "its end depends on what it computes",
      counting(0, 1, (b, i, n, sum) => b.and(b.less(i, n), b.less(sum, 9)), below),
    ],
    ["either of two tests keeps it going", counting(0, 1, (b, i, n) => b.or(b.less(i, n), b.less(i, 3)))],
  ])("but not if %s", (_, model) => {
    expect(expectSameAfter([raiseScans], model, limits).loops.map(({ op }) => op)).toEqual(["while"]);
  });
});

test("a gather at the index becomes a slice, and one beside it does not", () => {
  const model = buildModel({ x: "float32[batch, time]" }, (b, { x }) => {
    const { carried } = b.scan(
      { count: b.size(x, 1), carried: [b.zeros([x.shape[0]], "float32")] },
      ({ index, carried }) => {
        const before = b.gather(x, b.max(b.sub(index, 1), 0), 1);
        return { carried: [b.add(b.mul(carried[0], before), b.gather(x, index, 1))] };
      },
    );
    return { y: carried[0] };
  });
  const { loops, inside } = expectSameAfter([sliceScans], model);
  expect(loops[0].attrs).toMatchObject({ sliced: 1 });
  expect(inside.filter((op) => op === "gather")).toHaveLength(1);
});

/** A running mix of the rows of x. `finish` makes the outputs from its final states and its stacked rows. */
function mixing(finish, { reverse = false, time = "time", second = 0 } = {}) {
  return buildModel({ x: `float32[${time}, batch, 2]` }, (b, { x }) => {
    const carried = [0, second].map((fill) => b.full(x.shape.slice(1), fill));
    const loop = b.scan({ count: b.size(x, 0), carried, sliced: [x], reverse }, ({ carried: [h, copy], slices }) => {
      const next = b.add(b.mul(h, copy), slices[0]);
      return { carried: [next, next], stacked: [next, b.neg(next)] };
    });
    return finish(b, loop.carried, loop.stacked);
  });
}

test.each([
  [0, 1],
  [1, 2],
])("values that the body gives alike merge only if they start alike: 0 and %i", (second, carried) => {
  const model = mixing((_, [h, copy]) => ({ h, copy }), { second });
  expect(expectSameAfter([mergeCarried, removeDeadCode], model).loops[0].attrs.carried).toBe(carried);
});

describe("unrolling", () => {
  const finish = (_, [h], [rows]) => ({ h, rows });

  test.each([false, true])("leaves no loop, with reverse %s", (reverse) => {
    expect(expectSameAfter([unrollLoops], mixing(finish, { reverse, time: "3" })).loops).toEqual([]);
  });

  test("keeps the rows' sizes where there is no step", () => {
    const [, rows] = unrollLoops.run(mixing(finish, { time: "0" }).graph).outputs;
    expect(rows.shape.join()).toBe("0,batch,2");
  });

  test("asks for the number of steps", () => {
    expect(() => unrollLoops.run(mixing(finish).graph)).toThrow(/--dim time=N/);
  });
});
