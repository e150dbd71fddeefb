import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, movingAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { ensureLeastRank } from "../../../../ops/recipes/operands.js";
import { Call } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { KerasTensor } from "../settings.js";
import {
  CELL_KINDS,
  type Cell,
  type CellKind,
  convolutionalCell,
  GRU,
  LSTM,
  SIMPLE,
  type Sweep,
  storedWeights,
} from "./cells.js";
import { withBias } from "./core.js";
import { forRanks } from "./families.js";

export const RECURRENT_PARAMETERS = ["sequences", "initial_state"];

/** Keras 2 passes the initial states as further inputs, and Keras 3 by name. */
export function recurrentInputs(call: Call): {
  sequences: KerasTensor;
  initial: KerasTensor[];
  mask: Value | undefined;
} {
  const [sequences, ...further] = call.tensors();
  const initial = call.has("initial_state") ? call.tensors("initial_state") : further;
  // Keras 3 hands over the mask of an input only where it is the call's one tensor.
  const isDropped = call.version.atLeast(3) && initial.length > 0 && !call.has("mask");
  return { sequences, initial, mask: isDropped ? undefined : call.mask };
}

const swapTime = (b: Builder, x: Value) => b.transpose(x, movingAxis(x.rank, 1, 0));

/** [time, batch]: whether the run has come to a step that counts. */
function started(b: Builder, mask: Value, reverse: boolean): Value {
  return b.greater(b.op("cum_sum", [b.cast(mask, "int32")], { axis: 0, exclusive: false, reverse }), 0);
}

/** `x` where `shown`, whose axes are the first of `x`, and otherwise `other`. */
function where(b: Builder, shown: Value, x: Value, other: Value | number): Value {
  return b.select(b.unsqueeze(shown, indices(x.rank).slice(shown.rank)), x, other);
}

/** Runs a stack of cells. Each one finishes the whole sequence before the next begins, which gives the same values. */
function recur(call: Call, cells: readonly ((x: Value) => Cell)[]): KerasTensor[] {
  const { b } = call;
  const inputs = recurrentInputs(call);
  const isTimeMajor = call.flag("time_major");
  const reverse = call.flag("go_backwards");
  const timeFirst = (x: Value) => (isTimeMajor ? x : swapTime(b, x));
  ensureLeastRank(inputs.sequences.value, 3);
  let mask = inputs.mask && timeFirst(inputs.mask);
  if (mask?.rank === 3 && mask.shape[2] === 1) mask = b.squeeze(mask, [2]);
  const masking = call.flag("zero_output_for_mask") ? "zeros" : "repeat";
  const sweep: Sweep = { reverse, mask, masking: mask ? masking : "none" };
  const isGiven = inputs.initial.length > 0;
  const isStateful = call.flag("stateful") && !isGiven;
  if (call.flag("stateful") && isGiven && !call.version.atLeast(3))
    refuse("it is stateful and has an initial state too");

  // At a masked step, early versions gave the first of the states, which is the output only for the last cell.
  const showsState = mask !== undefined && !call.flag("unroll") && !call.since("maskedStepsRepeatOutput");
  const orderMatters = cells.length > 1 && (isGiven || showsState || call.flag("return_state"));
  const isReversed = orderMatters && !call.since("stackedStatesInOrder");
  if (showsState && cells.length > 1 && !isReversed) {
    refuse("at masked steps, its version of Keras gives the first cell's state in place of the last cell's output");
  }

  let y = timeFirst(b.cast(inputs.sequences.value, call.float));
  const unused = [...inputs.initial];
  const runs: { initial: readonly Value[]; final: readonly Value[] }[] = [];
  for (const [index, makeCell] of cells.entries()) {
    const { stateNames, stateShape, run } = makeCell(y);
    const suffixes = stateNames.map((name) => (cells.length > 1 ? `${index}_${name}` : name));
    const kept = isStateful ? suffixes.map((suffix) => call.context.state(suffix, y.dtype, stateShape)) : [];
    const given = isGiven ? unused.splice(isReversed ? -stateNames.length : 0, stateNames.length) : kept;
    ensure(!isGiven || given.length === stateNames.length, "it is given too few states");
    const initial = stateNames.map((_, i) =>
      given[i] ? b.reshape(b.cast(given[i].value, y.dtype), stateShape) : b.zeros(stateShape, y.dtype),
    );
    // Only the last cell's output at a masked step is ever seen, and only if the sequence is returned.
    const isSeen = index === cells.length - 1 && call.flag("return_sequences");
    const [outputs, ...final] = run(initial, mask && !isSeen ? { ...sweep, masking: "zeros" } : sweep);
    for (const [i, { update }] of kept.entries()) update(final[i]);
    runs.push({ initial, final });
    y = outputs;
  }
  ensure(unused.length === 0, "it is given too many states");

  const top = runs[runs.length - 1];
  let [last] = top.final;
  if (mask && masking === "zeros") last = where(b, b.gather(mask, reverse ? 0 : -1), last, 0);
  else if (mask && (isStateful || isGiven)) {
    // Before the first step that counts there is no output to repeat.
    if (showsState) y = where(b, started(b, mask, reverse), y, top.initial[0]);
    else last = where(b, b.reduce("any", mask, [0]), last, 0);
  }
  const sequence = reverse ? b.reverse(timeFirst(y), [isTimeMajor ? 0 : 1]) : timeFirst(y);
  const output = call.flag("return_sequences") ? new KerasTensor(sequence, call.mask) : new KerasTensor(last);
  const states = (isReversed ? runs.toReversed() : runs).flatMap(({ final }) => final);
  return [output, ...(call.flag("return_state") ? states.map((state) => new KerasTensor(state)) : [])];
}

const withOwnCell = (cell: (call: Call, x: Value) => Cell): Definition => ({
  parameters: RECURRENT_PARAMETERS,
  weights: (config) => withBias(config, "kernel", "recurrent_kernel").map((name) => name && `cell/${name}`),
  translate: (call) => recur(call, [(x) => cell(call, x)]),
});

const plain = ({ cell, gates }: CellKind) =>
  withOwnCell((call, x) => cell(call, x, storedWeights(call, "cell/", gates)));

/** cuDNN keeps each gate's matrix transposed in memory, and two sets of biases. Its activations are fixed. */
function cudnn({ cell, gates }: CellKind): Definition {
  const fixed = new Map<string, string | boolean>([
    ["activation", "tanh"],
    ["recurrent_activation", "sigmoid"],
    ["reset_after", true],
  ]);
  return {
    parameters: RECURRENT_PARAMETERS,
    weights: () => ["kernel", "recurrent_kernel", "bias"],
    translate(call) {
      const { b } = call;
      const stored = storedWeights(call, "", gates);
      const transposeGates = (matrix: Value) => {
        const blocks = b.split(matrix, 1, gates).map((block) => b.reshape(block, block.shape.toReversed()));
        return b.transpose(b.concat(blocks, 0), [1, 0]);
      };
      const biases = b.reshape(stored.bias, [2, -1]);
      const weights = {
        kernel: transposeGates(stored.kernel),
        recurrent: transposeGates(stored.recurrent),
        bias: gates === LSTM.gates ? b.sum(biases, [0]) : biases,
      };
      return recur(call, [(x) => cell(new Call(call.context, call.layer, [], fixed), x, weights)]);
    },
  };
}

function generic(call: Call): KerasTensor[] {
  const layers = call.parts("cell").flatMap((cell) => cell.parts.get("cells") ?? cell);
  ensure(layers.length > 0, "it has no cell");
  const calls = layers.map((layer) => new Call(call.context, layer, [], new Map()));
  const cells = calls.map((own) => {
    const { cell, gates } =
      CELL_KINDS.get(own.layer.className) ?? refuse(`${own.layer.className} is not supported as a cell`);
    return (x: Value) => cell(own, x, storedWeights(own, "", gates));
  });
  const outputs = recur(call, cells);
  for (const own of calls) own.refuseUnread();
  return outputs;
}

export const recurrentLayers: Definitions = {
  LSTM: plain(LSTM),
  GRU: plain(GRU),
  SimpleRNN: plain(SIMPLE),
  CuDNNLSTM: cudnn(LSTM),
  CuDNNGRU: cudnn(GRU),
  RNN: {
    parameters: RECURRENT_PARAMETERS,
    parts: (config) => [["cell", config.dict("cell").entries]],
    translate: generic,
  },
  ...forRanks("ConvLSTM#D", (rank) => withOwnCell((call, x) => convolutionalCell(call, x, rank))),
};
