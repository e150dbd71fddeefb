/** Sorts values by the chain of ops that computes them. Chains of one kind differ only in their inputs and constants. */
import { contents, type Node, type Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
import { definitionOf } from "../../ops/index.js";

export interface Kind {
  readonly id: number;
  /** The operands of the last op that differ from chain to chain. Undefined where the chain starts. */
  readonly operands?: readonly number[];
  /** The chain has a table, a bucket or a hash. */
  readonly encodes: boolean;
  /** The chain starts at inputs of the graph, not at what other ops computed. */
  readonly fromInputs: boolean;
}

/** Past this many elements in each row of a batch, the work outweighs the cost of a node, and stacking only adds copies. */
const MAX_ROW = 1024;
/** A longer chain counts as starting here, which also bounds the recursion. */
const MAX_LENGTH = 100;

function isSmall({ shape, list }: Value): boolean {
  const fixed = shape.filter((size) => typeof size === "number");
  return !list && shape.length - fixed.length <= 1 && countOf(fixed) <= MAX_ROW;
}

const settings = (values: readonly Value[]) =>
  values.every(({ constant }) => constant) ? values.map(({ constant }) => constant && [...constant.data]) : undefined;

/** How an op takes part in a chain: which operands go on, and what else has to agree. Undefined if it cannot. */
function linkOf(node: Node): { operands: readonly number[]; agreeing?: unknown; encodes?: boolean } | undefined {
  const [x, y] = node.inputs;
  switch (node.op) {
    case "reshape":
    case "squeeze":
    case "unsqueeze":
    case "broadcast":
    case "reduce_sum":
    case "reduce_mean":
    case "reduce_max":
    case "reduce_min":
    case "reduce_any":
    case "reduce_all":
      return { operands: [0] };
    case "concat":
      return { operands: indices(node.inputs.length) };
    case "tile":
      return isStatic(contents(y)) ? { operands: [0], agreeing: contents(y) } : undefined;
    case "one_hot":
    case "bincount": {
      const agreeing = settings(node.inputs.slice(1));
      return agreeing && node.inputs[2].rank === 0 ? { operands: [0], agreeing, encodes: true } : undefined;
    }
    case "lookup":
      return { operands: [0], encodes: true };
    case "bucketize":
      return y.constant && y.rank === 1 ? { operands: [0], encodes: true } : undefined;
    case "gather":
      return x.constant && node.attrs.axis === 0 ? { operands: [1], encodes: true } : undefined;
    default:
      if (!definitionOf(node).elementwise) return undefined;
      return { operands: indices(node.inputs.length), encodes: HASHES.has(node.op) };
  }
}

const HASHES = new Set<Node["op"]>(["hash_bucket", "keyed_hash_bucket", "hash_cross"]);

export class Chains {
  readonly #kinds = new Map<Value, Kind>();
  readonly #byDescription = new Map<string, Kind>();

  kindOf(value: Value, length = 0): Kind {
    const kind = this.#kinds.get(value) ?? this.#classify(value, length);
    this.#kinds.set(value, kind);
    return kind;
  }

  #classify(value: Value, length: number): Kind {
    const type = [value.dtype, value.shape.map((size) => (typeof size === "number" ? size : -1))];
    const node = value.producer;
    const link = node && length < MAX_LENGTH && isSmall(value) ? linkOf(node) : undefined;
    if (!node || !link?.operands.every((i) => isSmall(node.inputs[i]))) {
      return this.#interned([type, !node, !value.constant], { encodes: false, fromInputs: !node });
    }
    const earlier = link.operands.map((i) => this.kindOf(node.inputs[i], length + 1));
    return this.#interned([type, node.op, node.attrs, link.agreeing, earlier.map(({ id }) => id)], {
      operands: link.operands,
      encodes: link.encodes || earlier.some(({ encodes }) => encodes),
      fromInputs: earlier.every(({ fromInputs }) => fromInputs),
    });
  }

  #interned(description: unknown[], traits: Omit<Kind, "id">): Kind {
    // JSON alone would drop bigints, and take NaN and the infinities for each other.
    const key = JSON.stringify(description, (_, part) =>
      typeof part === "bigint" || typeof part === "number" ? `#${part}` : part,
    );
    const kind = this.#byDescription.get(key) ?? { id: this.#byDescription.size, ...traits };
    this.#byDescription.set(key, kind);
    return kind;
  }
}
