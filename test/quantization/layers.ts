/** Small float graphs, one or two for each kernel that a target has in integers. */
import { Tensor } from "../../src/graph/tensor.js";
import { buildModel } from "../harness/models.js";
import { random } from "../harness/tensors.js";

const rng = random(16);

/** Weights that keep the size of what a layer gives near that of what it takes. */
export function weights(b, shape: number[], terms = 1) {
  const { numeric } = rng.tensor(shape, "float32");
  return b.constant(Tensor.generate("float32", shape, (i) => numeric[i] / Math.sqrt(terms)));
}

const window = (pad: number, stride = 1, dilation = 1) => ({
  layout: "channels_last",
  strides: [stride, stride],
  dilations: [dilation, dilation],
  pads: [pad, pad, pad, pad],
});

export function conv(b, x, channels: number, { kernel = 3, groups = 1, stride = 1, dilation = 1 } = {}) {
  const depth = x.shape[3] / groups;
  const operands = [x, weights(b, [channels, kernel, kernel, depth], kernel * kernel * depth), weights(b, [channels])];
  return b.op("conv", operands, { ...window(dilation * (kernel >> 1), stride, dilation), groups });
}

export const dense = (b, x, width: number) =>
  b.add(b.matmul(x, weights(b, [x.shape.at(-1), width], x.shape.at(-1))), weights(b, [width]));

export function recurrent(b, op: "lstm" | "gru", x, hidden: number, { reverse = false, state = undefined } = {}) {
  const gates = hidden * (op === "lstm" ? 4 : 3);
  const zeros = b.zeros([x.shape[1], hidden], "float32");
  const operands = [x, ...[x.shape[2], hidden].map((rows) => weights(b, [rows, gates], rows)), weights(b, [gates])];
  const activations = [{ kind: "sigmoid" }, { kind: "tanh" }, { kind: "tanh" }];
  const common = { reverse, masking: "none" };
  return op === "lstm"
    ? b.ops(op, [...operands, ...(state ?? [zeros, zeros])], {
        ...common,
        activations,
        peepholes: false,
        coupled: false,
      })
    : b.ops(op, [...operands, zeros, weights(b, [hidden])], {
        ...common,
        activations: activations.slice(0, 2),
        resetAfter: true,
      });
}

const pool = (b, op, x, pad: number, kernel = 3) =>
  b.op(op, [x], {
    ...window(pad, 2),
    kernel: [kernel, kernel],
    ceil: false,
    ...(op === "average_pool" && { includePad: false }),
  });

const resize = (b, x, mode: string, coordinates: string) =>
  b.op("resize", [x, b.vector([12, 12])], { axes: [1, 2], mode, coordinates, rounding: "floor" });

const positive = (b, x) => b.add(b.sigmoid(x), 0.5);

const ON_IMAGES = {
  convolution: (b, x) => b.relu(conv(b, x, 8)),
  "strided convolution": (b, x) => b.clip(conv(b, x, 5, { stride: 2 }), 0, 6),
  "far strided convolution": (b, x) => conv(b, x, 5, { kernel: 5, stride: 4 }),
  "dilated convolution": (b, x) => conv(b, x, 8, { dilation: 2 }),
  "depthwise convolution": (b, x) => conv(b, x, 8, { groups: 8 }),
  "depthwise convolution with a multiplier": (b, x) => conv(b, x, 16, { groups: 8 }),
  "grouped convolution": (b, x) => conv(b, x, 8, { groups: 2 }),
  "transposed convolution": (b, x) =>
    b.relu(
      b.op("conv_transpose", [x, weights(b, [8, 4, 4, 4], 32), weights(b, [4])], {
        ...window(1, 2),
        groups: 1,
        outputPadding: [0, 0],
      }),
    ),
  "dense layer": (b, x) => b.relu(dense(b, b.reshape(x, [1, -1]), 40)),
  "dense layer on rows": (b, x) => dense(b, b.reshape(x, [2, 18, 8]), 12),
  "product of activations": (b, x) => b.matmul(b.reshape(x, [2, 18, 8]), b.reshape(b.tanh(x), [2, 8, 18])),
  sum: (b, x) => b.relu(b.add(x, b.tanh(x))),
  difference: (b, x) => b.sub(x, b.mean(x, [1, 2], true)),
  product: (b, x) => b.mul(x, b.sigmoid(b.mean(x, [1, 2], true))),
  "constant operands": (b, x) => b.sub(b.mul(b.tanh(x), weights(b, [8])), 0.3),
  bounds: (b, x) => b.min(b.max(x, b.neg(b.abs(x))), 0.5),
  relu: (b, x) => b.relu(x),
  relu6: (b, x) => b.clip(b.concat([x, b.mul(x, 9)], 3), 0, 6),
  "leaky relu": (b, x) => b.op("leaky_relu", [x], { alpha: 0.2 }),
  prelu: (b, x) => b.op("prelu", [x, weights(b, [8])]),
  "hard swish": (b, x) => b.op("hard_swish", [b.mul(x, 3)]),
  "hard sigmoid": (b, x) => b.op("hard_sigmoid", [b.mul(x, 3)], { alpha: 0.2, beta: 0.5 }),
  swish: (b, x) => b.mul(x, b.sigmoid(x)),
  gelu: (b, x) => b.op("gelu", [b.mul(x, 2)], { approximate: false }),
  softmax: (b, x) => b.op("softmax", [b.mul(x, 3)], { axis: 3 }),
  "exponential and logarithm": (b, x) => b.concat([b.exp(b.tanh(x)), b.log(positive(b, x))], 3),
  "inverse root": (b, x) => b.op("rsqrt", [positive(b, b.mul(x, 4))]),
  "layer normalisation": (b, x) =>
    b.op("layer_norm", [x, weights(b, [8]), weights(b, [8])], { axis: 3, epsilon: 1e-3 }),
  "max pool": (b, x) => pool(b, "max_pool", x, 1),
  "average pool": (b, x) => pool(b, "average_pool", x, 0, 2),
  "mean over an image": (b, x) => b.mean(x, [1, 2]),
  "mean over steps": (b, x) => b.mean(b.reshape(x, [4, 1, 72]), [0]),
  "sum over channels": (b, x) => b.sum(x, [3], true),
  extremes: (b, x) => b.sub(b.reduce("max", x, [1], true), b.reduce("min", x, [2], true)),
  "nearest resize": (b, x) => resize(b, x, "nearest", "asymmetric"),
  "bilinear resize": (b, x) => resize(b, x, "linear", "half_pixel"),
  transposition: (b, x) => b.transpose(x, [0, 3, 1, 2]),
  slices: (b, x) => b.slice(b.slice(x, 3, 1, 8, 2), 1, 1, 6, 2),
  "split and join": (b, x) =>
    b.concat([...b.split(x, 3, 2).toReversed(), ...b.split(b.tanh(x), 3, [3, 5]).toReversed()], 3),
  reversal: (b, x) => b.reverse(x, [1]),
  padding: (b, x) => b.pad(b.pad(x, [0, 1, 0, 0], [0, 0, 1, 2]), [0, 0, 1, 0], [0, 1, 0, 0], 0.25),
  "mirrored padding": (b, x) => b.pad(x, [0, 1, 2, 0], [0, 1, 0, 0], undefined, "reflect"),
  tiles: (b, x) => b.tile(x, [1, 2, 1, 1]),
  "pixel shuffle": (b, x) => b.op("depth_to_space", [x], { block: 2, layout: "channels_last" }),
  lstm: (b, x) => recurrent(b, "lstm", b.reshape(x, [12, 1, 24]), 16)[0],
  "backward gru": (b, x) => recurrent(b, "gru", b.reshape(x, [6, 2, 24]), 16, { reverse: true })[0],
};

/** Each starts with a layer, so that the op under test gets integers. */
export const LAYERS = Object.entries(ON_IMAGES).map(
  ([name, build]) =>
    [
      name,
      buildModel({ x: "float32[1, 6, 6, 4]" }, (b, { x }) => ({ y: build(b, conv(b, x, 8, { kernel: 1 })) })),
    ] as const,
);
