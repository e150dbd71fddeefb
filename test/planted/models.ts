/** The models that faults are planted in. Every dynamic size is called `batch` or `time`. */
import type { Value } from "../../src/graph/graph.js";
import { countOf } from "../../src/graph/tensor.js";
import type { Builder } from "../../src/ops/builder/builder.js";
import { buildModel } from "../harness/models.js";
import { random } from "../harness/tensors.js";

/** Layers with seeded weights, which keep their values near 1. */
function layersOf(b: Builder) {
  const rng = random(7);
  const weights = (shape: number[], fanIn = 3) =>
    b.constant(rng.uniform(shape, -Math.sqrt(3 / fanIn), Math.sqrt(3 / fanIn)));
  const window = (rank: number, stride: number, pad: number) => ({
    layout: "channels_first",
    strides: Array(rank).fill(stride),
    dilations: Array(rank).fill(1),
    pads: Array(2 * rank).fill(pad),
  });
  return {
    weights,
    dense(x: Value, width: number) {
      const depth = x.shape.at(-1);
      return b.add(b.matmul(x, weights([depth, width], depth)), weights([width]));
    },
    conv(x: Value, channels: number, kernel: number, { stride = 1, groups = 1, pad = kernel >> 1 } = {}) {
      const shape = [channels, x.shape[1] / groups, ...Array(x.rank - 2).fill(kernel)];
      const operands = [x, weights(shape, countOf(shape.slice(1))), weights([channels])];
      return b.op("conv", operands, { ...window(x.rank - 2, stride, pad), groups });
    },
    pool: (op: string, x: Value, size: number, stride: number, pad: number) =>
      b.op(op, [x], {
        ...window(2, stride, pad),
        kernel: [size, size],
        ceil: false,
        ...(op === "average_pool" && { includePad: false }),
      }),
    norm(x: Value) {
      const width = x.shape.at(-1);
      return b.op("layer_norm", [x, b.add(weights([width], 30), 1), weights([width])], {
        axis: x.rank - 1,
        epsilon: 1e-5,
      });
    },
  };
}

const model = (inputs: Record<string, string>, body) => () => buildModel(inputs, (b, x) => body(b, x, layersOf(b)));

/** Integer inputs are ids below this. */
export const VOCABULARY = 50;

export const BUILT = {
  classifier: model({ x: "float32[batch, 12]" }, (b, { x }, { dense }) => {
    const hidden = b.op("leaky_relu", [dense(b.clip(dense(x, 16), 0, 6), 16)], { alpha: 0.1 });
    const logits = dense(hidden, 5);
    return { chances: b.op("softmax", [logits], { axis: 1 }), label: b.op("arg_max", [logits], { axis: 1 }) };
  }),

  mobile: model({ image: "float32[batch, 3, 12, 12]" }, (b, { image }, { conv, dense }) => {
    const stem = b.op("hard_swish", [conv(image, 8, 3, { stride: 2 })]);
    const deep = b.clip(conv(stem, 8, 3, { groups: 8 }), 0, 6);
    const squeezed = conv(b.relu(conv(b.mean(deep, [2, 3], true), 4, 1)), 8, 1);
    const gate = b.op("hard_sigmoid", [squeezed], { alpha: 1 / 6, beta: 0.5 });
    return { logits: dense(b.mean(b.add(stem, conv(b.mul(deep, gate), 8, 1)), [2, 3]), 6) };
  }),

  segmenter: model({ image: "float32[batch, 2, 8, 8]" }, (b, { image }, { conv, pool }) => {
    const fine = b.relu(conv(image, 4, 3));
    const coarse = b.op("elu", [conv(pool("max_pool", fine, 2, 2, 0), 4, 3)], { alpha: 1 });
    const spread = b.reshape(b.tile(b.unsqueeze(coarse, [3, 5]), [1, 1, 1, 2, 1, 2]), [-1, 4, 8, 8]);
    const joined = b.concat([fine, pool("average_pool", spread, 3, 1, 1)], 1);
    return { mask: b.sigmoid(conv(joined, 2, 3)) };
  }),

  detector: model({ image: "float32[batch, 3, 8, 8]" }, (b, { image }, { conv }) => {
    const features = conv(b.div(b.sub(image, 0.45), 0.22), 6, 3, { stride: 2 });
    const head = b.reshape(conv(b.mul(features, b.sigmoid(features)), 6, 1), [-1, 6, 16]);
    const [centres, sizes, scores] = b.split(head, 1, 3).map((part) => b.sigmoid(part));
    return { boxes: b.concat([b.mul(centres, 640), b.mul(b.mul(sizes, sizes), 320), scores], 1) };
  }),

  attention: model({ ids: "int64[batch, time]" }, (b, { ids }, { dense, norm, weights }) => {
    const x = b.gather(weights([VOCABULARY, 8], 1), ids);
    const scores = b.mul(b.matmul(dense(x, 8), b.transpose(dense(x, 8), [0, 2, 1])), 8 ** -0.5);
    const places = b.range(b.size(ids, 1));
    const future = b.less(b.unsqueeze(places, [1]), b.unsqueeze(places, [0]));
    const shares = b.op("softmax", [b.select(future, -1e9, scores)], { axis: 2 });
    const attended = norm(b.add(x, b.matmul(shares, dense(x, 8))));
    const fed = dense(b.op("gelu", [dense(attended, 16)], { approximate: false }), 8);
    const banned = b.vector([0, 0, 0, -1e9, 0, -1e9], "float32");
    return { logits: b.add(dense(norm(b.add(attended, fed)), 6), banned) };
  }),

  recurrent: model({ x: "float32[time, batch, 5]" }, (b, { x }, { dense, weights }) => {
    const operands = [x, weights([5, 18], 5), weights([6, 18], 6), weights([18]), b.zeros([x.shape[1], 6], "float32")];
    const activations = [{ kind: "sigmoid" }, { kind: "tanh" }];
    const attrs = { reverse: false, masking: "none", activations, resetAfter: true };
    const [steps, last] = b.ops("gru", [...operands, weights([6])], attrs);
    return { steps: dense(steps, 3), last };
  }),

  smoother: model({ x: "float32[time, batch, 4]" }, (b, { x }, { dense }) => {
    const loop = { count: b.size(x, 0), carried: [b.zeros([x.shape[1], 4], "float32")], sliced: [x] };
    const { stacked } = b.scan(loop, ({ carried: [level], slices: [row] }) => {
      const next = b.add(b.mul(level, 0.8), b.tanh(b.sub(row, dense(level, 4))));
      return { carried: [next], stacked: [b.max(next, row)] };
    });
    return { smooth: stacked[0] };
  }),

  spectrum: model({ audio: "float32[batch, 1, time]" }, (b, { audio }, { conv }) => {
    const [real, imaginary] = b.split(conv(audio, 8, 4, { stride: 2, pad: 2 }), 1, 2);
    const power = b.add(b.mul(real, real), b.mul(imaginary, imaginary));
    const levels = b.op("log", [b.add(power, 1e-3)]);
    return { levels, rising: b.op("cum_sum", [b.tanh(levels)], { axis: 2, exclusive: false, reverse: false }) };
  }),

  faint: model({ x: "float32[batch, 6]" }, (b, { x }, { dense }) => ({
    force: b.mul(dense(b.op("softplus", [dense(x, 10)]), 3), 1e-7),
  })),
};
