// What happens in one step of each kind of recurrent layer. Sequences have time first here.
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, type Shape } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Activation, RecurrentAttributes } from "../../../../ops/recurrent.js";
import { channelAxis } from "../../../../ops/windows.js";
import type { Call } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { activate, activationName, hardSigmoid } from "./activations.js";
import { convolve, denseWindow, windowOf } from "./convolution.js";
import { withBias } from "./core.js";
import { forEach } from "./families.js";

/** How a sequence is run through. `mask` is [time, batch], and for images may have their axes too. */
export interface Sweep extends Pick<RecurrentAttributes, "reverse" | "masking"> {
  readonly mask: Value | undefined;
}

/** A cell that has been given its input. */
export interface Cell {
  readonly stateNames: readonly string[];
  readonly stateShape: Shape;
  /** Gives the outputs in the order of the input, and then the last states. */
  run(initial: readonly Value[], sweep: Sweep): readonly Value[];
}

export interface CellWeights {
  readonly kernel: Value;
  readonly recurrent: Value;
  readonly bias: Value;
}

/** A loop whose `step` gives the next states, with the output first. */
function scanSteps(
  b: Builder,
  projected: Value,
  initial: readonly Value[],
  { reverse, masking, mask }: Sweep,
  step: (input: Value, states: readonly Value[]) => Value[],
): Value[] {
  const blank = b.zeros(initial[0].shape, projected.dtype);
  const sliced = mask ? [projected, b.unsqueeze(mask, indices(projected.rank).slice(mask.rank))] : [projected];
  const carried = masking === "repeat" ? [...initial, blank] : initial;
  const loop = b.scan(
    { count: b.size(projected, 0), carried, sliced, reverse },
    ({ carried, slices: [input, counts] }) => {
      const next = step(input, carried);
      if (!counts) return { carried: next, stacked: [next[0]] };
      const kept = carried.map((state, i) => b.select(counts, next[i] ?? next[0], state));
      return { carried: kept, stacked: [kept[next.length] ?? b.select(counts, next[0], 0)] };
    },
  );
  return [...loop.stacked, ...loop.carried.slice(0, initial.length)];
}

function lstmStep(call: Call, gates: Value, axis: number, c: Value): Value[] {
  const { b } = call;
  const [i, f, g, o] = b.split(gates, axis, 4);
  const open = (z: Value) => activate(call, z, "recurrent_activation");
  const next = b.add(b.mul(open(f), c), b.mul(open(i), activate(call, g)));
  return [b.mul(open(o), activate(call, next)), next];
}

/** The named activations in the terms of the core's recurrent ops, if these have them all. */
function coreActivations(call: Call, ...keys: string[]): Activation[] | undefined {
  const known = new Map<string, Activation>([
    ...(["sigmoid", "tanh", "relu", "softsign", "softplus"] as const).map((kind) => [kind, { kind }] as const),
    ["linear", { kind: "affine", alpha: 1, beta: 0 }],
    ["elu", { kind: "elu", alpha: 1 }],
    ["leaky_relu", { kind: "leaky_relu", alpha: 0.2 }],
    ["hard_sigmoid", { kind: "hard_sigmoid", ...hardSigmoid(call.version) }],
  ]);
  const found = keys.flatMap((key) => known.get(activationName(call, key)) ?? []);
  return found.length === keys.length ? found : undefined;
}

export function storedWeights(call: Call, prefix: string, gates: number): CellWeights {
  const units = call.int("units");
  return {
    kernel: call.weight(`${prefix}kernel`, [undefined, gates * units]),
    recurrent: call.weight(`${prefix}recurrent_kernel`, [units, gates * units]),
    bias: call.optionalWeight(`${prefix}bias`) ?? call.b.zeros([gates * units], call.float),
  };
}

export interface CellKind {
  readonly gates: number;
  cell(call: Call, x: Value, weights: CellWeights): Cell;
}

const maskOperand = ({ mask }: Sweep) => (mask ? [mask] : []);
const attributesOf = ({ reverse, masking }: Sweep, activations: Activation[]) => ({ reverse, masking, activations });

export const LSTM: CellKind = {
  gates: 4,
  cell: (call, x, { kernel, recurrent, bias }) => ({
    stateNames: ["h", "c"],
    stateShape: [x.shape[1], recurrent.shape[0]],
    run(initial, sweep) {
      const { b } = call;
      const activations = coreActivations(call, "recurrent_activation", "activation", "activation");
      if (activations) {
        const attrs = { ...attributesOf(sweep, activations), peepholes: false, coupled: false };
        return b.ops("lstm", [x, kernel, recurrent, bias, ...initial, ...maskOperand(sweep)], attrs);
      }
      return scanSteps(b, b.add(b.matmul(x, kernel), bias), initial, sweep, (input, [h, c]) =>
        lstmStep(call, b.add(b.matmul(h, recurrent), input), 1, c),
      );
    },
  }),
};

export const GRU: CellKind = {
  gates: 3,
  cell: (call, x, { kernel, recurrent, bias: biases }) => ({
    stateNames: ["h"],
    stateShape: [x.shape[1], recurrent.shape[0]],
    run(initial, sweep) {
      const { b } = call;
      const units = call.int("units");
      const resetAfter = call.flag("reset_after");
      const apart = (gates: Value) => b.split(gates, -1, [2 * units, units]);
      // With reset_after, a second row of biases is added to h·r. Only its last third is then scaled by the reset gate.
      const [own, second] = biases.rank === 2 ? [0, 1].map((row) => b.gather(biases, row)) : [biases, b.mul(biases, 0)];
      const [gateBias, innerBias] = apart(second);
      const bias = b.add(own, b.pad(gateBias, [0], [units]));
      const activations = coreActivations(call, "recurrent_activation", "activation");
      if (activations) {
        const operands = [x, kernel, recurrent, bias, ...initial, innerBias, ...maskOperand(sweep)];
        return b.ops("gru", operands, { ...attributesOf(sweep, activations), resetAfter });
      }
      const [gateKernel, innerKernel] = apart(recurrent);
      return scanSteps(b, b.add(b.matmul(x, kernel), bias), initial, sweep, (input, [h]) => {
        const [gates, candidate] = apart(input);
        const [z, r] = b
          .split(b.add(b.matmul(h, gateKernel), gates), 1, 2)
          .map((gate) => activate(call, gate, "recurrent_activation"));
        const inner = resetAfter
          ? b.mul(r, b.add(b.matmul(h, innerKernel), innerBias))
          : b.matmul(b.mul(r, h), innerKernel);
        return [b.add(b.mul(z, h), b.mul(b.sub(1, z), activate(call, b.add(inner, candidate))))];
      });
    },
  }),
};

export const SIMPLE: CellKind = {
  gates: 1,
  cell: (call, x, { kernel, recurrent, bias }) => ({
    stateNames: ["h"],
    stateShape: [x.shape[1], recurrent.shape[0]],
    run(initial, sweep) {
      const { b } = call;
      const activations = coreActivations(call, "activation");
      if (activations) {
        return b.ops(
          "rnn",
          [x, kernel, recurrent, bias, ...initial, ...maskOperand(sweep)],
          attributesOf(sweep, activations),
        );
      }
      return scanSteps(b, b.add(b.matmul(x, kernel), bias), initial, sweep, (input, [h]) => [
        activate(call, b.add(b.matmul(h, recurrent), input)),
      ]);
    },
  }),
};

/** All steps of the input go through one convolution before the loop, which leaves one for all four gates inside it. */
export function convolutionalCell(call: Call, x: Value, rank: number): Cell {
  const { b, layout } = call;
  const size = call.sizes("kernel_size", rank);
  const filters = call.int("filters");
  const kernel = call.weight("cell/kernel", [...size, undefined, 4 * filters]);
  const recurrent = call.weight("cell/recurrent_kernel", [...size, filters, 4 * filters]);
  const steps = x.shape.slice(0, 2);
  const axis = channelAxis(layout, rank + 2);
  const frames = b.reshape(x, [b.count(steps), ...x.shape.slice(2)]);
  const convolved = convolve(call, frames, kernel, call.optionalWeight("cell/bias"), windowOf(call, size));
  const projected = b.reshape(convolved, [...steps, ...convolved.shape.slice(1)]);
  return {
    stateNames: ["h", "c"],
    stateShape: projected.shape.slice(1).with(axis, filters),
    run: (initial, sweep) =>
      scanSteps(b, projected, initial, sweep, (input, [h, c]) => {
        const recurrence = convolve(call, h, recurrent, undefined, denseWindow(call, rank, "same"));
        return lstmStep(call, b.add(recurrence, input), axis, c);
      }),
  };
}

export const CELL_KINDS = new Map([
  ["LSTMCell", LSTM],
  ["GRUCell", GRU],
  ["SimpleRNNCell", SIMPLE],
]);

const outsideLoop: Definition["translate"] = () => refuse("a cell is supported only inside an RNN layer");

export const cellLayers: Definitions = {
  ...forEach([...CELL_KINDS.keys()].join(" "), {
    weights: (config) => withBias(config, "kernel", "recurrent_kernel"),
    translate: outsideLoop,
  }),
  StackedRNNCells: { parts: (config) => [["cells", config.list("cells")]], translate: outsideLoop },
};
