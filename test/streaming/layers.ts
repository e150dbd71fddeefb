/** Layers over [batch, time, channels], from which the tests of streaming build their models. */
import { weights } from "../quantization/layers.js";

const TIME = 1;

const window = ({ stride = 1, dilation = 1, pads = [0, 0] }) => ({
  layout: "channels_last",
  strides: [stride],
  dilations: [dilation],
  pads,
});

export function conv(b, x, channels: number, kernel: number, options = {}) {
  const depth = x.shape[2];
  const operands = [x, weights(b, [channels, kernel, depth], kernel * depth), weights(b, [channels])];
  return b.op("conv", operands, { ...window(options), groups: 1 });
}

export const causal = (b, x, channels: number, kernel: number, { stride = 1, dilation = 1 } = {}) =>
  conv(b, x, channels, kernel, { stride, dilation, pads: [(kernel - 1) * dilation, 0] });

export const centred = (b, x, channels: number, kernel: number, dilation = 1) =>
  conv(b, x, channels, kernel, { dilation, pads: [(kernel >> 1) * dilation, (kernel >> 1) * dilation] });

export function transposed(b, x, channels: number, kernel: number, { outputPadding = 0, ...options } = {}) {
  const depth = x.shape[2];
  const operands = [x, weights(b, [depth, kernel, channels], depth), weights(b, [channels])];
  return b.op("conv_transpose", operands, { ...window(options), groups: 1, outputPadding: [outputPadding] });
}

export const pool = (b, op: string, x, kernel: number, { ceil = false, includePad = false, ...options } = {}) =>
  b.op(op, [x], { ...window(options), kernel: [kernel], ceil, ...(op === "average_pool" && { includePad }) });

export const pad = (b, x, before: number, after: number, fill = 0, mode = "constant") =>
  b.pad(x, [0, before, 0], [0, after, 0], fill, mode);

export const enlarge = (b, x, factor: number, mode: string, coordinates: string) =>
  b.op("resize", [x, b.dims([b.mul(b.size(x, TIME), factor)])], { axes: [TIME], mode, coordinates, rounding: "floor" });

export const swapped = (b, x) => b.transpose(x, [1, 0, 2]);

/** Gives the rows, and the last states. */
export function recurrent(b, op: "lstm" | "gru", x, hidden: number, options = {}) {
  const { reverse = false, learnt = false, masking = "none", mask = [], first = undefined } = options;
  const gates = hidden * (op === "lstm" ? 4 : 3);
  const shape = [x.shape[0], hidden];
  const start = first ?? (learnt ? b.broadcast(weights(b, [hidden]), shape) : b.zeros(shape, "float32"));
  const matrices = [x.shape[2], hidden].map((rows) => weights(b, [rows, gates], rows));
  const operands = [swapped(b, x), ...matrices, weights(b, [gates]), start];
  const activations = [{ kind: "sigmoid" }, { kind: "tanh" }, { kind: "tanh" }];
  const [rows, ...last] =
    op === "lstm"
      ? b.ops(op, [...operands, start, ...mask], { reverse, masking, activations, peepholes: false, coupled: false })
      : b.ops(op, [...operands, weights(b, [hidden]), ...mask], {
          reverse,
          masking,
          activations: activations.slice(0, 2),
          resetAfter: true,
        });
  return [swapped(b, rows), ...last];
}

/** A running average, which is no known cell. */
export function smoothed(b, x) {
  const first = b.full([x.shape[0], x.shape[2]], 0.5);
  const loop = b.scan({ count: b.size(x, TIME), carried: [first], sliced: [swapped(b, x)] }, (step) => {
    const next = b.add(b.mul(step.carried[0], 0.8), b.abs(step.slices[0]));
    return { carried: [next], stacked: [b.div(step.slices[0], next)] };
  });
  return [swapped(b, loop.stacked[0]), loop.carried[0]];
}

/** [batch, frames, length · channels] */
export function frames(b, x, length: number, hop: number) {
  const count = b.add(b.floorDiv(b.sub(b.size(x, TIME), length), hop), 1);
  const positions = b.add(b.unsqueeze(b.mul(b.range(count), hop), [1]), b.range(length));
  const cut = b.gather(x, positions, TIME);
  return b.reshape(cut, [x.shape[0], cut.shape[1], length * x.shape[2]]);
}
