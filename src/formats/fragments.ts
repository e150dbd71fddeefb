import { Graph, type Value } from "../graph/graph.js";
import { Builder } from "../ops/builder/builder.js";
import type { Capabilities } from "../passes/capabilities.js";
import { lower } from "../passes/lower.js";

export type Recipe = (b: Builder, ...operands: Value[]) => Value;

/**
 * Builds the small graphs that a writer puts around an op, such as the one that brings its weights into the format's
 * order. What follows from constants is a constant, and the same one each time, so shared weights stay shared.
 */
export class Fragments {
  readonly #folder = new Builder();

  constructor(
    private readonly main: Graph,
    private readonly capabilities: Capabilities,
  ) {}

  /** A lowered graph with one result, and one parameter for each operand. */
  build(operands: readonly Value[], recipe: Recipe): Graph {
    const folded = operands.every(({ constant }) => constant) ? recipe(this.#folder, ...operands) : undefined;
    if (folded?.constant) return new Graph([], [], [folded], 0);
    const b = new Builder({ after: this.main });
    const values = operands.map((operand) => {
      const parameter = b.input(operand);
      return operand.constant ? b.constant(operand.constant) : parameter;
    });
    return lower(b.finish([recipe(b, ...values)]), this.capabilities);
  }
}
