/**
 * cuDNN's stacked recurrent layers. `params` is one vector. It holds, for each layer and direction, the input kernel
 * [gates·H, I] and the recurrent kernel [gates·H, H]; and after all of those, two biases [gates·H] for each.
 */

import { ensure, refuse } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { fixedSize, indices } from "../../../graph/shape.js";
import { countOf } from "../../../graph/tensor.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { ensureRank } from "../../../ops/recipes/operands.js";
import type { Activation, RecurrentAttributes } from "../../../ops/recurrent.js";
import { type Context, positional, type Translator, type Translators } from "./translator.js";

interface Layer {
  readonly x: Value;
  /** Both [inputs, gates·H]. */
  readonly kernels: readonly Value[];
  readonly biases: readonly Value[];
  readonly state: readonly Value[];
  readonly lengths: readonly Value[];
}

interface Mode {
  readonly gates: number;
  readonly states: number;
  run(b: Builder, layer: Layer, attrs: Omit<RecurrentAttributes, "activations">): readonly Value[];
}

const activations = (...kinds: Activation["kind"][]) => kinds.map((kind) => ({ kind }));

const simple = (kind: Activation["kind"]): Mode => ({
  gates: 1,
  states: 1,
  run: (b, { x, kernels, biases, state, lengths }, attrs) =>
    b.ops("rnn", [x, ...kernels, b.add(biases[0], biases[1]), ...state, ...lengths], {
      ...attrs,
      activations: activations(kind),
    }),
});

const lstm: Mode = {
  gates: 4,
  states: 2,
  run: (b, { x, kernels, biases, state, lengths }, attrs) =>
    b.ops("lstm", [x, ...kernels, b.add(biases[0], biases[1]), ...state, ...lengths], {
      ...attrs,
      activations: activations("sigmoid", "tanh", "tanh"),
      peepholes: false,
      coupled: false,
    }),
};

/** cuDNN's gates are r, z, n. */
const gru: Mode = {
  gates: 3,
  states: 1,
  run(b, { x, kernels, biases, state, lengths }, attrs) {
    const swapped = kernels.map((kernel) => {
      const [r, z, n] = b.split(kernel, 1, 3);
      return b.concat([z, r, n], 1);
    });
    const [[r, z, n], [hr, hz, hn]] = biases.map((bias) => b.split(bias, 0, 3));
    const bias = b.concat([b.add(z, hz), b.add(r, hr), n], 0);
    const cell = { ...attrs, activations: activations("sigmoid", "tanh"), resetAfter: true };
    return b.ops("gru", [x, ...swapped, bias, ...state, hn, ...lengths], cell);
  },
};

const MODES = new Map(Object.entries({ lstm, gru, rnn_tanh: simple("tanh"), rnn_relu: simple("relu") }));

function modeOf({ attrs }: Context): Mode {
  if (attrs.string("input_mode", "linear_input") !== "linear_input")
    refuse("only the input_mode linear_input is supported");
  if (attrs.int("num_proj", 0) !== 0) refuse("num_proj is not supported");
  const name = attrs.string("rnn_mode", "lstm");
  return MODES.get(name) ?? refuse(`the rnn_mode ${name} is not supported`);
}

const cudnnRnn = positional((node, input, h, c, params, ...lengths) => {
  const { b, attrs } = node;
  for (const operand of [input, h]) ensureRank(operand, 3);
  ensureRank(params, 1);
  const mode = modeOf(node);
  const dropout = attrs.float("dropout", 0);
  if (attrs.bool("is_training", true) && dropout > 0) refuse("dropout while training is not supported");
  const arranged = (x: Value) => (attrs.bool("time_major", true) ? x : b.transpose(x, [1, 0, 2]));
  const initial = [h, c].slice(0, mode.states).map(arranged);
  const count = fixedSize(initial[0].shape[0], "the number of layers");
  const hidden = fixedSize(h.shape[2], "the hidden size");
  // The kernel hands such states to cuDNN untransposed, which is not what the op's documentation says.
  if (count > 1 && !attrs.bool("time_major", true)) refuse("several layers or directions need time_major");
  const directions = attrs.choice("direction", "unidirectional", "bidirectional") === "bidirectional" ? 2 : 1;
  const width = fixedSize(input.shape[2], "the input's width");
  const rows = mode.gates * hidden;
  const size = fixedSize(params.shape[0], "the size of params");
  ensure(count > 0 && count % directions === 0 && count <= size, "the states do not suit the directions or params");

  let offset = 0;
  const take = (...shape: number[]) => {
    offset += countOf(shape);
    ensure(offset <= size, "params is too short");
    return b.reshape(b.slice(params, 0, offset - countOf(shape), offset), shape);
  };
  const kernels = indices(count).map((index) =>
    [index < directions ? width : directions * hidden, hidden].map((columns) =>
      b.transpose(take(rows, columns), [1, 0]),
    ),
  );
  const biases = indices(count).map(() => [take(rows), take(rows)]);

  let x = arranged(input);
  const finals: (readonly Value[])[] = [];
  for (let first = 0; first < count; first += directions) {
    const results = indices(directions).map((direction) => {
      const index = first + direction;
      const layer = {
        x,
        kernels: kernels[index],
        biases: biases[index],
        state: initial.map((all) => b.gather(all, index)),
        lengths,
      };
      return mode.run(b, layer, { reverse: direction === 1, masking: lengths.length > 0 ? "lengths" : "none" });
    });
    x = b.concat(
      results.map(([y]) => y),
      2,
    );
    finals.push(...results.map((result) => result.slice(1)));
  }
  const [lastH, lastC] = initial.map((_, which) =>
    arranged(
      b.stack(
        finals.map((state) => state[which]),
        0,
      ),
    ),
  );
  return { output: arranged(x), output_h: lastH, ...(lastC && { output_c: lastC }) };
});

/** The kernels and the biases come in the order that `params` has. */
const canonicalToParams: Translator = (node) => {
  const { b, inputs } = node;
  modeOf(node);
  return b.concat(
    inputs.slice(3).map((part) => b.reshape(part, [-1])),
    0,
  );
};

export const cudnnTranslators: Translators = {
  CudnnRNN: cudnnRnn,
  CudnnRNNV2: cudnnRnn,
  CudnnRNNV3: cudnnRnn,
  CudnnRNNCanonicalToParams: canonicalToParams,
  CudnnRNNCanonicalToParamsV2: canonicalToParams,
};
