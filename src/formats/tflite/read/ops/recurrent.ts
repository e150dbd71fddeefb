/** The fused recurrent ops. Their state lies in variable tensors, which each call reads and then overwrites. */
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { fixedSize } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { ensureRank } from "../../../../ops/recipes/operands.js";
import type { Activation as CellActivation } from "../../../../ops/recurrent.js";
import { roundTo } from "../../../../passes/quantization/grid.js";
import type { Activation } from "../../schema/options.js";
import { activate } from "./elementwise.js";
import { integerLimits, joinRows, LARGEST_GATE } from "./integer-cells.js";
import { project } from "./layers.js";
import type { Operator, Translators } from "./table.js";

interface CellOptions {
  readonly fusedActivationFunction: Activation | "UNKNOWN";
  readonly cellClip?: number;
  readonly projClip?: number;
}

/** One direction. It names inputs of the operator by the position of the first of their kind. */
interface Direction {
  /** [time, batch, width] */
  readonly x: Value;
  readonly weights: number;
  readonly state: number;
  readonly norms?: number;
  /** A second sequence, with weights of its own. */
  readonly extra?: { readonly x: Value; readonly weights: number };
  readonly reverse?: boolean;
}

/** It gives [time, batch, width]. */
type Cell = (node: Operator, options: CellOptions, direction: Direction) => Value;

const squash = (b: Builder, x: Value, kind: CellOptions["fusedActivationFunction"]) =>
  kind === "TANH" ? b.tanh(x) : activate(b, x, kind);

const CORE_ACTIVATIONS: Partial<Record<string, CellActivation>> = { TANH: { kind: "tanh" }, RELU: { kind: "relu" } };

const clipped = (b: Builder, x: Value, limit = 0) => (limit > 0 ? b.clip(x, -limit, limit) : x);

/** The input, and the weights [width, gates · units] that go with it. */
function inputSide(b: Builder, { x, weights, extra }: Direction, gates: (first: number) => Value): [Value, Value] {
  return extra ? [b.concat([x, extra.x], 2), b.concat([gates(weights), gates(extra.weights)], 0)] : [x, gates(weights)];
}

function stateOf(node: Operator, index: number, x: Value, width: Value): Value {
  return node.b.reshape(node.input(index), [x.shape[1], width]);
}

function keepState(node: Operator, first: number, values: readonly Value[]): void {
  for (const [i, value] of values.entries()) node.update(first + i, node.b.reshape(value, node.input(first + i).shape));
}

/**
 * From `weights` on: four matrices for the input and four for the output, three peepholes, four biases, and the
 * projection's matrix and bias. Gates are in the order i, f, c, o. Without weights for i, it is 1 - f.
 */
const lstm: Cell = (node, { fusedActivationFunction: kind, cellClip = 0, projClip }, direction) => {
  const { b } = node;
  const { weights, state, norms, reverse = false } = direction;
  const coupled = !node.optional(weights);
  const gates = coupled ? [1, 2, 3] : [0, 1, 2, 3];
  const joined = (first: number) =>
    joinRows(
      b,
      gates.map((gate) => node.input(first + gate)),
    );
  const matrix = (first: number) => b.transpose(joined(first), [1, 0]);
  const [x, w] = inputSide(b, direction, matrix);
  const r = matrix(weights + 4);
  const bias = joined(weights + 11);
  const start = [
    stateOf(node, state, x, b.size(r, 0)),
    stateOf(node, state + 1, x, b.size(node.input(weights + 1), 0)),
  ];
  const peepholes = [8, 9, 10].map((offset) => node.optional(weights + offset));
  const scales =
    norms !== undefined && node.optional(norms + 1) ? gates.map((gate) => node.input(norms + gate)) : undefined;
  const projection = node.optional(weights + 15);
  const projectionBias = node.optional(weights + 16);
  const limits = integerLimits(node, state);

  const core = CORE_ACTIVATIONS[kind];
  if (core && !limits && !coupled && !scales && !projection && !peepholes[1] && cellClip <= 0) {
    const activations = [{ kind: "sigmoid" } as const, core, core];
    const [y, ...last] = b.ops("lstm", [x, w, r, bias, ...start], {
      reverse,
      masking: "none",
      activations,
      peepholes: false,
      coupled,
    });
    keepState(node, state, last);
    return y;
  }

  // With layer normalisation the bias comes after it.
  const saturated = (sum: Value) => (limits && !scales ? clipped(b, sum, LARGEST_GATE) : sum);
  const inputs = scales ? b.matmul(x, w) : saturated(b.add(b.matmul(x, w), bias));
  const { carried, stacked } = b.scan({ count: b.size(x, 0), carried: start, sliced: [inputs], reverse }, (step) => {
    const [h, c] = step.carried;
    const sums = b.split(saturated(b.add(step.slices[0], b.matmul(h, r))), 1, gates.length);
    const gate = (number: number, peephole?: Value, cell = c) => {
      const i = gates.indexOf(number);
      const sum = peephole ? b.add(sums[i], b.mul(peephole, cell)) : sums[i];
      return scales
        ? b.op("layer_norm", [sum, scales[i], node.input(weights + 11 + number)], { axis: 1, epsilon: 1e-8 })
        : sum;
    };
    const forget = b.sigmoid(gate(1, peepholes[1]));
    const admit = coupled ? b.sub(1, forget) : b.sigmoid(gate(0, peepholes[0]));
    const sum = b.add(b.mul(forget, c), b.mul(admit, squash(b, gate(2), kind)));
    const cell = clipped(b, clipped(b, sum, limits?.cell), cellClip);
    let output = b.mul(b.sigmoid(gate(3, peepholes[2], cell)), squash(b, cell, kind));
    if (projection) output = clipped(b, b.add(project(b, output, projection), projectionBias ?? 0), projClip);
    if (limits) output = roundTo(b, output, limits.output);
    return { carried: [output, cell], stacked: [output] };
  });
  keepState(node, state, carried);
  return stacked[0];
};

/** From `weights` on: the matrices for the input and for the output, and the bias. */
const rnn: Cell = (node, { fusedActivationFunction: kind }, direction) => {
  const { b } = node;
  const { weights, state, reverse = false } = direction;
  const matrix = (index: number) => b.transpose(node.input(index), [1, 0]);
  const [x, w] = inputSide(b, direction, matrix);
  const r = matrix(weights + 1);
  const bias = node.input(weights + 2);
  const start = stateOf(node, state, x, b.size(r, 0));
  const core = CORE_ACTIVATIONS[kind];
  if (core) {
    const [y, last] = b.ops("rnn", [x, w, r, bias, start], { reverse, masking: "none", activations: [core] });
    keepState(node, state, [last]);
    return y;
  }
  const sliced = [b.add(b.matmul(x, w), bias)];
  const { carried, stacked } = b.scan({ count: b.size(x, 0), carried: [start], sliced, reverse }, (step) => {
    const output = squash(b, b.add(step.slices[0], b.matmul(step.carried[0], r)), kind);
    return { carried: [output], stacked: [output] };
  });
  keepState(node, state, carried);
  return stacked[0];
};

/** Swaps the time and the batch, in either direction, unless time comes first anyway. */
function byTime(b: Builder, x: Value, timeMajor: boolean): Value {
  ensureRank(x, 3);
  return timeMajor ? x : b.transpose(x, [1, 0, 2]);
}

type Sequential = Operator & { readonly options: CellOptions & { readonly timeMajor: boolean } };

function sequence(node: Sequential, cell: Cell, positions: Omit<Direction, "x">): Value {
  const { b, options } = node;
  return byTime(
    b,
    cell(node, options, { ...positions, x: byTime(b, node.input(0), options.timeMajor) }),
    options.timeMajor,
  );
}

function oneStep(
  node: Operator & { readonly options: CellOptions },
  cell: Cell,
  positions: Omit<Direction, "x">,
): Value {
  const { b } = node;
  const x = node.input(0);
  ensureRank(x, 2);
  return b.squeeze(cell(node, node.options, { ...positions, x: b.unsqueeze(x, [0]) }), [0]);
}

/** A second sequence with no weights of its own is what the backward direction reads. */
function bidirectional(
  node: Sequential & { readonly options: { readonly mergeOutputs: boolean } },
  cell: Cell,
  extraInput: number,
  sides: readonly (readonly number[])[],
): Value[] {
  const { b, options } = node;
  const [x, second] = [node.input(0), node.optional(extraInput)].map(
    (given) => given && byTime(b, given, options.timeMajor),
  );
  const outputs = sides.map(([weights, state, extraWeights], side) => {
    const extra = second && node.optional(extraWeights + Number(cell === lstm)) && { x: second, weights: extraWeights };
    const own = side === 1 && !extra ? (second ?? x) : x;
    ensure(own, "the input is missing");
    return byTime(b, cell(node, options, { x: own, weights, state, extra, reverse: side === 1 }), options.timeMajor);
  });
  return options.mergeOutputs ? [b.concat(outputs, 2)] : outputs;
}

/** The old cell with one matrix and its state in plain tensors. Gates are in the order i, c, f, o. */
function basicLstm(node: Operator): Value[] {
  // Its kernel always uses tanh, and never clips.
  node.ignore("fusedActivationFunction", "cellClip", "projClip");
  const { b } = node;
  const joined = b.concat([node.input(0), node.input(1)], -1);
  const sums = b.add(project(b, joined, node.input(2)), node.input(3));
  const [admit, candidate, forget, output] = b.split(sums, -1, 4);
  const cell = b.add(b.mul(b.sigmoid(admit), b.tanh(candidate)), b.mul(b.sigmoid(forget), node.input(4)));
  return [b.mul(b.sigmoid(output), b.tanh(cell)), cell, joined, sums];
}

const LSTM_INPUTS = { weights: 1, state: 18, norms: 20 };
const RNN_INPUTS = { weights: 1, state: 4 };

export const recurrentOps: Translators = {
  LSTM: (node) => (node.options.kernelType === "BASIC" ? basicLstm(node) : oneStep(node, lstm, LSTM_INPUTS)),
  UNIDIRECTIONAL_SEQUENCE_LSTM(node) {
    if (node.options.diagonalRecurrentTensors) refuse("diagonal recurrent weights are not supported");
    return sequence(node, lstm, LSTM_INPUTS);
  },
  BIDIRECTIONAL_SEQUENCE_LSTM: (node) =>
    bidirectional(node, lstm, 39, [
      [1, 35, 40],
      [18, 37, 44],
    ]),
  RNN: (node) => oneStep(node, rnn, RNN_INPUTS),
  UNIDIRECTIONAL_SEQUENCE_RNN: (node) => sequence(node, rnn, RNN_INPUTS),
  BIDIRECTIONAL_SEQUENCE_RNN: (node) =>
    bidirectional(node, rnn, 9, [
      [1, 4, 10],
      [5, 8, 11],
    ]),
  /** Each filter keeps its last responses [batch, filter, time], and `rank` filters sum to one unit. */
  SVDF(node, x, featureWeights, timeWeights) {
    const { b, options } = node;
    ensureRank(timeWeights, 2);
    ensure(options.rank > 0, "the rank is not positive");
    const [filters, memory] = timeWeights.shape.map((size) => fixedSize(size, "the size of the weights"));
    const before = b.reshape(node.input(4), [b.size(x, 0), filters, memory]);
    const history = b.concat([b.slice(before, 2, 1), b.unsqueeze(project(b, x, featureWeights), [2])], 2);
    keepState(node, 4, [history]);
    const units = b.sum(b.reshape(b.mul(history, timeWeights), [b.size(x, 0), -1, options.rank * memory]), [2]);
    return squash(b, b.add(units, node.optional(3) ?? 0), options.fusedActivationFunction);
  },
};
