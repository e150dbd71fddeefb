import type { DType } from "../../../graph/dtype.js";
import type { Node, OpName, Value } from "../../../graph/graph.js";
import type { Support } from "../../../passes/capabilities.js";
import type { Selector } from "./selector.js";

/** When a runtime has an op, and the builtins that it is selected as. `select` gives the tensors that hold the results. */
export interface Entry<K extends OpName> extends Support<K> {
  select(s: Selector, node: Node<K>): Value | readonly Value[];
}

export type OpTable = { readonly [K in OpName]?: Entry<K> };

/** The entry within a runtime's own limits. Its condition holds besides the entry's. */
export function narrowed<K extends OpName>(entry: Entry<K>, limits: Support<K>): Entry<K> {
  return { ...entry, ...limits, when: (node) => (entry.when?.(node) ?? true) && (limits.when?.(node) ?? true) };
}

export const FLOAT: readonly DType[] = ["float32"];
export const FLOAT_OR_INT32: readonly DType[] = ["float32", "int32"];
/** What kernels compute in. They take 8- and 16-bit integers for quantised numbers. */
export const ARITHMETIC: readonly DType[] = ["float32", "int32", "int64"];
/** What every kernel that only moves elements takes. */
export const MOVABLE: readonly DType[] = [...ARITHMETIC, "int8", "uint8", "bool"];

/** The highest rank that the kernels for arithmetic and for moving elements are built for. */
export const MAX_RANK = 6;
