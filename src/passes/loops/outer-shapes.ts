import * as D from "../../graph/dim.js";
import type { Value } from "../../graph/graph.js";
import type { Shape } from "../../graph/shape.js";

/** A value of the graph that is being rewritten, and one of the new graph that has the same sizes. */
export type Counterparts = readonly [old: Value, current: Value];

const sizesOf = ({ shape, symbolic = [], list }: Value) => (list ? [] : [...shape, ...symbolic]);

/**
 * A shape from an old loop, in sizes that the new graph knows outside that loop, if it does. A rewrite numbers its
 * anonymous sizes afresh, so those are found through `pairs`. The named ones of the model's inputs hold everywhere.
 */
export function shapeOutside(inside: Shape, pairs: readonly Counterparts[]): D.Dim[] | undefined {
  const renamed = new Map<string, D.Dim>();
  for (const [old, current] of pairs) {
    const sizes = sizesOf(current);
    for (const [i, size] of sizesOf(old).entries()) {
      if (i < sizes.length && D.isKnown(sizes[i])) renamed.set(`${size}`, sizes[i]);
    }
  }
  const outside = (size: D.Dim) => {
    if (typeof size === "number") return size;
    const bySymbols = () => D.substitute(size, ({ name, key }) => renamed.get(key) ?? (name ? undefined : D.UNKNOWN));
    return renamed.get(size.key) ?? bySymbols();
  };
  const shape = inside.map(outside);
  return shape.every(D.isKnown) ? shape : undefined;
}
