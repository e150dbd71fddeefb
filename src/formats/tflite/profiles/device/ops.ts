/** What the devices' tables are made of. They list int64 beside int32, since `narrowIntegers` makes it that. */
import type { DType } from "../../../../graph/dtype.js";
import type { Node, OpName } from "../../../../graph/graph.js";
import { isStatic } from "../../../../graph/shape.js";
import { type Entry, narrowed } from "../../write/table.js";

export const INTEGERS: readonly DType[] = ["int32", "int64"];
export const NUMBERS: readonly DType[] = ["float32", ...INTEGERS];
export const HELD: readonly DType[] = [...NUMBERS, "bool"];

export const hasFixedSizes = ({ inputs, outputs }: Node): boolean =>
  [...inputs, ...outputs].every(({ shape }) => isStatic(shape));

/** Gives the function that narrows an entry to a device's dtypes, to fixed sizes, and by default to `maxRank`. */
export const narrowingTo =
  (maxRank: number) =>
  <K extends OpName>(entry: Entry<K>, dtypes: readonly DType[], when?: (node: Node<K>) => boolean): Entry<K> =>
    narrowed(entry, {
      dtypes,
      maxRank: Math.min(maxRank, entry.maxRank ?? maxRank),
      when: (node) => hasFixedSizes(node as Node) && (when?.(node) ?? true),
    });
