/** The change to a model's interface that `--channels-last`, `--channels-first` and `--input-type` ask for. */
import { didYouMean } from "../../formats/suggest.js";
import { isFloat } from "../../graph/dtype.js";
import { UsageError } from "../../graph/errors.js";
import { type Model, nextState, type Value } from "../../graph/graph.js";
import { formatShape, indices, invert, movingAxis, permute, repeated } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Conversion, InputChange, InterfaceChange } from "../../passes/interface/change.js";
import type { InterfaceOptions } from "./options.js";

/** Where the source has a tensor's channels, and where the result is to have them. */
interface Move {
  readonly flag: string;
  from(rank: number): number;
  to(rank: number): number;
}

const TO_LAST: Move = { flag: "--channels-last", from: () => 1, to: (rank) => rank - 1 };
const TO_FIRST: Move = { flag: "--channels-first", from: (rank) => rank - 1, to: () => 1 };

function requireAmong(name: string, names: readonly string[], flag: string, kind: string): void {
  if (names.includes(name)) return;
  throw new UsageError(
    `${flag}: the model has no ${kind} ${name}${didYouMean(name, names)}. It has ${names.join(", ")}`,
  );
}

/** A state and its next value move together, so that the one can still be fed back as the other. */
function movesOf(model: Model, { channelsLast = [], channelsFirst = [] }: InterfaceOptions): Map<string, Move> {
  const moves = new Map([
    ...channelsLast.map((name) => [name, TO_LAST] as const),
    ...channelsFirst.map((name) => [name, TO_FIRST] as const),
  ]);
  for (const [name, { flag }] of moves)
    requireAmong(name, [...model.inputs, ...model.outputs], flag, "input or output");
  for (const state of model.states) {
    const move = moves.get(state) ?? moves.get(nextState(state));
    if (move) moves.set(state, move).set(nextState(state), move);
  }
  return moves;
}

/** The transpose from the source's layout to the result's. */
function permOf(name: string, { rank, shape }: Value, move: Move | undefined): number[] {
  if (!move) return indices(rank);
  if (rank >= 3) return movingAxis(rank, move.from(rank), move.to(rank));
  throw new UsageError(
    `${move.flag} needs a batch, channels and at least one more axis, and ${name} is ${formatShape(shape)}`,
  );
}

/** The source's axis that has `count` channels. A flag that moves them says which it is. */
function channelAxisOf(name: string, { rank, shape }: Value, count: number, move: Move | undefined): number {
  const candidates = move ? [move.from(rank)] : [...new Set([1, rank - 1])];
  const axes = candidates.filter((axis) => shape[axis] === count);
  if (axes.length === 1) return axes[0];
  const problem = axes.length === 0 ? `has no ${count} channels` : "may have its channels first or last";
  throw new UsageError(
    `--mean and --std give ${count} numbers, and ${name}, which is ${formatShape(shape)}, ${problem}`,
  );
}

function normalization(name: string, x: Value, move: Move | undefined, options: InterfaceOptions): Conversion {
  if (!isFloat(x.dtype)) throw new UsageError(`--input-type needs a float input, and ${name} is ${x.dtype}`);
  const [mean, std] = [options.mean ?? 0, options.std ?? 1].map((given) => {
    const numbers = [given].flat();
    const axis = numbers.length > 1 ? channelAxisOf(name, x, numbers.length, move) : undefined;
    const shape = axis === undefined ? [] : repeated(1, x.rank - axis).with(0, numbers.length);
    return (b: Builder) => b.reshape(b.vector(numbers, "float32"), shape);
  });
  return (b, floats) => b.cast(b.div(b.sub(floats, mean(b)), std(b)), x.dtype);
}

export function requestedChange(model: Model, options: InterfaceOptions): InterfaceChange {
  const moves = movesOf(model, options);
  const types = new Map(Object.entries(options.inputTypes ?? {}));
  for (const name of types.keys()) {
    requireAmong(name, model.inputs, "--input-type", "input");
    if (model.states.includes(name))
      throw new UsageError(`--input-type: ${name} is a state, which the model gives itself`);
  }

  const inputs = new Map<string, InputChange>();
  for (const [i, x] of model.graph.inputs.entries()) {
    const name = model.inputs[i];
    if (!moves.has(name) && !types.has(name)) continue;
    const perm = permOf(name, x, moves.get(name));
    const normalize = types.has(name) && normalization(name, x, moves.get(name), options);
    inputs.set(name, {
      type: { dtype: types.get(name) ?? x.dtype, shape: permute(x.shape, perm) },
      restore: (b, given) =>
        normalize
          ? normalize(b, b.transpose(b.cast(given, "float32"), invert(perm)))
          : b.transpose(given, invert(perm)),
    });
  }

  const outputs = new Map<string, Conversion>();
  for (const [i, y] of model.graph.outputs.entries()) {
    const name = model.outputs[i];
    if (!moves.has(name)) continue;
    const perm = permOf(name, y, moves.get(name));
    outputs.set(name, (b, result) => b.transpose(result, perm));
  }
  return { inputs, outputs, notes: [] };
}
