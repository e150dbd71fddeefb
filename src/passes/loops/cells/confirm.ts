/** Holds a scan against what is to replace it, on a few steps of made-up numbers. */
import { EvaluationError } from "../../../graph/errors.js";
import { type Call, splatOf, type Value } from "../../../graph/graph.js";
import { Tensor } from "../../../graph/tensor.js";
import { interpret } from "../../../interpreter/interpreter.js";
import { Builder } from "../../../ops/builder/builder.js";
import { scanOperands } from "../../../ops/control.js";

type Scan = Call<"scan">;

const STEPS = 3;
const BATCH = 2;

/** A tensor with the value's dtype and last size. Zeros stay zeros, since a match may rest on that. */
function madeUp(like: Value, leading: readonly number[], seed: number): Tensor {
  const shape = [...leading, Number(like.shape.at(-1))];
  if (like.dtype === "bool") return Tensor.generate("bool", shape, (i) => i % 3 !== 1);
  const size = splatOf(like) === 0 ? 0 : 0.5;
  return Tensor.generate(like.dtype, shape, (i) => size && size * Math.sin(seed + i * i));
}

function agree(got: Tensor, want: Tensor): boolean {
  const tolerance = got.dtype === "float32" || got.dtype === "float64" ? 1e-3 : 5e-2;
  const wanted = want.numbers();
  const isClose = (x: number, i: number) => Math.abs(x - wanted[i]) <= tolerance * (1 + Math.abs(wanted[i]));
  return `${got.shape}` === `${want.shape}` && got.numbers().every(isClose);
}

/** The scan carries matrices and slices sequences of them, each of a fixed width. */
export function isConfirmed(loop: Scan, replace: (b: Builder, loop: Scan) => readonly Value[] | undefined): boolean {
  const { initial, sliced } = scanOperands(loop.inputs, loop.attrs);
  const tensors = [
    Tensor.scalar("int64", STEPS),
    ...initial.map((state, i) => madeUp(state, [BATCH], i)),
    ...sliced.map((rows, i) => madeUp(rows, [STEPS, BATCH], initial.length + i)),
  ];
  const b = new Builder();
  const trial = { ...loop, inputs: tensors.map((tensor) => b.constant(tensor)) };
  const results = replace(b, trial);
  if (!results) return false;
  try {
    const original = new Builder({ verbatim: true, after: loop.attrs.body });
    const want = interpret(original.finish(original.emit(trial)), []);
    return interpret(b.finish(results), []).every((got, i) => agree(got, want[i]));
  } catch (error) {
    if (error instanceof EvaluationError) return false;
    throw error;
  }
}
