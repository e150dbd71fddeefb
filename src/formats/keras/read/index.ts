import { refuse, UsageError } from "../../../graph/errors.js";
import { nextState, type Value } from "../../../graph/graph.js";
import type { Reader, ReadOptions } from "../../format.js";
import { isBlocked } from "../../reading/blocked.js";
import { didYouMean } from "../../suggest.js";
import { exportRemedy, isHalf, widened } from "./call.js";
import { openKerasFile } from "./file.js";
import type { Layer } from "./layer.js";
import { layerDefinitions } from "./layers/index.js";
import type { Network } from "./network.js";
import { kerasOperations, tensorflowOperations } from "./operations/index.js";
import { KerasTensor } from "./settings.js";
import { Translation } from "./translation.js";

export const supportedOps: readonly string[] = [
  ...layerDefinitions.keys(),
  ...Array.from(kerasOperations.keys(), (name) => `keras.ops.${name}`),
  ...Array.from(tensorflowOperations.keys(), (name) => `tf.${name}`),
].sort();

/** Gives the outputs of the model's own layers, or throws one error for all that stands in their way. */
function translate(translation: Translation, model: Layer, options: ReadOptions) {
  const { network: whole } = model;
  const placeOf = ({ className, name }: Layer) => ({ op: className, name });
  const outcome = translation.node(placeOf(model), () => {
    if (!whole) refuse("a subclassed model is Python code, which is never run", exportRemedy(translation.version));
    model.config.ignore("dtype");
    model.config.refuseUnread();
    const network = cut(whole, options);
    const inputs = network.inputs.map(({ layer }) =>
      translation.node(placeOf(layer), () => declare(translation, layer)),
    );
    const blocked = inputs.find(isBlocked);
    if (blocked) throw blocked;
    return {
      network,
      results: translation.run(
        network,
        inputs.filter((input) => input instanceof KerasTensor),
      ),
    };
  });
  if (isBlocked(outcome)) throw translation.error();
  return outcome;
}

export const readKeras: Reader = async (source, options) => {
  const file = await openKerasFile(source);
  const translation = new Translation(file, options);
  const { b, inputs, notes } = translation;
  const { network, results } = translate(translation, file.model, options);

  const outputs = new Map<string, Value>();
  for (const [i, tensors] of results.entries()) {
    const { name } = network.outputs[i].step.layer;
    for (const { value, half } of tensors) outputs.set(unusedName(name, outputs), b.cast(value, half ?? value.dtype));
  }
  const renamed = network.outputKeys.flatMap((key, i) => {
    const name = [...outputs.keys()][i];
    return key === name || network.outputKeys.length !== outputs.size ? [] : [`"${key}" is ${name}`];
  });
  if (renamed.length > 0) notes.add(`Outputs are named after their layers, as in Keras: ${renamed.join(", ")}.`);
  for (const [name, next] of translation.states) if (next) outputs.set(nextState(name), next);
  for (const [name, value] of outputs) value.name ??= name;
  return {
    graph: b.finish([...outputs.values()]),
    inputs: inputs.finish(),
    outputs: [...outputs.keys()],
    states: [...translation.states.keys()],
    metadata: file.metadata,
    notes: [...notes],
  };
};

/** Keras's own rule for `output_names`, where one layer gives several. */
function unusedName(name: string, taken: ReadonlyMap<string, unknown>): string {
  let count = 0;
  while (taken.has(count === 0 ? name : `${name}_${count}`)) count++;
  return count === 0 ? name : `${name}_${count}`;
}

function declare({ b, inputs }: Translation, { name, config }: Layer): KerasTensor {
  const kind = ["sparse", "ragged", "type_spec"].find((key) => config.get(key));
  if (kind) refuse(`an input with "${kind}" is not supported`, "Give the model a dense input");
  const key = config.spelling("batch_shape", "batch_input_shape");
  const sizes = config.has(key) ? config.list(key) : undefined;
  const shape = sizes?.map((size, axis) => {
    if (typeof size === "bigint") return Number(size);
    return axis === 0 ? "batch" : undefined;
  });
  const dtype = config.dtype("dtype", "float32");
  // An input that the source may leave out has to be given here.
  config.ignore("optional");
  config.refuseUnread();
  return new KerasTensor(b.cast(inputs.add(name, dtype, shape), widened(dtype)), undefined, [dtype].find(isHalf));
}

/** Applies `--outputs`, which names layers, and `--inputs`, which picks from the model's own. */
function cut(network: Network, { inputs, outputs }: ReadOptions): Network {
  const find = (flag: string, steps: Network["steps"], what: string) => (name: string) => {
    const step = steps.find(({ layer }) => layer.name === name);
    if (step) return step;
    const names = steps.map(({ layer }) => layer.name);
    throw new UsageError(`${flag} ${name}: the model has no such ${what}${didYouMean(name, names)}`);
  };
  return {
    ...network,
    ...(inputs && { inputs: inputs.map(find("--inputs", network.inputs, "input")) }),
    ...(outputs && {
      outputs: outputs.map(find("--outputs", network.steps, "layer")).map((step) => ({ step })),
      outputKeys: [],
    }),
  };
}
