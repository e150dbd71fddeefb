/** Runs a table of cases on one target. They share a model, since loading one costs far more than running it. */
import type { Target, WriteOptions } from "../../src/formats/format.js";
import type { DType } from "../../src/graph/dtype.js";
import { UnsupportedError } from "../../src/graph/errors.js";
import { Tensor } from "../../src/graph/tensor.js";
import { asArray } from "../../src/ops/definition.js";
import { FILE_NAMES, type TargetName, writeModel } from "../harness/files.js";
import { buildModel, interpretModel } from "../harness/models.js";
import { runFile } from "../harness/runtimes.js";
import { expectClose, random } from "../harness/tensors.js";
import type { Case, Input } from "./case.js";

export interface Setting {
  readonly format: TargetName;
  readonly target: Target;
  readonly options?: WriteOptions;
  /** Whether sizes stay dynamic. Otherwise they are those of the first run. */
  readonly dynamic: boolean;
  /** The Python function that runs the file, if it is not the format's usual runtime. */
  readonly runner?: string;
  /** The cases whose values are outside what the runtime is meant to hold. */
  readonly leftOut?: RegExp;
}

const RUNS: readonly Record<string, number>[] = [
  { n: 3, m: 7, k: 6, z: 0 },
  { n: 1, m: 10, k: 9, z: 2 },
];

const typeOf = (input: Input) =>
  input instanceof Tensor ? `${input.dtype}[${input.shape}]` : typeof input === "string" ? input : input[0];
const withSizes = (type: string, sizes: Record<string, number>) =>
  type.replace(/\b[nmkz]\b/g, (name) => String(sizes[name]));

function tensorFor(input: Input, sizes: Record<string, number>, seed: number): Tensor {
  if (input instanceof Tensor) return input;
  const [dtype, ...dims] = withSizes(typeOf(input), sizes)
    .split(/[[\],\s]+/)
    .filter(Boolean) as [DType, ...string[]];
  const [shape, rng] = [dims.map(Number), random(seed)];
  if (typeof input === "string") return rng.tensor(shape, dtype);
  return (dtype.includes("float") ? rng.uniform : rng.integers)(shape, input[1], input[2], dtype);
}

/** Case `i` has the inputs `x<i>_0`, `x<i>_1`… and the outputs `y<i>_0`… */
export function modelOf(cases: readonly Case[], { dynamic }: Setting) {
  const inputs = cases.flatMap((item, i) =>
    item.inputs.map((input, j) => ({ name: `x${i}_${j}`, input, seed: j + 1 })),
  );
  const types = inputs.map(({ name, input }) => [name, dynamic ? typeOf(input) : withSizes(typeOf(input), RUNS[0])]);
  const model = buildModel(Object.fromEntries(types), (b, given) =>
    Object.fromEntries(
      cases.flatMap((item, i) => {
        b.origin = item.name;
        const results = item.build(b, ...item.inputs.map((_, j) => given[`x${i}_${j}`]));
        return asArray(results).map((result, j) => [`y${i}_${j}`, result]);
      }),
    ),
  );
  const feeds = (dynamic ? RUNS : RUNS.slice(0, 1)).map((sizes) =>
    Object.fromEntries(inputs.map(({ name, input, seed }) => [name, tensorFor(input, sizes, seed)])),
  );
  return { model, feeds };
}

const write = (model, { format, target, options }: Setting) => writeModel(model, target, FILE_NAMES[format], options);

const TOLERANCES = { float16: 2e-3, bfloat16: 2e-2 };

async function mismatches(cases: readonly Case[], setting: Setting): Promise<string[]> {
  const { model, feeds } = modelOf(cases, setting);
  const expected = feeds.map((feed) => interpretModel(model, feed));
  const { results } = await runFile(await write(model, setting), feeds, { runner: setting.runner });
  const retyped = setting.target.fitInterface?.(model).outputs;
  return model.outputs.flatMap((name) => {
    const [index, output] = name.slice(1).split("_");
    try {
      for (const [run, { [name]: want }] of expected.entries()) {
        const { [name]: given } = results[run];
        const got = retyped?.has(name) ? Tensor.of(want.dtype, given.shape, given.data) : given;
        expectClose(got, want, `run ${run}`, TOLERANCES[want.dtype] ?? 1e-5);
      }
      return [];
    } catch (error) {
      return [`${cases[index].name}, output ${output}: ${error.message}`];
    }
  });
}

/** One line for each case that is refused, fails to run or gives other values. A model that fails is halved. */
export async function failures(cases: readonly Case[], setting: Setting): Promise<string[]> {
  if (cases.length === 0) return [];
  try {
    return await mismatches(cases, setting);
  } catch (error) {
    if (cases.length === 1)
      return [
        `${cases[0].name}: ${error.message
          .replace(/^[IW](NFO|0000|ARNING).*/gm, "")
          .replace(/\s+/g, " ")
          .slice(-400)}`,
      ];
    const half = Math.floor(cases.length / 2);
    return [...(await failures(cases.slice(0, half), setting)), ...(await failures(cases.slice(half), setting))];
  }
}

export async function isRefused(item: Case, setting: Setting): Promise<boolean> {
  try {
    await write(modelOf([item], setting).model, setting);
    return false;
  } catch (error) {
    if (error instanceof UnsupportedError) return true;
    throw error;
  }
}
