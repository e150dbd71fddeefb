// The wiring of Functional and Sequential models, as Keras 2 and Keras 3 write it.

import { InvalidModelError } from "../../../graph/errors.js";
import type { Layer } from "./layer.js";
import { type Argument, isDict, isList, type KerasTensor, Settings, settingsOf } from "./settings.js";
import type { Version } from "./version.js";

/** One call of a layer. */
export interface Step {
  readonly layer: Layer;
  readonly sources: readonly Step[];
  /** The call's arguments, from the outputs of its sources. */
  arguments(outputsOf: (step: Step) => readonly KerasTensor[]): [readonly Argument[], ReadonlyMap<string, Argument>];
}

/** An output of a step; all of them, where there is no index. */
export interface Port {
  readonly step: Step;
  readonly index?: number;
}

export interface Network {
  readonly steps: readonly Step[];
  readonly inputs: readonly Step[];
  readonly outputs: readonly Port[];
  /** The keys of the outputs, where the model returns a dict. */
  readonly outputKeys: readonly string[];
}

const invalid = (reason: string) => new InvalidModelError(`The model's layers are not wired soundly: ${reason}`);

export function pick({ step, index }: Port, outputs: readonly KerasTensor[]): readonly KerasTensor[] {
  if (index !== undefined && !outputs[index]) throw invalid(`"${step.layer.name}" has no output ${index}`);
  return index === undefined ? outputs : [outputs[index]];
}

/** `input` stands for the model's input, which older files describe only in the settings of the first layer. */
export function sequentialNetwork(input: Layer, layers: readonly Layer[]): Network {
  const steps: Step[] = [{ layer: input, sources: [], arguments: () => [[], new Map()] }];
  for (const layer of layers) {
    const previous = steps[steps.length - 1];
    steps.push({ layer, sources: [previous], arguments: (outputsOf) => [[outputsOf(previous)], new Map()] });
  }
  return { steps, inputs: [steps[0]], outputs: [{ step: steps[steps.length - 1] }], outputKeys: [] };
}

/** Output `index` of call number `call` of a layer. */
interface Reference {
  readonly layer: string;
  readonly call: number;
  readonly index: number;
}

function referenceIn(argument: Argument): Reference | undefined {
  const isTensor = isDict(argument) && argument.get("class_name") === "__keras_tensor__";
  const history = isTensor ? new Settings(argument).dict("config").list("keras_history") : argument;
  if (!isList(history)) return undefined;
  const [layer, call, index] = history;
  if (typeof layer !== "string" || typeof call !== "bigint" || typeof index !== "bigint") return undefined;
  return { layer, call: Number(call), index: Number(index) };
}

function substitute(argument: Argument, replace: (reference: Reference) => Argument): Argument {
  const reference = referenceIn(argument);
  if (reference) return replace(reference);
  if (isList(argument)) return argument.map((item) => substitute(item, replace));
  if (isDict(argument)) return new Map([...argument].map(([key, item]) => [key, substitute(item, replace)]));
  return argument;
}

/** In Keras's order, which sorts a dict by its keys. */
function referencesIn(argument: Argument): Reference[] {
  const reference = referenceIn(argument);
  if (reference) return [reference];
  if (isDict(argument)) return [...argument.keys()].sort().flatMap((key) => referencesIn(argument.get(key) ?? null));
  return isList(argument) ? argument.flatMap(referencesIn) : [];
}

/**
 * Keras 3 writes a call as {args, kwargs}. Keras 2 writes its first argument, with [layer, call, index, kwargs] for
 * each tensor in it and ["_CONSTANT_VALUE", -1, value, kwargs] for anything else.
 */
function readCall(node: Argument, version: Version): { positional: readonly Argument[]; named: Argument } {
  if (version.atLeast(3)) {
    const call = settingsOf(node, "a layer's call");
    return { positional: call.list("args"), named: call.dict("kwargs").entries };
  }
  let named: Argument = new Map();
  const strip = (item: Argument): Argument => {
    if (isDict(item)) return new Map([...item].map(([key, value]) => [key, strip(value)]));
    if (!isList(item)) throw invalid("a layer's input is no tensor");
    if (typeof item[0] !== "string") return item.map(strip);
    named = item[3] ?? named;
    return item[0] === "_CONSTANT_VALUE" ? (item[2] ?? null) : item.slice(0, 3);
  };
  return { positional: [strip(node)], named };
}

/** `layers` has one layer for each entry of the setting "layers". */
export function functionalNetwork(config: Settings, layers: readonly Layer[], version: Version): Network {
  const calls = config.list("layers").map((entry, i) => {
    const nodes = settingsOf(entry, "a layer").list("inbound_nodes", []);
    return layers[i].className === "InputLayer"
      ? [{ positional: [], named: new Map<string, Argument>() }]
      : nodes.map((node) => readCall(node, version));
  });
  const outputLayers = config.get("output_layers") ?? null;
  const inputs = referencesIn(config.get("input_layers") ?? null);
  const outputs = referencesIn(outputLayers);
  const used = calls.map((own) => own.map(({ positional, named }) => [...positional, named].flatMap(referencesIn)));

  // Keras 2 numbers the calls of a nested model from 1 if it was built before its first call, and else from 0.
  const calledFirst = new Set([...used.flat(2), ...outputs].filter(({ call }) => call === 0).map(({ layer }) => layer));
  const stepsByName = new Map<string, Step[]>();
  const stepOf = ({ layer: name, call }: Reference, isOutput = false): Step => {
    const steps = stepsByName.get(name) ?? [];
    const layer = steps[0]?.layer;
    const fromOne = version.atLeast(3) ? isOutput && layer?.className === "Functional" : layer?.network;
    const step = steps[fromOne && (version.atLeast(3) || !calledFirst.has(name)) ? call - 1 : call];
    if (!step) throw invalid(`there is no call ${call} of a layer "${name}"`);
    return step;
  };

  for (const [i, layer] of layers.entries()) {
    if (stepsByName.has(layer.name)) throw invalid(`two layers are named "${layer.name}"`);
    const steps = calls[i].map(
      ({ positional, named }, call): Step => ({
        layer,
        get sources() {
          return used[i][call].map((reference) => stepOf(reference));
        },
        arguments(outputsOf) {
          const tensorAt = (reference: Reference) => {
            const step = stepOf(reference);
            return pick({ step, index: reference.index }, outputsOf(step))[0];
          };
          return [
            positional.map((item) => substitute(item, tensorAt)),
            settingsOf(substitute(named, tensorAt), "a layer's call").entries,
          ];
        },
      }),
    );
    stepsByName.set(layer.name, steps);
  }
  if (outputs.length === 0) throw invalid("the model has no output");
  return {
    steps: [...stepsByName.values()].flat(),
    inputs: inputs.map((reference) => stepOf(reference)),
    outputs: outputs.map((reference) => ({ step: stepOf(reference, true), index: reference.index })),
    outputKeys: isDict(outputLayers) ? [...outputLayers.keys()].sort() : [],
  };
}

/** The steps between the inputs and the outputs, each after its sources and otherwise in Keras's own order. */
export function schedule({ steps, inputs, outputs }: Network): Step[] {
  const given = new Set(inputs);
  const needed = new Set(outputs.map(({ step }) => step));
  for (const step of needed) if (!given.has(step)) for (const source of step.sources) needed.add(source);

  const done = new Set(inputs);
  const entered = new Set<Step>();
  const stack = steps.filter((step) => needed.has(step)).reverse();
  for (let step = stack.pop(); step; step = stack.pop()) {
    const waiting = done.has(step) ? [] : step.sources.filter((source) => !done.has(source));
    if (waiting.length === 0) done.add(step);
    else if (entered.has(step)) throw invalid(`"${step.layer.name}" depends on itself`);
    else {
      entered.add(step);
      for (const next of [step, ...waiting.reverse()]) stack.push(next);
    }
  }
  return [...done].filter((step) => !given.has(step));
}
