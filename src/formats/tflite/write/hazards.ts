/** Finds the tensors that a runtime would mishandle, from the operators of one subgraph. */
import type { Builtin } from "../schema/builtins.js";

/** An operator, with its tensors by index. */
export interface Step {
  readonly name: Builtin;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}

const VIEWS = new Set<Builtin>(["RESHAPE", "SQUEEZE", "EXPAND_DIMS", "BITCAST"]);
const IN_PLACE = new Set<Builtin>(["ADD", "SUB", "MUL", "DIV", "SOFTMAX", "DYNAMIC_UPDATE_SLICE"]);

/**
 * LiteRT lets an op overwrite its operand if that, and the first tensor in the same memory, each have one reader.
 * It does not look at the tensors between them, so here `z` destroys `y` unless `view` gets a second reader:
 *
 *   y = ADD(first, 1); view = RESHAPE(y); z = MUL(view, 3); SUB(z, y)
 */
export function overwrittenViews(steps: readonly Step[]): number[] {
  const readers = new Map<number, number>();
  for (const input of steps.flatMap(({ inputs }) => inputs)) readers.set(input, (readers.get(input) ?? 0) + 1);
  const borrowing = new Set<number>();
  const aliased = new Set<number>();
  const endangered: number[] = [];
  for (const { name, inputs, outputs } of steps) {
    if (VIEWS.has(name) && (aliased.has(inputs[0]) || (borrowing.has(inputs[0]) && readers.get(inputs[0]) !== 1)))
      aliased.add(outputs[0]);
    if (VIEWS.has(name) || IN_PLACE.has(name)) borrowing.add(outputs[0]);
    if (!IN_PLACE.has(name)) continue;
    const operands = name === "DYNAMIC_UPDATE_SLICE" ? inputs.slice(0, 1) : inputs;
    endangered.push(...operands.filter((input) => aliased.has(input) && readers.get(input) === 1));
  }
  return endangered;
}

const WINDOWS = new Set<Builtin>(["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "MAX_POOL_2D", "AVERAGE_POOL_2D"]);

/** XNNPACK fuses a bound into the convolution or pooling before it and then fails, unless that has a second reader. */
export function boundedWindows(steps: readonly Step[]): number[] {
  const results = new Set(steps.flatMap(({ name, outputs }) => (WINDOWS.has(name) ? outputs : [])));
  const bounded = steps.flatMap(({ name, inputs }) => (name === "MAXIMUM" || name === "MINIMUM" ? inputs : []));
  return bounded.filter((input) => results.has(input));
}

// biome-ignore format: one list
const SIZED_LATE = new Set<Builtin>([
  "WHERE", "WHILE", "IF", "RESHAPE", "STRIDED_SLICE", "RANGE", "FILL", "BROADCAST_TO", "TILE", "PAD", "PADV2",
  "TOPK_V2", "ONE_HOT",
]);

/** LiteRT allocates these while their op runs, if their size is computed. Its Python binding cannot read one that is empty. */
export function sizedLate(steps: readonly Step[], isConstant: (tensor: number) => boolean): number[] {
  const late = steps.filter(
    ({ name, inputs }) => SIZED_LATE.has(name) && !(name === "RESHAPE" && isConstant(inputs[1])),
  );
  return late.flatMap(({ outputs }) => outputs);
}

/** `onert` reuses the memory of a model's output once the last op has read it, and a repeated output is read by its copy. */
export function readAgain(steps: readonly Step[], outputs: readonly number[]): number[] {
  return [...steps.flatMap(({ inputs }) => inputs), ...outputs.filter((output, i) => outputs.indexOf(output) !== i)];
}
