import type { DType } from "../../../graph/dtype.js";
import type { Node, OpName, Value } from "../../../graph/graph.js";
import type { Support } from "../../../passes/capabilities.js";
import type { SubgraphWriter } from "./subgraph.js";

/** When a runtime has an op, and the builtins that it is written as. `write` gives the tensors that hold the results. */
export interface Entry<K extends OpName> extends Support<K> {
  write(w: SubgraphWriter, node: Node<K>): Value | readonly Value[];
}

export type OpTable = { readonly [K in OpName]?: Entry<K> };

export const FLOAT: readonly DType[] = ["float32"];
export const FLOAT_OR_INT32: readonly DType[] = ["float32", "int32"];
/** What kernels compute in. They take 8- and 16-bit integers for quantised numbers. */
export const ARITHMETIC: readonly DType[] = ["float32", "int32", "int64"];
/** What every kernel that only moves elements takes. */
export const MOVABLE: readonly DType[] = [...ARITHMETIC, "int8", "uint8", "bool"];

/** The highest rank that XNNPACK takes. It claims nodes of a higher one too, and then fails the whole model. */
export const MAX_RANK = 6;
