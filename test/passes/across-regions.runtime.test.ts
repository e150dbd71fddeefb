/** Digits that a later op needs are kept, also where the edge of a loop or a branch lies between the two. */
import { test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { buildModel } from "../harness/models.js";
import { expectRunsOn, RUNTIME_TARGETS } from "./on-targets.js";

const INPUTS = { taken: "bool[]", pixels: "float32[256]", logits: "float32[n, 2]" };

const model = buildModel(INPUTS, (b, { taken, pixels, logits }) => {
  const branch = (then) =>
    b.if(
      taken,
      () => [then()],
      () => [b.neg(pixels)],
    )[0];
  const ramp = () => b.mul(b.clip(b.div(pixels, 200), 0, 1), 200);
  const ratio = () => b.mul(b.div(1, b.add(pixels, 1)), b.add(b.mul(pixels, 3), 3));
  const outerRamp = b.mul(b.clip(b.div(pixels, 100), 0, 1), 100);
  const ones = b.full([2], 1);
  const { stacked } = b.scan(
    { count: b.size(logits, 0), carried: [ones, ones], sliced: [logits] },
    ({ carried: [last, beforeLast], slices: [row] }) => ({
      carried: [b.sigmoid(b.add(row, last)), last],
      stacked: [b.log(beforeLast)],
    }),
  );
  return {
    roundedAfter: b.floor(branch(ramp)),
    roundedInside: branch(() => b.floor(outerRamp)),
    roundedRatio: b.floor(branch(ratio)),
    loggedTwoStepsLater: stacked[0],
  };
});

const feeds = [3, 5].map((n) => ({
  taken: Tensor.of("bool", [], [1]),
  pixels: Tensor.generate("float32", [256], (i) => i),
  logits: Tensor.generate("float32", [n, 2], (i) => -14 - 3 * i),
}));

test.each(RUNTIME_TARGETS)("on %s", (target) => expectRunsOn(target, model, feeds));
