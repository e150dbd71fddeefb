/** A loop that takes no step may have a body that could not run at the sizes in hand. */
import { describe, expect, it } from "vitest";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { prepare } from "../../src/passes/pipeline.js";
import { buildModel, countOps, randomFeed } from "../harness/models.js";
import { random } from "../harness/tensors.js";
import { expectRunsOn, RUNTIME_TARGETS } from "../passes/on-targets.js";

const rng = random(3);
const WINDOW = { layout: "channels_last", strides: [1, 1], dilations: [1, 1], pads: [0, 0, 0, 0], groups: 1 };
const kernel = rng.uniform([3, 4, 1, 1]);

/** Each makes a number of x[n, 2] and y[m, 2]. It runs where n = m = 6, and not where n = 2 and m = 5. */
const STEPS = {
  "adds sizes that differ": (b, x, y) => b.add(x, y),
  "multiplies matrices that do not fit": (b, x, y) => b.matmul(b.transpose(x, [1, 0]), y),
  "joins sizes that differ": (b, x, y) => b.concat([x, y], 1),
  "reshapes what does not divide": (b, x) => b.reshape(x, [3, -1]),
  "splits what is too short": (b, x) => b.split(x, 0, [2, 4])[1],
  "slides a window over a smaller image": (b, x) => b.op("conv", [b.unsqueeze(x, [0, 3]), b.constant(kernel)], WINDOW),
};

const INPUTS = { x: "float32[n, 2]", y: "float32[m, 2]", steps: "int64[]" };
const total = (b, x) => b.mean(b.reshape(x, [-1]), [0]);

const LOOPS = {
  scan: (step) =>
    buildModel(INPUTS, (b, { x, y, steps }) => {
      const { carried, stacked } = b.scan({ count: steps, carried: [total(b, y)] }, ({ carried: [scale] }) => {
        const next = total(b, step(b, b.mul(x, scale), y));
        return { carried: [next], stacked: [next] };
      });
      return { last: carried[0], rows: stacked[0] };
    }),
  while: (step) =>
    buildModel(INPUTS, (b, { x, y, steps }) => {
      const { carried } = b.while(b.less(0, steps), [steps, total(b, y)], ([left, scale]) => ({
        condition: b.less(1, left),
        carried: [b.sub(left, 1), total(b, step(b, b.mul(x, scale), y))],
      }));
      return { last: carried[1] };
    }),
};

const feedsOf = (model) =>
  [0, 3, 0, 1].map((steps) => ({
    ...randomFeed(model, steps === 0 ? { n: 2, m: 5 } : { n: 6, m: 6 }, 1 + steps),
    steps: Tensor.scalar("int64", steps),
  }));

describe.each(RUNTIME_TARGETS)("on %s", (target) => {
  describe.each(Object.entries(LOOPS))("a %s of no steps", (_, loop) => {
    it.each(Object.entries(STEPS))("whose body %s", (_, step) => expectRunsOn(target, loop(step), feedsOf(loop(step))));
  });
});

it("a loop whose body suits every size stands in no branch", () => {
  const model = buildModel({ x: "float32[time, batch, 4]", h: "float32[batch, 4]" }, (b, { x, h }) => {
    const loop = b.scan({ count: b.size(x, 0), carried: [h], sliced: [x] }, ({ carried: [state], slices: [row] }) => {
      const next = b.tanh(b.add(row, b.matmul(state, b.constant(rng.uniform([4, 4])))));
      return { carried: [next], stacked: [next] };
    });
    return { rows: loop.stacked[0] };
  });
  const ops = countOps(prepare(model, tfliteTarget.capabilities({})).graph);
  expect(ops).toHaveProperty("while");
  expect(ops).not.toHaveProperty("if");
});
