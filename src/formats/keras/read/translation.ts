// Walks a model's layers and builds the graph, with masks, states and blockers.
import * as D from "../../../graph/dim.js";
import { type DType, isFloat } from "../../../graph/dtype.js";
import { type Blocker, ensure, InvalidModelError, Refusal, refuse, UnsupportedError } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import type { Shape } from "../../../graph/shape.js";
import type { Builder } from "../../../ops/builder/builder.js";
import type { Inputs } from "../../interface.js";
import { Call, type Context, isHalf, policyOf, widened } from "./call.js";
import type { KerasFile } from "./file.js";
import { type Layer, partsOf, type Version } from "./layer.js";
import { type Network, pick, type Step, schedule } from "./network.js";
import { type Argument, flatten, KerasTensor } from "./settings.js";

/** Calls of layers, with those in a nested model counted each time that it is called. */
const MAX_CALLS = 100_000;

/** An error that already names its layer. */
class LayerError extends InvalidModelError {}

export class Translation implements Context {
  readonly version: Version;
  readonly states = new Map<string, Value | undefined>();
  /** The names of the layers that lead to the one in hand. */
  private readonly path: string[] = [];
  private readonly unknown = new Map<Layer, Blocker[]>();
  private readonly loaded = new Set<Layer>();
  private calls = 0;

  constructor(
    readonly b: Builder,
    private readonly inputs: Inputs,
    private readonly file: KerasFile,
  ) {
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
    const blockers: Blocker[] = [];
    for (const step of schedule(network)) {
      const unknown = this.unknownIn(step.layer, [...this.path, step.layer.name].join("/"));
      for (const blocker of unknown) blockers.push(blocker);
      if (unknown.length > 0 || !step.sources.every((source) => results.has(source))) continue;
      try {
        const [positional, named] = step.arguments(outputsOf);
        results.set(step, this.invoke(step.layer, positional, new Map([["training", training], ...named])));
      } catch (error) {
        if (!(error instanceof UnsupportedError)) throw error;
        for (const blocker of error.blockers) blockers.push(blocker);
      }
    }
    if (blockers.length > 0) throw new UnsupportedError(blockers);
    return network.outputs.map((port) => [...pick(port, outputsOf(port.step))]);
  }

  invoke(layer: Layer, positional: readonly Argument[], named: ReadonlyMap<string, Argument>): readonly KerasTensor[] {
    if (++this.calls > MAX_CALLS) throw new LayerError(`The model calls layers more than ${MAX_CALLS} times`);
    const { b, path } = this;
    const outer = b.origin;
    path.push(layer.name);
    b.origin = path.join("/");
    try {
      if (path.length === 1 && !this.loaded.has(layer)) {
        policyOf(layer.config); // refuses a quantised layer, before its extra weights look like damage
        this.file.store.load(layer);
        this.loaded.add(layer);
      }
      const call = new Call(this, layer, positional, named);
      return layer.network ? this.callModel(layer.network, call) : this.callLayer(call);
    } catch (error) {
      if (error instanceof Refusal) throw new UnsupportedError([error.at(layer.className, b.origin)]);
      if (!(error instanceof InvalidModelError) || error instanceof LayerError) throw error;
      throw new LayerError(`The ${layer.className} layer "${b.origin}" cannot be read: ${error.message}`);
    } finally {
      path.pop();
      b.origin = outer;
    }
  }

  private callLayer(call: Call): readonly KerasTensor[] {
    const { definition, kind } = call.layer;
    ensure(definition, "its class is unknown");
    const results = [definition.translate(call)].flat();
    call.refuseUnread();
    const keepsMask = definition.keepsMask === "since Keras 3" ? this.version.atLeast(3) : definition.keepsMask;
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

  /** The classes in a layer that cannot be read. A shared layer's are reported once. */
  private unknownIn(layer: Layer, node: string): Blocker[] {
    const found = this.unknown.get(layer) ?? this.findUnknown(layer, node);
    this.unknown.set(layer, found);
    return found;
  }

  private findUnknown(layer: Layer, node: string): Blocker[] {
    const { className: op, kind, network, definition } = layer;
    if (network || definition) {
      const parts = network ? schedule(network).map((step) => step.layer) : partsOf(layer);
      return [...new Set(parts.flatMap((part) => this.unknownIn(part, `${node}/${part.name}`)))];
    }
    if (op === "InputLayer") return [{ op, node, reason: "the outputs need it, but it is not among the inputs" }];
    const reason = {
      custom: "it is Python code, which is never run",
      layer: "it is a custom layer, whose code is never run, or one of the few of Keras's own that are not supported",
      operation: "this operation is not supported in Keras files",
    }[kind];
    return [{ op, node, reason, remedy: exportRemedy(this.version) }];
  }
}

export function exportRemedy(version: Version): string {
  const line = version.atLeast(3) ? 'model.export("saved_model")' : 'tf.saved_model.save(model, "saved_model")';
  return `In Python, run ${line}, and convert that folder`;
}
