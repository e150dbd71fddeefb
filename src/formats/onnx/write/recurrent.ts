/** The fused LSTM, GRU and RNN, each in one direction and with time first. */
import * as D from "../../../graph/dim.js";
import { type Node, splatOf, Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Activation, RecurrentOp } from "../../../ops/recurrent.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { dynamicWeights } from "./dynamic.js";
import { SINGLE, squeeze, stackOfOne } from "./entries.js";
import type { Attributes, Entry, GraphWriter, Table } from "./graph-writer.js";

/** ONNX's name, and how many of alpha and beta the function takes. */
const ACTIVATIONS: Record<Activation["kind"], readonly [string, number]> = {
  sigmoid: ["Sigmoid", 0],
  tanh: ["Tanh", 0],
  relu: ["Relu", 0],
  softsign: ["Softsign", 0],
  softplus: ["Softplus", 0],
  leaky_relu: ["LeakyRelu", 1],
  thresholded_relu: ["ThresholdedRelu", 1],
  elu: ["Elu", 1],
  affine: ["Affine", 2],
  scaled_tanh: ["ScaledTanh", 2],
  hard_sigmoid: ["HardSigmoid", 2],
};

/** `gates` says which of our gates stands in each of ONNX's places. */
const CELLS = {
  lstm: { type: "LSTM", gates: [0, 3, 1, 2], defaults: "Sigmoid,Tanh,Tanh" },
  gru: { type: "GRU", gates: [0, 1, 2], defaults: "Sigmoid,Tanh" },
  rnn: { type: "RNN", gates: [0], defaults: "Tanh" },
};
const PEEPHOLE_ORDER = [0, 2, 1];
export const DYNAMIC_LSTM = { type: "DynamicQuantizeLSTM", domain: "com.microsoft", version: 1 };

function activationAttributes({ op, attrs: { activations } }: Node<RecurrentOp>): Attributes {
  const names = activations.map(({ kind }) => ACTIVATIONS[kind][0]);
  if (names.join() === CELLS[op].defaults) return {};
  // ONNX Runtime's RNN reads both lists whether or not the function takes them.
  const list = (key: "alpha" | "beta", place: number) => {
    const floats = activations
      .filter(({ kind }) => op === "rnn" || ACTIVATIONS[kind][1] > place)
      .map((f) => f[key] ?? 0);
    return floats.length > 0 ? { floats } : undefined;
  };
  return { activations: { strings: names }, activation_alpha: list("alpha", 0), activation_beta: list("beta", 1) };
}

function inGateOrder(b: Builder, x: Value, gates: readonly number[]): Value {
  const parts = b.split(x, -1, gates.length);
  return b.concat(
    gates.map((gate) => parts[gate]),
    -1,
  );
}

/** Without lengths, ONNX Runtime aborts on a sequence of no steps, or leaves the final states unset. */
function lengthsOf(w: GraphWriter, { inputs, attrs }: Node<RecurrentOp>): Value | undefined {
  const [x] = inputs;
  const timeOf = (b: Builder, steps: Value) => b.cast(b.size(steps, 0), "int32");
  if (attrs.masking === "lengths") {
    return w.build([x, ...inputs.slice(-1)], (b, steps, n) => b.min(b.relu(b.cast(n, "int32")), timeOf(b, steps)));
  }
  const [time, batch] = x.shape;
  if (D.atMost(1, time)) return undefined;
  const key = `${batch} lengths of ${time}`;
  return w.once(key, () => w.build([x], (b, steps) => b.full([steps.shape[1]], timeOf(b, steps))));
}

function write(w: GraphWriter, node: Node<RecurrentOp>): void {
  const { inputs, outputs, attrs } = node;
  const [x, input, recurrence, bias, ...rest] = inputs;
  const [y, ...finals] = outputs;
  const { type, gates } = CELLS[node.op];
  const initial = rest.slice(0, finals.length);
  const extra = rest[finals.length];
  const hidden = Number(y.shape[2]);

  const stored = [input, recurrence].flatMap((matrix) => dynamicWeights(matrix) ?? []);
  const inOrder = (values: Value) => w.build([values], (b, v) => b.unsqueeze(inGateOrder(b, v, gates), [0]));
  const turned = (matrix: Value) =>
    w.build([matrix], (b, m) => b.unsqueeze(b.transpose(inGateOrder(b, m, gates), [1, 0]), [0]));
  // The dynamic kernel takes its matrices as they are here, and their scales and zero points last.
  const matrices = stored.length > 0 ? stored.map(({ levels }) => inOrder(levels)) : [input, recurrence].map(turned);
  const scalings = stored.flatMap(({ scales }) => [inOrder(scales), Tensor.generate("int8", [1, 4 * hidden], () => 0)]);
  // The biases of the input, then those of the recurrence, of which only the GRU's last is not part of the former.
  const biases = w.build(node.op === "gru" ? [bias, extra] : [bias], (b, first, last) => {
    const second = last ? b.pad(last, [2 * hidden], [0]) : b.zeros(first.shape, first.dtype);
    return b.unsqueeze(b.concat([inGateOrder(b, first, gates), second], 0), [0]);
  });
  const peepholes =
    node.op === "lstm" && node.attrs.peepholes
      ? w.build([extra], (b, p) => b.reshape(b.gather(p, b.vector(PEEPHOLE_ORDER)), [1, 3 * hidden]))
      : undefined;
  const lengths = lengthsOf(w, node);
  const states = initial.map((state) => (splatOf(state) === 0 ? undefined : stackOfOne(w, state)));

  const stacked = finals.map(({ dtype, shape }) => new Value({ dtype, shape: [1, ...shape] }));
  const sequence = new Value({ dtype: y.dtype, shape: y.shape.toSpliced(1, 0, 1) });
  const operands = [x, ...matrices, biases, lengths, states[0], states[1], peepholes, ...scalings];
  w.emit(stored.length > 0 ? DYNAMIC_LSTM : type, operands, [sequence, ...stacked], {
    hidden_size: hidden,
    direction: attrs.reverse ? "reverse" : undefined,
    clip: attrs.clip === undefined ? undefined : { float: attrs.clip },
    input_forget: (node.op === "lstm" && node.attrs.coupled) || undefined,
    linear_before_reset: (node.op === "gru" && node.attrs.resetAfter) || undefined,
    ...activationAttributes(node),
  });
  squeeze(w, sequence, [1], y);
  for (const i of indices(finals.length)) {
    if (lengths && states[i]) {
      // ONNX Runtime gives zeros for a sequence of no steps, where the initial state belongs.
      const empty = w.build([lengths], (b, n) => b.unsqueeze(b.equal(n, 0), [1]));
      w.emit("Where", [empty, initial[i], w.build([stacked[i]], (b, state) => b.squeeze(state, [0]))], [finals[i]]);
    } else squeeze(w, stacked[i], [0], finals[i]);
  }
}

const fused = <K extends RecurrentOp>(): Entry<K> => ({
  dtypes: SINGLE,
  when: ({ attrs }) => attrs.masking === "none" || attrs.masking === "lengths",
  write: (w, node) => write(w, node as Node<RecurrentOp>),
});

export const recurrentOps: Table = { lstm: fused(), gru: fused(), rnn: fused() };

/**
 * The fused ops take lengths, and no mask. So the valid steps of each sequence move to its front, in order:
 *
 *     x = [· a b · c]   →   [a b c · ·], length 3   →   y' = [A B C 0 0]   →   y = [0 A B 0 C], or [0 A B B C]
 */
export const packValidSteps: Lowering = (b, call) => {
  if (call.op !== "lstm" && call.op !== "gru" && call.op !== "rnn") return undefined;
  const { masking, reverse } = call.attrs;
  const [x, ...rest] = call.inputs;
  const mask = rest.pop();
  if (!mask || (masking !== "zeros" && masking !== "repeat") || x.dtype === "float64") return undefined;

  const [time, batch] = mask.shape;
  const valid = b.cast(mask, "int64");
  const earlier = b.op("cum_sum", [valid], { axis: 0, exclusive: true, reverse: false });
  const lengths = b.sum(valid, [0]);
  const place = b.select(mask, earlier, b.add(lengths, b.sub(b.unsqueeze(b.range(time), [1]), earlier)));
  const pairs = (steps: Value) => b.stack([steps, b.broadcast(b.range(batch), mask.shape)], 2);
  const packed = b.op("scatter_nd", [x, pairs(place), x], { reduction: "replace", negative: false });
  const [y, ...states] = b.emit({
    ...call,
    inputs: [packed, ...rest, lengths],
    attrs: { ...call.attrs, masking: "lengths" },
  } as typeof call);
  // A step with no valid one before it reads past the length, or at -1, the last step: there are zeros in both places.
  const lastValid = () => (reverse ? earlier : b.sub(b.add(earlier, valid), 1));
  const source = masking === "zeros" ? place : lastValid();
  return [b.op("gather_nd", [y, pairs(source)], { batchDims: 0, negative: true }), ...states];
};
