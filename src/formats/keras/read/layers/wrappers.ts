import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { ensureLeastRank } from "../../../../ops/recipes/operands.js";
import type { Call } from "../call.js";
import type { CHANGES } from "../changes.js";
import { type Definitions, type Layer, partsOf } from "../layer.js";
import { type Argument, KerasTensor, type Settings } from "../settings.js";
import { RECURRENT_PARAMETERS, recurrentInputs } from "./recurrent.js";

/** Both directions are copies with weights of their own. Keras 2 saves only the layer that it copied. */
function directions(config: Settings): [string, Argument][] {
  const copy = (name: string, key: string, isTurned: boolean): [string, Argument] => {
    const entry = new Map(config.dict(key).entries);
    const settings = config.dict(key).dict("config");
    const changes: [string, Argument][] = [
      ["name", name],
      ["go_backwards", settings.flag("go_backwards") !== isTurned],
    ];
    entry.set("config", new Map([...settings.entries, ...changes])).delete("shared_object_id");
    return [`${name}_layer`, entry];
  };
  const isGiven = config.has("backward_layer");
  return [copy("forward", "layer", false), copy("backward", isGiven ? "backward_layer" : "layer", !isGiven)];
}

function bidirectional(call: Call): KerasTensor[] {
  const { b } = call;
  const { sequences, initial, mask } = recurrentInputs(call);
  const [forward] = call.parts("forward_layer");
  const [backward] = call.parts("backward_layer");
  const isSequence = forward.config.flag("return_sequences");
  const half = Math.floor(initial.length / 2);
  const run = (layer: Layer, states: KerasTensor[]) =>
    call.invoke(layer, sequences.value, {
      initial_state: states.length > 0 ? states : null,
      mask: mask ? new KerasTensor(mask) : null,
      zero_output_for_mask: isSequence && call.since("bidirectionalZeroesMaskedSteps"),
    });
  const [{ value: x }, ...forwardStates] = run(forward, initial.slice(0, half));
  const [{ value: turned }, ...backwardStates] = run(backward, initial.slice(half));
  const y = isSequence ? b.reverse(turned, [forward.config.flag("time_major") ? 0 : 1]) : turned;
  const merges = {
    concat: () => [b.concat([x, y], -1)],
    sum: () => [b.add(x, y)],
    mul: () => [b.mul(x, y)],
    ave: () => [b.mul(b.add(x, y), 0.5)],
    none: () => [x, y],
  };
  const merged = call.choice("merge_mode", merges, "none")();
  return [
    ...merged.map((value) => new KerasTensor(value, isSequence ? call.mask : undefined)),
    ...forwardStates,
    ...backwardStates,
  ];
}

function holdsState(root: Layer): boolean {
  const layers = new Set([root]);
  for (const layer of layers) for (const part of partsOf(layer)) layers.add(part);
  return [...layers].some(({ config }) => config.flag("stateful"));
}

/** Layers that treat all leading axes alike, and so need no reshaping. */
const POINTWISE = ["Dense", "Activation", "Dropout"];

/** Time joins the batch. */
function timeDistributed(call: Call): KerasTensor[] {
  const { b, mask, version } = call;
  const [layer] = call.parts("layer");
  if (holdsState(layer)) refuse("a stateful layer inside it is not supported");
  const inputs = call.tensors().map(({ value }) => call.autocast(value));
  for (const x of mask ? [...inputs, mask] : inputs) ensureLeastRank(x, 2);
  const steps = inputs[0].shape.slice(0, 2);
  const isPointwise = POINTWISE.includes(layer.className) && inputs[0].rank > 2;
  const join = (x: Value) => new KerasTensor(isPointwise ? x : b.reshape(x, [b.count(steps), ...x.shape.slice(2)]));
  const part = (x: Value) => (isPointwise ? x : b.reshape(x, [...steps, ...x.shape.slice(1)]));
  const sharesMasks = (inFixedBatches: keyof typeof CHANGES) =>
    call.since("timeDistributedPassesMasks") && (typeof steps[0] !== "number" || call.since(inFixedBatches));
  // A mask of the steps alone means nothing to the layer inside.
  const passesMask = mask && (mask.rank === 2 || sharesMasks("timeDistributedPassesMasksInFixedBatches"));
  const outputMask = (inner: Value | undefined) => {
    const differs = (inner && mask?.rank !== 2) || (mask && mask.rank > 2);
    if (version.atLeast(3) || (differs && !sharesMasks("timeDistributedTakesMasksInFixedBatches"))) return mask;
    // Keras 2 takes the inner layer's, or else keeps the steps with any data.
    return inner ? part(inner) : mask && b.reduce("any", mask, indices(mask.rank).slice(2));
  };
  return call
    .invoke(layer, inputs.map(join), { mask: passesMask ? join(mask) : null })
    .map((result) => new KerasTensor(part(result.value), outputMask(result.mask), result.half));
}

const inner = (config: Settings): [string, Argument][] => [["layer", config.dict("layer").entries]];

export const wrapperLayers: Definitions = {
  Bidirectional: { parameters: RECURRENT_PARAMETERS, parts: directions, translate: bidirectional },
  TimeDistributed: { parts: inner, translate: timeDistributed },
  SpectralNormalization: {
    parts: inner,
    weights: () => ["vector_u"],
    // Training has normalised the kernel in place.
    translate(call) {
      call.ignore("power_iterations");
      if (call.training) refuse("it is called with training=True, so that it changes its weights");
      return call.invoke(call.parts("layer")[0], call.tensor()).map(({ value }) => value);
    },
  },
  Pipeline: {
    parts: (config) => [["layers", config.list("layers")]],
    translate(call) {
      const layers = call.parts("layers");
      ensure(layers.length > 0, "it has no layers");
      return layers.reduce<readonly KerasTensor[]>((x, layer) => call.invoke(layer, x), call.tensors());
    },
  },
};
