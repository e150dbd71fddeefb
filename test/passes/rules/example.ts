import type { Value } from "../../../src/graph/graph.js";
import { Tensor } from "../../../src/graph/tensor.js";
import type { Builder } from "../../../src/ops/builder/builder.js";
import { random } from "../../harness/tensors.js";

/** A small model. Several results stand for several readers. */
export interface Example {
  readonly inputs: Record<string, string>;
  readonly build: (b: Builder, inputs: Record<string, Value>) => Value | Value[];
}

export interface RuleExamples {
  /** An op that the rule leaves fewer of, or else one that it makes. */
  readonly removes?: string;
  readonly makes?: string;
  readonly matches: Record<string, Example>;
  /** Models that differ from a match in one point, for which the rule has to leave them alone. */
  readonly nearMisses: Record<string, Example>;
}

/** Makes examples with one input. */
export const taking =
  (type: string) =>
  (build: (b: Builder, x: Value) => Value | Value[]): Example => ({
    inputs: { x: type },
    build: (b, { x }) => build(b, x),
  });

export const weights = (b: Builder, shape: number[], size = 1, dtype = "float32") =>
  b.constant(random(shape.length).uniform(shape, -size, size, dtype));

export const numbers = (b: Builder, shape: number[], values: number[], dtype = "float32") =>
  b.constant(Tensor.of(dtype, shape, values));
