/** Limits far above real models. Input past one is refused before it can exhaust time or memory. */

/** Loops, branches and function calls inside one another. */
export const MAX_NESTING = 64;

/** Nodes built for one graph, with functions inlined and each pass over a loop's body counted. */
export const MAX_NODES = 2_000_000;

/** Nodes that `--unroll` may write out for one loop. */
export const MAX_UNROLLED_NODES = 200_000;

export const MAX_RANK = 32;

/** Elements that a folded constant may have beyond those of its operands. A larger one is computed when the model runs. */
export const MAX_FOLDED_GROWTH = 1 << 18;

/** Multiplications that folding one node may take. */
export const MAX_FOLDED_COST = 1 << 28;

/** Elements of a tensor with a dynamic size. Up to here, arithmetic on sizes wraps exactly as the source's does. */
export const MAX_ELEMENTS = 2 ** 28;

/** The note on a file that is right only while no dynamic size is 0. */
export const ASSUMES_ELEMENTS = "The file is not made for a dynamic size of 0. Add --allow-empty if it may get one.";
