/** Sorts values by the chain of ops that computes them. Chains of one kind differ only in their inputs and constants. */
import type { Node, Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
import { subjectsOf } from "../../ops/axes/queries.js";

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

/** What an operand that all lanes share holds, if that is fixed. */
const settingOf = ({ constant }: Value) =>
  constant && constant.size <= MAX_ROW ? [constant.dtype, constant.shape, [...constant.data]] : undefined;

interface Link {
  /** The operands that go on, and differ from lane to lane. */
  readonly operands: readonly number[];
  /** What else has to agree. */
  readonly agreeing?: unknown;
}

/** How an op takes part in a chain. Undefined if it cannot. */
function linkOf(node: Node): Link | undefined {
  const [x, y] = node.inputs;
  switch (node.op) {
    case "reshape":
    case "broadcast":
    case "lookup":
      return { operands: [0] };
    case "repack":
      return x.rank === 1 ? { operands: [0, 1, 2] } : undefined;
    case "bucketize":
      return y.constant && y.rank === 1 ? { operands: [0] } : undefined;
    case "gather":
      return x.constant && node.attrs.axis === 0 ? { operands: [1] } : undefined;
    default: {
      const subjects = node.outputs.length === 1 ? subjectsOf(node) : 0;
      const agreeing = node.inputs.slice(subjects).map(settingOf);
      return subjects > 0 && agreeing.every(Boolean) ? { operands: indices(subjects), agreeing } : undefined;
    }
  }
}

const ENCODERS = new Set<Node["op"]>([
  "lookup",
  "gather",
  "bucketize",
  "one_hot",
  "bincount",
  "hash_bucket",
  "keyed_hash_bucket",
  "hash_cross",
]);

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
      encodes: ENCODERS.has(node.op) || earlier.some(({ encodes }) => encodes),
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
