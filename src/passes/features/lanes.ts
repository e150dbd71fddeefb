/** Builds F chains of one kind as a single chain, whose values have the F lanes on a new first axis. */

import * as D from "../../graph/dim.js";
import type { Node, Value } from "../../graph/graph.js";
import { indices, type Shape, sameShape } from "../../graph/shape.js";
import { isElementwise, overAddedAxis } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { Chains } from "./chains.js";
import { mergedBucketize, mergedGather, mergedLookup, selectRows } from "./merged-tables.js";

function isShared([first, ...rest]: readonly Value[]): boolean {
  const scalar = first.constant?.size === 1 ? first.constant.data[0] : undefined;
  return rest.every((lane) => lane === first || (scalar !== undefined && Object.is(lane.constant?.data[0], scalar)));
}

const areSame = (a: readonly Value[], b: readonly Value[]) => a.length === b.length && a.every((x, i) => x === b[i]);

const trailingUnits = (shape: Shape) => shape.length - 1 - shape.findLastIndex((size) => size !== 1);

/** Drops last axes of size 1. With them, ONNX Runtime broadcasts element by element, some ten times slower. */
export const trimmed = (b: Builder, x: Value, count = trailingUnits(x.shape)): Value =>
  b.reshape(x, x.shape.slice(0, Math.max(x.rank - count, 0)));

export class Lanes {
  /** How many nodes fewer the stacked chains have than the separate ones. */
  saved = 0;
  readonly #built = new Map<Value, { lanes: readonly Value[]; stacked: Value }>();
  readonly #laid = new Map<Value, { lanes: readonly Value[]; vector: Value }>();

  /** `equalDims` maps the keys of sizes that are known to be equal to one of them. */
  constructor(
    private readonly b: Builder,
    private readonly chains: Chains,
    private readonly equalDims: ReadonlyMap<string, D.Dim>,
  ) {}

  shapeOf({ shape }: Value): Shape {
    return shape.map(
      (size) => this.equalDims.get(`${size}`) ?? D.substitute(size, ({ key }) => this.equalDims.get(key)),
    );
  }

  /** Whether the values have one shape whenever the model runs. */
  agree(lanes: readonly Value[]): boolean {
    const shape = this.shapeOf(lanes[0]);
    return lanes.every((lane) => sameShape(this.shapeOf(lane), shape));
  }

  /** [F, …] from F values of one kind that agree. */
  stack(lanes: readonly Value[]): Value {
    const earlier = this.#built.get(lanes[0]);
    if (earlier && areSame(earlier.lanes, lanes)) return earlier.stacked;
    // A value that is met again with other siblings is stacked as it is, so that no chain is walked twice.
    const { origin } = this.b;
    this.b.origin = lanes[0].producer?.name || origin;
    const stacked = (earlier ? undefined : this.#batched(lanes)) ?? this.#joined(lanes);
    this.b.origin = origin;
    if (!earlier) this.#built.set(lanes[0], { lanes, stacked });
    return stacked;
  }

  #stackedShape(lanes: readonly Value[]): Shape {
    return [lanes.length, ...this.shapeOf(lanes[0])];
  }

  #joined(lanes: readonly Value[]): Value {
    const { b } = this;
    if (!lanes[0].constant) this.saved -= 2;
    return b.reshape(
      b.concat(lanes[0].rank ? lanes : lanes.map((lane) => b.unsqueeze(lane, [0])), 0),
      this.#stackedShape(lanes),
    );
  }

  /** An operand that broadcasts against stacked values whose lanes have this rank. */
  #broadcasting(lanes: readonly Value[], rank: number): Value {
    if (isShared(lanes)) return lanes[0];
    return this.b.unsqueeze(
      this.stack(lanes),
      indices(rank - lanes[0].rank).map((axis) => axis + 1),
    );
  }

  /**
   * All elements of F values of one kind in one vector, for which their sizes need not agree. A column's weights come
   * from an input of their own. Each lane has as many of them as ids, so one `repack` pairs those of all lanes.
   */
  #endToEnd(lanes: readonly Value[], mustFollow = false): Value {
    const { b } = this;
    if (!mustFollow && this.agree(lanes)) return b.reshape(this.stack(lanes), [-1]);
    const earlier = this.#laid.get(lanes[0]);
    if (earlier && areSame(earlier.lanes, lanes)) return earlier.vector;
    const vector = (earlier ? undefined : this.#followed(lanes)) ?? this.#laidOut(lanes);
    if (!earlier) this.#laid.set(lanes[0], { lanes, vector });
    return vector;
  }

  #laidOut(lanes: readonly Value[]): Value {
    const { b } = this;
    const rowsAgree = lanes.every(({ rank, shape }) => rank > 0 && sameShape(shape.slice(1), lanes[0].shape.slice(1)));
    this.saved -= rowsAgree ? 2 : lanes.length + 1;
    return b.reshape(b.concat(rowsAgree ? lanes : lanes.map((lane) => b.reshape(lane, [-1])), 0), [-1]);
  }

  /** The lanes' last op, once, on their operands end to end. */
  #followed(lanes: readonly Value[]): Value | undefined {
    const nodes = lanes.flatMap(({ producer }) => producer ?? []);
    const { operands } = this.chains.kindOf(lanes[0]);
    if (!operands) return undefined;
    const [node] = nodes;
    const operand = (i: number) => nodes.map(({ inputs }) => inputs[i]);
    const isScalar = (i: number) => operand(i)[0].rank === 0 && isShared(operand(i));
    const isWhole = (i: number) => operand(i).every(({ shape }, lane) => sameShape(shape, lanes[lane].shape));
    const goesByElement = isElementwise(node) && lanes[0].rank > 0 && operands.every((i) => isScalar(i) || isWhole(i));
    if (node.op !== "reshape" && node.op !== "repack" && !goesByElement) return undefined;
    this.saved += lanes.length - 1;
    if (node.op === "reshape") return this.#endToEnd(operand(0));
    const inputs = operands.map((i) => (isScalar(i) ? node.inputs[i] : this.#endToEnd(operand(i))));
    return this.b.emit({ ...node, inputs })[0];
  }

  #batched(lanes: readonly Value[]): Value | undefined {
    const { b } = this;
    const { operands } = this.chains.kindOf(lanes[0]);
    const nodes = lanes.flatMap(({ producer }) => producer ?? []);
    const operand = (i: number) => nodes.map(({ inputs }) => inputs[i]);
    if (operands && nodes[0].op === "repack") return b.reshape(this.#endToEnd(lanes, true), this.#stackedShape(lanes));
    if (!operands?.every((i) => this.agree(operand(i))) || isShared(lanes)) return undefined;
    this.saved += lanes.length - 1;

    const [node] = nodes;
    const shape = this.#stackedShape(lanes);
    const { rank } = lanes[0];
    const x = () => this.stack(operand(operands[0]));
    switch (node.op) {
      case "reshape":
      case "squeeze":
      case "unsqueeze":
        return b.reshape(x(), shape);
      case "broadcast":
        return b.broadcast(this.#broadcasting(operand(0), rank), shape);
      case "lookup":
        return b.reshape(mergedLookup(b, trimmed(b, x()), nodes), shape);
      case "bucketize":
        return b.reshape(mergedBucketize(b, trimmed(b, x()), nodes), shape);
      case "gather":
        return b.reshape(mergedGather(b, trimmed(b, x()), nodes as Node<"gather">[]), shape);
    }
    if (!isElementwise(node)) {
      const inputs = node.inputs.map((shared, i) => (operands.includes(i) ? this.stack(operand(i)) : shared));
      return overAddedAxis(b, node, inputs)[0];
    }
    const inputs = operands.map((i) => trimmed(b, this.#broadcasting(operand(i), rank), trailingUnits(shape)));
    const rows = node.op === "select" ? selectRows(b, inputs) : undefined;
    return b.reshape(rows ?? b.emit({ ...node, inputs })[0], shape);
  }
}
