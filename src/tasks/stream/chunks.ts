/** Cuts whole sequences into the feeds of single calls, and joins what the calls give. */
import type { Tensors } from "../../engines/engine.js";
import type { Model } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import type { Tensor } from "../../graph/tensor.js";
import { concatTensors, span } from "../../ops/slicing.js";
import type { Streaming } from "../../passes/streaming/index.js";
import { bindValues } from "../data/inputs.js";

/** A model of whole sequences, and the one that streams it. */
export interface StreamPair {
  readonly whole: Model;
  /** With the interface that its device demands. */
  readonly live: Model;
  readonly report: Streaming;
}

/** The calls for which a feed has whole chunks. */
export const callsIn = ({ inputs }: Streaming, feed: Tensors): number =>
  Math.min(...inputs.map(({ name, axis, steps }) => Math.floor((feed.get(name)?.shape[axis] ?? 0) / steps)));

/** The part of a feed that so many calls take, from call `first` on. */
export function chunksAt({ inputs }: Streaming, feed: Tensors, first: number, calls: number): Tensors {
  const cut = (name: string, tensor: Tensor) => {
    const input = inputs.find((each) => each.name === name);
    return input ? span(tensor, input.axis, first * input.steps, calls * input.steps) : tensor;
  };
  return new Map([...feed].map(([name, tensor]) => [name, cut(name, tensor)]));
}

/** What the streaming model takes on one call, with all states at zero. */
export function feedOfCall({ live, report }: StreamPair, feed: Tensors, call: number): Tensors {
  const given = [...chunksAt(report, feed, call, 1)].map(([name, tensor]) => {
    // A device may have merged an input's axes.
    const { shape, rank } = live.graph.inputs[live.inputs.indexOf(name)];
    return [name, isStatic(shape) && rank < tensor.shape.length ? tensor.reshape(shape) : tensor] as const;
  });
  return bindValues(live, new Map(given));
}

export function joined(parts: readonly Tensor[], axis: number): Tensor {
  const length = parts.reduce((sum, { shape }) => sum + shape[axis], 0);
  return concatTensors(parts, axis, parts[0].shape.with(axis, length));
}
