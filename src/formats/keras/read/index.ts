import { UnsupportedError, UsageError } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { Builder } from "../../../ops/builder/builder.js";
import type { Reader, ReadOptions } from "../../format.js";
import { Inputs } from "../../interface.js";
import { didYouMean } from "../../suggest.js";
import { isHalf, widened } from "./call.js";
import { openKerasFile } from "./file.js";
import type { Layer } from "./layer.js";
import { layerDefinitions } from "./layers/index.js";
import type { Network } from "./network.js";
import { kerasOperations, tensorflowOperations } from "./operations/index.js";
import { KerasTensor } from "./settings.js";
import { exportRemedy, Translation } from "./translation.js";

export const supportedOps: readonly string[] = [
  ...layerDefinitions.keys(),
  ...Array.from(kerasOperations.keys(), (name) => `keras.ops.${name}`),
  ...Array.from(tensorflowOperations.keys(), (name) => `tf.${name}`),
].sort();

export const readKeras: Reader = async (source, options) => {
  const file = await openKerasFile(source);
  const { model, version } = file;
  if (!model.network) {
    const reason = "a subclassed model is Python code, which is never run";
    throw new UnsupportedError([{ op: model.className, node: model.name, reason, remedy: exportRemedy(version) }]);
  }
  const network = cut(model.network, options);
  const b = new Builder();
  const inputs = new Inputs(b, options);
  const translation = new Translation(b, inputs, file);
  const results = translation.run(
    network,
    network.inputs.map(({ layer }) => declare(b, inputs, layer)),
  );

  const outputs = new Map<string, Value>();
  for (const [i, tensors] of results.entries()) {
    const { name } = network.outputs[i].step.layer;
    for (const { value, half } of tensors) outputs.set(unusedName(name, outputs), b.cast(value, half ?? value.dtype));
  }
  const renamed = network.outputKeys.flatMap((key, i) => {
    const name = [...outputs.keys()][i];
    return key === name || network.outputKeys.length !== outputs.size ? [] : [`"${key}" is ${name}`];
  });
  for (const [name, next] of translation.states) if (next) outputs.set(`${name}_next`, next);
  for (const [name, value] of outputs) value.name ??= name;
  return {
    graph: b.finish([...outputs.values()]),
    inputs: inputs.finish(),
    outputs: [...outputs.keys()],
    states: [...translation.states.keys()],
    notes: renamed.length > 0 ? [`Outputs are named after their layers, as in Keras: ${renamed.join(", ")}.`] : [],
  };
};

/** Keras's own rule for `output_names`, where one layer gives several. */
function unusedName(name: string, taken: ReadonlyMap<string, unknown>): string {
  let count = 0;
  while (taken.has(count === 0 ? name : `${name}_${count}`)) count++;
  return count === 0 ? name : `${name}_${count}`;
}

function declare(b: Builder, inputs: Inputs, { name, className, config }: Layer): KerasTensor {
  const kind = ["sparse", "ragged", "type_spec"].find((key) => config.get(key));
  if (kind) {
    const reason = `an input with "${kind}" is not supported`;
    throw new UnsupportedError([{ op: className, node: name, reason, remedy: "Give the model a dense input" }]);
  }
  const key = config.spelling("batch_shape", "batch_input_shape");
  const sizes = config.has(key) ? config.list(key) : undefined;
  const shape = sizes?.map((size, axis) =>
    typeof size === "bigint" ? Number(size) : axis === 0 ? "batch" : undefined,
  );
  const dtype = config.dtype("dtype", "float32");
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
