import * as D from "../graph/dim.js";
import type { Graph, Value } from "../graph/graph.js";
import type { Shape } from "../graph/shape.js";
import { Builder } from "../ops/builder/builder.js";
import type { Capabilities } from "../passes/capabilities.js";
import { lower } from "../passes/lower.js";

export type Recipe = (b: Builder, ...operands: Value[]) => Value;

/** Whether a size is fixed, or is that of an axis of one of the operands. */
export const isReadable = (size: D.Dim, operands: readonly Value[]): boolean =>
  typeof size === "number" || operands.some(({ list, shape }) => !list && shape.some((own) => D.same(own, size)));

/** The recipe for a vector of sizes that are readable from these operands. */
export function sizesFrom(operands: readonly Value[], sizes: Shape): Recipe {
  return (b, ...values) =>
    b.dims(
      sizes.map((size) => {
        if (typeof size === "number") return size;
        const index = operands.findIndex((operand) => isReadable(size, [operand]));
        return values[index].shape[operands[index].shape.findIndex((own) => D.same(own, size))];
      }),
    );
}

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
    if (folded?.constant) return this.#folder.finish([folded]);
    const b = new Builder({ after: this.main });
    const values = operands.map((operand) => {
      // A compound size, such as 2·n, has to be read off the operand: nothing here may have the size n.
      const shape = operand.shape.map((size) =>
        typeof size === "number" || D.atomOf(size)?.kind === "symbol" ? size : D.UNKNOWN,
      );
      const parameter = b.input({ dtype: operand.dtype, shape, list: operand.list });
      return operand.constant ? b.constant(operand.constant) : parameter;
    });
    return lower(b.finish([recipe(b, ...values)]), this.capabilities);
  }
}
