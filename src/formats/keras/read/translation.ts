// Walks a model's layers and builds the graph, with masks, states and blockers.

import * as D from "../../../graph/dim.js";
import { type DType, isFloat } from "../../../graph/dtype.js";
import { ensure, InvalidModelError, Refusal, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import type { Shape } from "../../../graph/shape.js";
import type { ReadOptions } from "../../format.js";
import { Inputs } from "../../interface.js";
import { type Blocked, isBlocked } from "../../reading/blocked.js";
import { Reading } from "../../reading/reading.js";
import { Call, type Context, exportRemedy, isHalf, policyOf, widened } from "./call.js";
import type { KerasFile } from "./file.js";
import { type Layer, partsOf } from "./layer.js";
import { type Network, pick, type Step, schedule } from "./network.js";
import { type Argument, flatten, KerasTensor } from "./settings.js";
import type { Version } from "./version.js";

/** Calls of layers, with those in a nested model counted each time that it is called. */
const MAX_CALLS = 100_000;

export class Translation extends Reading implements Context {
  readonly version: Version;
  readonly inputs: Inputs;
  readonly states = new Map<string, Value | undefined>();
  /** The names of the layers that lead to the one in hand. */
  private readonly path: string[] = [];
  private readonly unknown = new Map<Layer, Blocked | undefined>();
  private readonly loaded = new Set<Layer>();
  private calls = 0;

  constructor(
    private readonly file: KerasFile,
    readonly options: ReadOptions,
  ) {
    super("layer", options.onProgress);
    this.inputs = new Inputs(this.b, options);
    this.version = file.version;
  }

  asset(layer: Layer, name: string): string | undefined {
    return this.file.store.asset(layer, name);
  }

  state(suffix: string, dtype: DType, shape: Shape) {
    const name = [...this.path, suffix].join("_");
    if (this.states.has(name)) refuse("a stateful layer is called more than once");
    this.states.set(name, undefined);
    const sizes = shape.map((size) => (typeof size === "number" ? size : D.nameOf(size)));
    return { value: this.inputs.add(name, dtype, sizes), update: (next: Value) => void this.states.set(name, next) };
  }

  /** Runs the steps that lead to the outputs. It goes on past a refusal, to find the others too. */
  run(network: Network, inputs: readonly KerasTensor[], training: Argument = null): readonly KerasTensor[][] {
    const results = new Map<Step, readonly KerasTensor[]>(network.inputs.map((step, i) => [step, [inputs[i]]]));
    const outputsOf = (step: Step) => results.get(step) ?? [];
    let blocked: Blocked | undefined;
    for (const step of schedule(network)) {
      const unknown = this.unknownIn(step.layer, [...this.path, step.layer.name].join("/"));
      blocked ??= unknown;
      if (unknown || !step.sources.every((source) => results.has(source))) continue;
      const [positional, named] = step.arguments(outputsOf);
      const outputs = this.attempt(step.layer, positional, new Map([["training", training], ...named]));
      if (isBlocked(outputs)) blocked ??= outputs;
      else results.set(step, outputs);
    }
    if (blocked) {
      const unread = schedule(network).filter((step) => !results.has(step));
      const ends = [...unread.flatMap(({ sources }) => sources), ...network.outputs.map(({ step }) => step)];
      this.reached(ends.flatMap(outputsOf).map(({ value }) => value));
      throw blocked;
    }
    return network.outputs.map((port) => [...pick(port, outputsOf(port.step))]);
  }

  invoke(layer: Layer, positional: readonly Argument[], named: ReadonlyMap<string, Argument>): readonly KerasTensor[] {
    const outputs = this.attempt(layer, positional, named);
    if (isBlocked(outputs)) throw outputs;
    return outputs;
  }

  private attempt(layer: Layer, positional: readonly Argument[], named: ReadonlyMap<string, Argument>) {
    if (++this.calls > MAX_CALLS) throw new InvalidModelError(`The model calls layers more than ${MAX_CALLS} times`);
    const { path } = this;
    path.push(layer.name);
    const outputs = this.node({ op: layer.className, name: path.join("/") }, () => {
      if (path.length === 1 && !this.loaded.has(layer)) {
        policyOf(layer.config); // refuses a quantised layer, before its extra weights look like damage
        this.file.store.load(layer);
        this.loaded.add(layer);
      }
      const call = new Call(this, layer, positional, named);
      return layer.network ? this.callModel(layer.network, call) : this.callLayer(call);
    });
    path.pop();
    return outputs;
  }

  private callLayer(call: Call): readonly KerasTensor[] {
    const { definition, kind } = call.layer;
    ensure(definition, "its class is unknown");
    const results = [definition.translate(call)].flat();
    call.refuseUnread();
    const keepsMask = typeof definition.keepsMask === "function" ? definition.keepsMask(call) : definition.keepsMask;
    const mask = keepsMask ? call.mask : undefined;
    const operands = kind === "layer" ? [] : flatten(call.entries).filter((item) => item instanceof KerasTensor);
    const half = kind === "layer" ? [call.policy].find(isHalf) : operands.find((tensor) => tensor.half)?.half;
    return results.map((result) => {
      const tensor = result instanceof Value ? new KerasTensor(result, mask) : result;
      return isFloat(tensor.value.dtype) && half && !tensor.half
        ? new KerasTensor(tensor.value, tensor.mask, half)
        : tensor;
    });
  }

  /** A model casts what it is given, and adds or drops a last axis of size 1, to suit its own inputs. */
  private callModel(network: Network, call: Call): readonly KerasTensor[] {
    const { b } = this;
    const given = call.tensors();
    ensure(given.length === network.inputs.length, `it takes ${network.inputs.length} inputs, not ${given.length}`);
    const masks = flatten(call.get("mask") ?? null);
    call.refuseUnread();
    const inputs = given.map((tensor, i) => {
      const { config } = network.inputs[i].layer;
      const shape = config.list(config.spelling("batch_shape", "batch_input_shape"), []);
      let x = config.has("dtype") ? b.cast(tensor.value, widened(config.dtype("dtype"))) : tensor.value;
      if (x.rank === shape.length + 1 && shape.length > 0 && x.shape.at(-1) === 1) x = b.squeeze(x, [-1]);
      if (x.rank === shape.length - 1 && shape.at(-1) === 1n) x = b.unsqueeze(x, [-1]);
      const mask = masks[i] instanceof KerasTensor ? b.cast(masks[i].value, "bool") : tensor.mask;
      return x === tensor.value && mask === tensor.mask ? tensor : new KerasTensor(x, mask);
    });
    return this.run(network, inputs, call.get("training")).flat();
  }

  /** Records the classes in a layer that cannot be read. A shared layer's are recorded once. */
  private unknownIn(layer: Layer, name: string): Blocked | undefined {
    if (!this.unknown.has(layer)) this.unknown.set(layer, this.findUnknown(layer, name));
    return this.unknown.get(layer);
  }

  private findUnknown(layer: Layer, name: string): Blocked | undefined {
    const { className: op, kind, network, definition } = layer;
    if (network || definition) {
      const parts = network ? schedule(network).map((step) => step.layer) : partsOf(layer);
      return parts.map((part) => this.unknownIn(part, `${name}/${part.name}`)).find(isBlocked);
    }
    if (op === "InputLayer")
      return this.block({ op, name }, new Refusal("the outputs need it, but it is not among the inputs"));
    const reason = {
      custom: "it is Python code, which is never run",
      layer: "it is a custom layer, whose code is never run, or one of the few of Keras's own that are not supported",
      operation: "this operation is not supported in Keras files",
    }[kind];
    return this.block({ op, name }, new Refusal(reason, exportRemedy(this.version)));
  }
}
