// The lines of Python that a user copies. Names from a model are quoted in them.
import { runInInterpreter } from "../../src/engines/interpreter.js";
import { formatNamed } from "../../src/formats/registry.js";
import { STARTS_KEY } from "../../src/formats/starts.js";
import { type DType, isFloat } from "../../src/graph/dtype.js";
import { TensorferryError } from "../../src/graph/errors.js";
import type { Model } from "../../src/graph/graph.js";
import { isStatic } from "../../src/graph/shape.js";
import { allocate, countOf, Tensor } from "../../src/graph/tensor.js";
import type { Summary } from "../../src/tasks/convert.js";
import { Sampler } from "../../src/tasks/samples/sampler.js";
import { commonScales, SizeChooser, type Sizes, shapeAt } from "../../src/tasks/samples/sizes.js";

/** Sizes that models are used at come first, as runtimes fail on some that are barely legal. */
const SCALES = [32, ...commonScales.map(({ other }) => other), 7, 3, 1].map((other) => ({ batch: 1, other }));
/** The multiplications to spend on trying inputs. */
const BUDGET = 1e9;
const MOST_ELEMENTS = 2 ** 24;
/** An integer input this small is a length, a rate or a shape, for which zero may not do. */
const MOST_LISTED = 8;

interface Argument {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** Zeros or empty strings, unless this gives the elements. */
  readonly listed?: Tensor;
}

function argumentsAt(model: Model, sizes: Sizes, sampler?: Sampler): Argument[] {
  const feed = sampler?.sample(sizes).feed;
  return model.graph.inputs.map((input, i) => {
    const name = model.inputs[i];
    const { dtype } = input;
    const shape = shapeAt(input, sizes);
    const isListed = !isFloat(dtype) && dtype !== "string" && countOf(shape) <= MOST_LISTED;
    return { name, dtype, shape, listed: isListed ? feed?.get(name) : undefined };
  });
}

function takes(model: Model, given: readonly Argument[]): boolean {
  const tensorOf = ({ dtype, shape, listed }: Argument) =>
    listed ?? Tensor.of(dtype, shape, allocate(dtype, countOf(shape)));
  try {
    runInInterpreter(model, new Map(given.map((each) => [each.name, tensorOf(each)])));
    return true;
  } catch (error) {
    if (error instanceof TensorferryError) return false;
    throw error;
  }
}

/** The first inputs that the model takes in the interpreter. Those that cost too much to try are taken on trust. */
function workingArguments(model: Model): Argument[] {
  const { inputs } = model.graph;
  const hasChoice = inputs.some(({ dtype, shape }) => !isStatic(shape) || !isFloat(dtype));
  if (!hasChoice || inputs.some(({ list }) => list)) return argumentsAt(model, new Map());
  const chooser = new SizeChooser(model, undefined);
  const candidates = SCALES.flatMap((scale) => chooser.candidates(scale)).map(
    (sizes) => chooser.filled(sizes) ?? sizes,
  );
  const distinct = [...new Map(candidates.map((sizes) => [`${[...sizes]}`, sizes])).values()];
  let spent = 0;
  for (const source of [new Sampler(model), undefined]) {
    for (const sizes of distinct) {
      spent += chooser.work(sizes).time;
      if (spent > BUDGET || chooser.elements(sizes) > MOST_ELEMENTS) return argumentsAt(model, sizes);
      const given = argumentsAt(model, sizes, source);
      if (takes(model, given)) return given;
    }
  }
  return argumentsAt(model, candidates[0] ?? new Map());
}

const quoted = JSON.stringify;

function expressionOf({ dtype, shape, listed }: Argument): string {
  const sizes = `[${shape.join(", ")}]`;
  if (dtype === "string") return `np.full(${sizes}, "", object)`;
  if (!listed) return `np.zeros(${sizes}, "${dtype}")`;
  const elements = [...listed.data];
  if (new Set(elements).size === 1) return `np.full(${sizes}, ${elements[0]}, "${dtype}")`;
  return `np.array([${elements.join(", ")}], "${dtype}").reshape(${sizes})`;
}

function stateComments({ input, output, start }: Summary["state"][number]): string[] {
  return [
    ...(start ? [`# Start ${quoted(input)} from its values in the model's metadata, under ${STARTS_KEY}.`] : []),
    `# In the next call, feed the output ${quoted(output)} as ${quoted(input)}.`,
  ];
}

/** `lowered` is the model that was written. */
export function pythonLines({ to, output, state }: Summary & { output: string }, lowered: Model): string {
  const { python } = formatNamed(to).output;
  const entries = workingArguments(lowered).map((each) => `${quoted(each.name)}: ${expressionOf(each)}`);
  return [
    "import numpy as np",
    python.imports,
    "",
    entries.length > 1 ? `inputs = {\n${entries.map((entry) => `    ${entry},\n`).join("")}}` : `inputs = {${entries}}`,
    ...python.run(quoted(output)),
    ...state.flatMap(stateComments),
  ].join("\n");
}
