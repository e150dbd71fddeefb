import { describe, expect, it } from "vitest";
import { Tensor } from "../../../src/graph/tensor.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { expectRuns, PROFILES } from "./profiles.js";

/** Running sums of wide rows, so that blocks are short, with each step's index and sign beside them. */
const sums = (type: string, reverse: boolean) =>
  buildModel({ x: type }, (b, { x }) => {
    const { carried, stacked } = b.scan(
      { count: b.size(x, 0), carried: [b.zeros(x.shape.slice(1), "float32")], sliced: [x], reverse },
      ({ index, carried: [sum], slices: [row] }) => {
        const next = b.add(b.mul(sum, 0.5), row);
        return { carried: [next], stacked: [b.tile(next, [1, 512]), index, b.less(next, 0)] };
      },
    );
    return { last: carried[0], rows: b.slice(stacked[0], 2, 1020), indices: stacked[1], negative: stacked[2] };
  });

describe.each([false, true])("a scan with reverse = %s", (reverse) => {
  it("stacks any number of steps in LiteRT, with one copy of its body", async () => {
    const model = sums("float32[time, batch, 2]", reverse);
    const sizes = [3, 1, 7, 8, 9, 33, 150, 2].map((time, i) => ({ time, batch: 1 + (i % 2) }));
    const { ops } = await expectRuns(
      model,
      "tflite",
      sizes.map((size) => randomFeed(model, size)),
    );
    expect(ops).toMatchObject({ WHILE: 3, TILE: 1 });
  });

  it("stacks no rows in LiteRT, between calls that stack some", async () => {
    const model = sums("float32[time, 2, 2]", reverse);
    await expectRuns(
      model,
      "tflite",
      [0, 3, 0].map((time) => randomFeed(model, { time })),
    );
  });

  it.each(PROFILES.flatMap((profile) => [5, 19, 70].map((time) => [time, profile] as const)))(
    "stacks %d steps in %s",
    async (time, profile) => {
      const model = sums(`float32[${time}, 1, 2]`, reverse);
      await expectRuns(model, profile, [randomFeed(model), randomFeed(model, {}, 2)]);
    },
  );
});

const limits = (...values: number[]) => values.map((limit) => ({ limit: Tensor.scalar("int64", limit) }));

describe("a while loop in LiteRT", () => {
  it("stacks as many rows as the data asks for", async () => {
    const model = buildModel({ limit: "int64[]", x: "float32[2, 600]" }, (b, { limit, x }) => {
      const { stacked } = b.while(b.less(0, limit), [b.scalar(0), x], ([i, y]) => {
        const next = b.add(i, 1);
        return { condition: b.less(next, limit), carried: [next, b.add(y, x)], stacked: [y, i] };
      });
      return { rows: b.slice(stacked[0], 2, 0, 2), steps: stacked[1] };
    });
    const feeds = limits(3, 0, 13, 208, 209, 450, 1).map((feed) => ({ ...randomFeed(model), ...feed }));
    await expectRuns(model, "tflite", feeds);
  });

  it("stacks rows whose size only the body knows, and carries a value that grows", async () => {
    const model = buildModel({ limit: "int64[]", x: "float32[6]" }, (b, { limit, x }) => {
      const { carried, stacked } = b.while(b.less(0, limit), [b.scalar(0), x], ([i, grown]) => {
        const next = b.add(i, 1);
        const found = b.op("non_zero", [b.less(b.mul(x, b.cast(next, "float32")), 0)]);
        return { condition: b.less(next, limit), carried: [next, b.concat([grown, x], 0)], stacked: [found] };
      });
      return { grown: carried[1], found: stacked[0] };
    });
    await expectRuns(
      model,
      "tflite",
      limits(3, 1, 5).map((feed, seed) => ({ ...randomFeed(model, {}, seed), ...feed })),
    );
  });
});

it("runs a branch in LiteRT beside one that the sizes in hand would make invalid", async () => {
  const model = buildModel({ x: "float32[n, 3]" }, (b, { x }) => ({
    y: b.if(
      b.equal(b.size(x, 0), 1),
      () => [b.tanh(b.reshape(b.neg(x), [3]))],
      () => [b.reshape(b.exp(x), [2, 3])].map((y) => b.sum(y, [0])),
    )[0],
  }));
  await expectRuns(
    model,
    "tflite",
    [2, 1].map((n) => randomFeed(model, { n })),
  );
});

describe.each(PROFILES)("regions in %s", (profile) => {
  const counts = [3, 0, 4, 1].map((n) => Tensor.of("int32", [1], [n]));

  it("swap, repeat and overwrite what they carry", async () => {
    const model = buildModel({ n: "int32[1]", x: "float32[3]", y: "float32[3]" }, (b, { n, x, y }) => {
      const { carried } = b.scan({ count: n, carried: [x, y, x, y, x] }, ({ carried: [p, q, r] }) => {
        const sum = b.add(p, r);
        return { carried: [q, p, sum, sum, b.vector([1, 2, 3], "float32")] };
      });
      return Object.fromEntries(carried.map((value, i) => [`y${i}`, value]));
    });
    await expectRuns(
      model,
      profile,
      counts.map((n) => ({ ...randomFeed(model), n })),
    );
  });

  it("branch, inside a loop too, to parameters and constants", async () => {
    const model = buildModel({ n: "int32[1]", x: "float32[3]" }, (b, { n, x }) => {
      const { carried } = b.scan({ count: n, carried: [x] }, ({ index, carried: [y] }) => ({
        carried: b.if(
          b.less(index, 2),
          () => [b.mul(y, x)],
          () => [y],
        ),
      }));
      const constant = (value: number) => () => [b.vector([value, 1], "float32")];
      return { y: carried[0], z: b.if(b.less(n, 2), constant(5), constant(7))[0] };
    });
    await expectRuns(
      model,
      profile,
      counts.map((n) => ({ ...randomFeed(model), n })),
    );
  });

  it("read a value after the last plain op has", async () => {
    const model = buildModel({ x: "float32[3, 3]" }, (b, { x }) => {
      const shared = b.tanh(x);
      const start = b.neg(b.exp(b.abs(b.neg(shared))));
      const loop = b.scan({ count: b.scalar(2), carried: [start] }, ({ carried: [y] }) => ({
        carried: [b.mul(y, shared)],
      }));
      return { y: loop.carried[0] };
    });
    await expectRuns(model, profile, [randomFeed(model)]);
  });

  it("stack images, in a loop within a loop", async () => {
    const model = buildModel({ x: "float32[9, 10, 1, 2, 3]" }, (b, { x }) => {
      const scaled = (rows, each) =>
        b.scan({ count: b.size(rows, 0), carried: [], sliced: [rows] }, ({ slices }) => ({
          carried: [],
          stacked: [each(slices[0])],
        })).stacked[0];
      return { y: scaled(x, (rows) => scaled(rows, (row) => b.tile(b.tanh(row), [1, 1, 50]))) };
    });
    await expectRuns(model, profile, [randomFeed(model)]);
  });
});
