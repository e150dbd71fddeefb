/** LSTM, GRU and RNN, as one core op for each direction. Where the standard is silent, ONNX Runtime decides. */
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize, indices, permute, repeated, unifyShapes } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Activation, RecurrentAttributes } from "../../../../ops/recurrent.js";
import type { OnnxNode, Translator, Translators } from "../node.js";

/** By lower-case name. An activation takes the parameters for which it has a default here. */
const ACTIVATIONS = new Map<string, Activation>([
  ["sigmoid", { kind: "sigmoid" }],
  ["tanh", { kind: "tanh" }],
  ["relu", { kind: "relu" }],
  ["softsign", { kind: "softsign" }],
  ["softplus", { kind: "softplus" }],
  ["affine", { kind: "affine", alpha: 0, beta: 0 }],
  ["leakyrelu", { kind: "leaky_relu", alpha: 0.01 }],
  ["thresholdedrelu", { kind: "thresholded_relu", alpha: 0 }],
  ["scaledtanh", { kind: "scaled_tanh", alpha: 0, beta: 0 }],
  ["hardsigmoid", { kind: "hard_sigmoid", alpha: 0.2, beta: 0.5 }],
  ["elu", { kind: "elu", alpha: 1 }],
]);

export const activationNamed = (name: string): Activation =>
  ACTIVATIONS.get(name.toLowerCase()) ?? refuse(`the activation ${name} is not supported`);

/** LSTM and GRU use up the parameters in order. RNN has one of each for each direction, which is 0 if left out. */
function activationsOf(node: OnnxNode, defaults: readonly string[], directions: number): Activation[] {
  const given = node.strings("activations");
  const names = given?.length ? given : repeated(defaults, directions).flat();
  ensure(names.length >= defaults.length * directions, () => `there are only ${names.length} activations`);
  const [alphas, betas] = ["activation_alpha", "activation_beta"].map((name) => [...(node.floats(name) ?? [])]);
  return names.map((name, i) => {
    const known = activationNamed(name);
    const next = (list: number[], fallback: number) =>
      defaults.length === 1 ? (list[i] ?? 0) : (list.shift() ?? fallback);
    return {
      kind: known.kind,
      ...(known.alpha !== undefined && { alpha: next(alphas, known.alpha) }),
      ...(known.beta !== undefined && { beta: next(betas, known.beta) }),
    };
  });
}

/** One direction's operands, with the gates in the core's order. */
interface Direction {
  readonly index: number;
  readonly hidden: number;
  /** x, w and r. */
  readonly leading: readonly Value[];
  readonly inputBias: Value;
  readonly recurrentBias: Value;
  readonly states: readonly Value[];
  readonly lengths: readonly Value[];
  readonly attrs: RecurrentAttributes;
}

interface Cell {
  /** For each of the core's gates, its place among ONNX's. */
  readonly gates: readonly number[];
  readonly states: number;
  readonly activations: readonly string[];
  run(b: Builder, node: OnnxNode, direction: Direction): readonly Value[];
}

/** W or R, as [directions, gates · hidden, depth]. */
type Matrix = (b: Builder, node: OnnxNode, input: 1 | 2) => Value;

function layer(
  { gates, states, activations, run }: Cell,
  matrix: Matrix = (_, node, input) => node.ranked(input, 3),
): Translator {
  return (b, node) => {
    const direction = node.choice("direction", "forward", "reverse", "bidirectional");
    const directions = direction === "bidirectional" ? 2 : 1;
    const batchFirst = node.flag("layout");
    const swapped = (value: Value) => (batchFirst ? b.transpose(value, [1, 0, 2]) : value);
    const x = swapped(node.ranked(0, 3));
    const w = matrix(b, node, 1);
    const r = matrix(b, node, 2);
    const hidden = node.count(
      "hidden_size",
      node.has("hidden_size") ? undefined : fixedSize(r.shape[2], "the hidden size"),
    );
    const width = gates.length * hidden;
    unifyShapes(w.shape, [directions, width, x.shape[2]]);
    unifyShapes(r.shape, [directions, width, hidden]);
    const bias = node.optional(3) ?? b.zeros([directions, 2 * width], x.dtype);
    const lengths = node.optional(4);
    const initial = indices(states).map((i) => node.optional(5 + i) && swapped(node.ranked(5 + i, 3)));
    const functions = activationsOf(node, activations, directions);
    const clip = node.has("clip") ? node.float("clip") : undefined;
    ensure(clip === undefined || clip > 0, "clip is not positive");
    const reordered = (rows: Value) =>
      gates.every((gate, i) => gate === i) ? rows : b.concat(permute(b.split(rows, 0, gates.length), gates), 0);

    const runs = indices(directions).map((index) => {
      const [inputBias, recurrentBias] = b.split(b.gather(bias, index), 0, 2).map(reordered);
      const [y, ...final] = run(b, node, {
        index,
        hidden,
        leading: [x, ...[w, r].map((weights) => b.transpose(reordered(b.gather(weights, index)), [1, 0]))],
        inputBias,
        recurrentBias,
        states: initial.map((state) => (state ? b.gather(state, index) : b.zeros([x.shape[1], hidden], x.dtype))),
        lengths: lengths ? [lengths] : [],
        attrs: {
          reverse: direction === "reverse" || index === 1,
          masking: lengths ? "lengths" : "none",
          activations: functions.slice(index * activations.length, (index + 1) * activations.length),
          ...(clip !== undefined && { clip }),
        },
      });
      // An empty sequence ends in zeros, and not in its initial state.
      const cleared = (state: Value, i: number) =>
        lengths && initial[i] ? b.select(b.unsqueeze(b.greater(lengths, 0), [1]), state, 0) : state;
      return [y, ...final.map(cleared)];
    });
    const joined = (output: number, axis: number) =>
      b.stack(
        runs.map((results) => results[output]),
        axis,
      );
    const y = batchFirst ? b.transpose(joined(0, 2), [1, 0, 2, 3]) : joined(0, 1);
    return [y, ...indices(states).map((i) => joined(i + 1, batchFirst ? 1 : 0))];
  };
}

const LSTM: Cell = {
  gates: [0, 2, 3, 1],
  states: 2,
  activations: ["Sigmoid", "Tanh", "Tanh"],
  run(b, node, { index, hidden, leading, inputBias, recurrentBias, states, lengths, attrs }) {
    const given = node.optional(7);
    const peepholes = given ? [b.gather(b.reshape(b.gather(given, index), [3, hidden]), b.vector([0, 2, 1]))] : [];
    const operands = [...leading, b.add(inputBias, recurrentBias), ...states, ...peepholes, ...lengths];
    return b.ops("lstm", operands, { ...attrs, peepholes: !!given, coupled: node.flag("input_forget") });
  },
};

/** ONNX Runtime's LSTM of int8 matrices, which are transposed. Their scales and zero points are the inputs from 8 on. */
export const dynamicLstm = layer(LSTM, (b, node, input) => {
  node.roundsActivations();
  const levels = b.cast(node.ranked(input, 3), "float32");
  const [scale, zero] = [6, 7].map((first) =>
    b.reshape(b.cast(node.input(first + 2 * input), "float32"), [levels.shape[0], 1, -1]),
  );
  return b.transpose(b.mul(b.sub(levels, zero), scale), [0, 2, 1]);
});

export const recurrentOps: Translators = {
  LSTM: layer(LSTM),
  GRU: layer({
    gates: [0, 1, 2],
    states: 1,
    activations: ["Sigmoid", "Tanh"],
    run(b, node, { hidden, leading, inputBias, recurrentBias, states, lengths, attrs }) {
      const [ofGates, ofCandidate] = b.split(recurrentBias, 0, [2 * hidden, hidden]);
      const operands = [
        ...leading,
        b.add(inputBias, b.pad(ofGates, [0], [hidden])),
        ...states,
        ofCandidate,
        ...lengths,
      ];
      return b.ops("gru", operands, { ...attrs, resetAfter: node.flag("linear_before_reset") });
    },
  }),
  RNN: layer({
    gates: [0],
    states: 1,
    activations: ["Tanh"],
    run: (b, _, { leading, inputBias, recurrentBias, states, lengths, attrs }) =>
      b.ops("rnn", [...leading, b.add(inputBias, recurrentBias), ...states, ...lengths], attrs),
  }),
};
