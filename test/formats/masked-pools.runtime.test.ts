/** A maximum of nothing but masked elements is -∞, which a model may test for. */
import { test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { buildModel, randomFeed } from "../harness/models.js";
import { expectRunsOn, RUNTIME_TARGETS } from "../passes/on-targets.js";

const POOL = {
  layout: "channels_first",
  kernel: [2, 2],
  strides: [2, 2],
  dilations: [1, 1],
  pads: [0, 0, 0, 0],
  ceil: false,
};

const model = buildModel({ x: "float32[n, 32, 4, 4]", kept: "bool[4, 4]" }, (b, { x, kept }) => ({
  replaced: b.op("max_pool", [b.select(kept, x, -Infinity)], POOL),
  shifted: b.op("max_pool", [b.add(x, b.select(kept, b.scalar(0, "float32"), -Infinity))], POOL),
}));

const feeds = [1, 3].map((n) => ({
  ...randomFeed(model, { n }, n),
  kept: Tensor.generate("bool", [4, 4], (i) => i < 3 * n),
}));

test.each(RUNTIME_TARGETS)("on %s", (target) => expectRunsOn(target, model, feeds));
