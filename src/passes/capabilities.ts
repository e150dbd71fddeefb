import type { DType } from "../graph/dtype.js";
import type { Call, Graph, Node, OpName, Value } from "../graph/graph.js";
import type { Builder } from "../ops/builder/builder.js";
import type { Layout } from "../ops/windows.js";
import type { FragileKernels } from "./empties/guard.js";
import type { ExtremeKernels } from "./extremes/guard.js";
import type { IntegerScheme } from "./quantization/scheme.js";

/** When a target has an op. A writer's table extends this with how the op is written. */
export interface Support<K extends OpName = OpName> {
  /** The dtypes that the op's data operands may have; any, if absent. Lowering widens others where that is exact. */
  readonly dtypes?: readonly DType[];
  /** The highest rank of any operand or result. */
  readonly maxRank?: number;
  /** Any further condition. */
  readonly when?: (node: Node<K>) => boolean;
}

export type SupportTable = { readonly [K in OpName]?: Support<K> };

/**
 * Restates a node that the target lacks, or gives undefined. What it builds is lowered in turn. `call` has the
 * operands to build on; `node` is the one that was turned down. It may `refuse`, to give the reason and the way out.
 */
export type Lowering = (
  b: Builder,
  call: Call,
  node: Node,
  capabilities: Capabilities,
) => Value | readonly Value[] | undefined;

export interface Pass {
  readonly name: string;
  /** Gives the same graph, not a copy, when it has nothing to do. */
  run(graph: Graph): Graph;
  /** It has nothing to do on a graph that it has just made, though it could not tell that without building it again. */
  readonly idempotent?: boolean;
}

export interface Capabilities {
  /** The target's name in messages. */
  readonly name: string;
  readonly ops: SupportTable;
  /** The layout that the target's convolutions and pooling take. */
  readonly layout: Layout;
  /** The target's recurrent layers take and give their states with a first axis of size 1. */
  readonly stacksStates?: boolean;
  /** The target has no loops, so their steps are written out as with `--unroll`. */
  readonly unrolls?: boolean;
  /** Tried in order on a node that `ops` turns down, before widening its dtype and before its own decomposition. */
  readonly lowerings?: readonly Lowering[];
  /** What the target computes in integers, if anything. */
  readonly integers?: IntegerScheme;
  /** Run on the graph as it was read. */
  readonly beforeSimplifying?: readonly Pass[];
  /** Run on the optimised graph, before lowering. */
  readonly beforeLowering?: readonly Pass[];
  /** The kernels that are wrong for infinities or NaN. */
  readonly extremes?: ExtremeKernels;
  /** Its sums add term after term, and so lose digits when they are long. */
  readonly addsInTurn?: boolean;
  /** The kernels that fail on operands without elements. */
  readonly fragile?: FragileKernels;
  /** Whether the writer itself guards this node against a size of 0, if it gets `allowEmpty`. */
  readonly assumesElements?: (node: Node) => boolean;
  /** Run last. The builder may merge ops that they bring together, so their result is lowered once more. */
  readonly afterLowering?: readonly Pass[];
}

/** For a graph that was lowered and then quantised. Its loops stand, and the integers that they now carry are meant. */
export const withAnyLoop = (capabilities: Capabilities): Capabilities => ({
  ...capabilities,
  ops: { ...capabilities.ops, while: {} },
});
