/**
 * A ranking model has one small chain of ops for each of hundreds of features, and a runtime pays for every node.
 * Where chains of one kind meet in a concat, this runs them as one chain on stacked inputs, with joined tables:
 *
 *   concat(gather(E1, lookup(x1, T1)), …, gather(EF, lookup(xF, TF)))
 *     → gather(E1 ‖ … ‖ EF, lookup(stack(x1, …, xF), T1 ‖ … ‖ TF) + offsets), with the lanes laid side by side
 *
 * Chains are of one kind if they have the same ops, attributes, dtypes and fixed sizes. Values are stacked only where
 * their shapes are sure to be equal; the concat itself proves that for the batch sizes of separate inputs.
 * Only chains of small tensors are batched, which encode a feature or start at the graph's inputs.
 */

import * as D from "../../graph/dim.js";
import { type Call, type Graph, hasOp, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { indices, isIdentity, movingAxis, offsetsOf, sameShape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { rewrite } from "../rewrite.js";
import { Chains } from "./chains.js";
import { Lanes, trimmed } from "./lanes.js";
import { shiftedInto } from "./merged-tables.js";

/** A matrix [batch, size] that counts each row's ids: a one-hot, multi-hot or indicator encoding. */
interface Bag {
  readonly ids: Value;
  readonly binary: boolean;
}

function bagOf(x: Value): Bag | undefined {
  if (x.rank !== 2) return undefined;
  const counts = producedBy(x, "bincount");
  if (counts)
    return splatOf(counts.inputs[2]) === 1
      ? { ids: counts.inputs[0], binary: counts.attrs.binary || counts.inputs[0].shape[1] === 1 }
      : undefined;
  const sum = producedBy(x, "reduce_sum");
  const hot = sum?.inputs[0] ?? producedBy(x, "reshape", "squeeze")?.inputs[0] ?? x;
  const [ids, , off, on] = producedBy(hot, "one_hot")?.inputs ?? [];
  if (!ids || splatOf(off) !== 0 || splatOf(on) !== 1 || !sameShape([hot.shape[0], hot.shape[hot.rank - 1]], x.shape))
    return undefined;
  return !sum || (ids.rank === 2 && sameShape(sum.attrs.axes, [1])) ? { ids, binary: !sum } : undefined;
}

/** Bags of any sizes, side by side, are one bag of ids with offsets. */
function joinBags(b: Builder, lanes: Lanes, parts: readonly Value[], bags: readonly Bag[]): Value {
  const sizes = parts.map(({ shape }) => Number(shape[1]));
  const stacked = lanes.stack(bags.map((bag) => bag.ids));
  const endsInUnit = stacked.rank > 2 && stacked.shape.at(-1) === 1;
  const ids = shiftedInto(b, trimmed(b, stacked, endsInUnit ? 1 : 0), sizes, offsetsOf(sizes), -1);
  const rows = b.transpose(ids, movingAxis(ids.rank, 0, 1));
  const flat = b.reshape(rows, [rows.shape[0], D.product(rows.shape.slice(1))]);
  lanes.saved += parts.length - 5;
  return b.op("bincount", [flat, b.scalar(Number(D.sum(sizes))), b.scalar(1, parts[0].dtype)], {
    binary: bags[0].binary,
  });
}

function joinLanes(b: Builder, lanes: Lanes, parts: readonly Value[], axis: number): Value {
  const stacked = lanes.stack(parts);
  const shape = lanes.shapeOf(parts[0]);
  return b.reshape(
    b.transpose(stacked, movingAxis(stacked.rank, 0, axis)),
    shape.with(axis, D.mul(shape[axis], parts.length)),
  );
}

/** What a group's transpose and reshape, and the reordering of the whole, add. */
const OVERHEAD = 3;

/** The concat's elements with each group of siblings together, and where along the axis each one came from. */
function batchConcat(b: Builder, chains: Chains, { inputs, attrs: { axis } }: Call<"concat">) {
  const widths = inputs.map(({ shape }) => shape[axis]);
  if (inputs.length < 3 || !widths.every((width) => typeof width === "number")) return undefined;
  const common = inputs.map(({ shape }) => shape).reduce((x, y) => x.map((size, i) => D.unify(size, y[i]) ?? size));
  const equalDims = new Map(
    inputs.flatMap(({ shape }) =>
      shape.flatMap((size, i) => (typeof size === "number" ? [] : [[size.key, common[i]] as const])),
    ),
  );

  const bags = inputs.map((part) => (axis === 1 ? bagOf(part) : undefined));
  const groups = new Map<string, number[]>();
  for (const [i, part] of inputs.entries()) {
    const kind = chains.kindOf(bags[i]?.ids ?? part);
    const eligible = !part.constant && (bags[i] || kind.encodes || kind.fromInputs);
    const key = eligible ? `${kind.id} ${bags[i]?.binary}` : `alone ${i}`;
    if (!groups.get(key)?.push(i)) groups.set(key, [i]);
  }

  const blocks = [...groups.values()].flatMap((members) => {
    const parts = members.map((i) => inputs[i]);
    const ownBags = members.flatMap((i) => bags[i] ?? []);
    const lanes = new Lanes(b, chains, equalDims);
    if (members.length > 1 && lanes.agree(ownBags.length ? ownBags.map(({ ids }) => ids) : parts)) {
      const value = ownBags.length ? joinBags(b, lanes, parts, ownBags) : joinLanes(b, lanes, parts, axis);
      if (lanes.saved > OVERHEAD) return [{ value, members }];
    }
    return members.map((i) => ({ value: inputs[i], members: [i] }));
  });
  if (blocks.length === inputs.length) return undefined;
  blocks.sort((x, y) => x.members[0] - y.members[0]);
  const starts = offsetsOf(widths);
  const origins = blocks.flatMap(({ members }) => members.flatMap((i) => indices(widths[i]).map((k) => starts[i] + k)));
  return {
    grouped: b.concat(
      blocks.map(({ value }) => value),
      axis,
    ),
    origins,
  };
}

export function batchSiblings(graph: Graph): Graph {
  if (!hasOp(graph, "concat")) return graph;
  const chains = new Chains();
  /** Matrices whose columns were put back in order. A dense layer can reorder its weights instead. */
  const reordered = new Map<Value, { grouped: Value; origins: number[] }>();
  return rewrite(graph, (b, call) => {
    if (call.op === "matmul") {
      const [x, weights] = call.inputs;
      const columns = weights.constant && weights.rank === 2 && !call.attrs.transposeA ? reordered.get(x) : undefined;
      return (
        columns &&
        b.op(
          "matmul",
          [columns.grouped, b.gather(weights, b.vector(columns.origins), call.attrs.transposeB ? 1 : 0)],
          call.attrs,
        )
      );
    }
    const batched = call.op === "concat" ? batchConcat(b, chains, call) : undefined;
    if (call.op !== "concat" || !batched) return undefined;
    const { grouped, origins } = batched;
    if (isIdentity(origins)) return grouped;
    const places = new Int32Array(origins.length);
    for (const [place, origin] of origins.entries()) places[origin] = place;
    const ordered = b.gather(grouped, b.vector([...places]), call.attrs.axis);
    if (call.attrs.axis === ordered.rank - 1) reordered.set(ordered, batched);
    return ordered;
  });
}
