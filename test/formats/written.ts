/** What the tests of the ONNX and SavedModel writers share. */
import type { Model, Value } from "../../src/graph/graph.js";
import type { Builder } from "../../src/ops/builder/builder.js";
import { interpretModel } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectOutputs, type Feed } from "../harness/tensors.js";
import { weights } from "../ops/case.js";

export async function expectInterpreterAnswers(path: string, model: Model, feeds: readonly Feed[], tolerance?: number) {
  const run = await runFile(path, feeds);
  expectOutputs(
    run.results,
    feeds.map((feed) => interpretModel(model, feed)),
    path,
    tolerance,
  );
  return run;
}

/** An LSTM of 32 units over `x[time, batch, width]`, from zeros. */
export function lstm(
  b: Builder,
  x: Value,
  { reverse = false, mask = undefined as Value | undefined } = {},
): readonly Value[] {
  const shapes = [[Number(x.shape[2]), 128], [32, 128], [128]];
  const parameters = shapes.map((shape) => b.mul(weights(b, shape), 0.2));
  const zeros = b.zeros([x.shape[1], 32], "float32");
  return b.ops("lstm", [x, ...parameters, zeros, zeros, ...(mask ? [mask] : [])], {
    activations: [{ kind: "sigmoid" }, { kind: "tanh" }, { kind: "tanh" }],
    masking: mask ? "repeat" : "none",
    reverse,
    peepholes: false,
    coupled: false,
  });
}

/** A loop over `x[time, batch, 16, 5, 5]` with a convolution of its state. */
export function convolvingLoop(b: Builder, x: Value): Value {
  const window = {
    layout: "channels_first",
    strides: [1, 1],
    dilations: [1, 1],
    pads: [1, 1, 1, 1],
    groups: 1,
  } as const;
  const start = b.zeros(x.shape.slice(1), "float32");
  const kernel = b.mul(weights(b, [16, 16, 3, 3]), 0.1);
  const { stacked } = b.scan(
    { count: b.size(x, 0), carried: [start], sliced: [x] },
    ({ carried: [h], slices: [frame] }) => {
      const next = b.tanh(b.add(b.op("conv", [h, kernel], window), frame));
      return { carried: [next], stacked: [next] };
    },
  );
  return stacked[0];
}
