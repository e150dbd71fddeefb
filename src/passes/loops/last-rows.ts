/**
 * Takes a loop's last row from its final state, so that the other rows need not be kept.
 *
 *   (h, ys) = scan(…) { …; return h', h' }; gather(ys, -1)  →  h
 *
 * With no iteration the gather would fail, so that case is free.
 */
import * as D from "../../graph/dim.js";
import { type Call, contents, type Node, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { indices, permute, withoutAxes } from "../../graph/shape.js";
import { regionEnds } from "../../ops/control.js";
import type { RecurrentOp } from "../../ops/recurrent.js";
import { op } from "../match/ops.js";
import { anything, matches, such } from "../match/pattern.js";
import { patternPass, rule } from "../match/rule.js";
import { carriedOf } from "./body.js";

/** The first or the last row along one axis of a value. */
interface Row {
  readonly of: Value;
  readonly axis: number;
  readonly isLast: boolean;
  /** The axes of `of`, in the order in which the row is read. */
  readonly order: readonly number[];
}

function rowRead({ inputs: [of, index], attrs: { axis } }: Call<"gather">): Row | undefined {
  const [position] = contents(index);
  const isLast = position !== 0;
  const atAnEnd = !isLast || position === -1 || D.same(D.add(position, 1), of.shape[axis]);
  return atAnEnd ? { of, axis, isLast, order: withoutAxes(indices(of.rank), [axis]) } : undefined;
}

/** The same row before a transpose, or before a reversal of its axis. */
function rowBefore(row: Row): Row | undefined {
  const node = producedBy(row.of, "transpose", "reverse");
  if (!node) return undefined;
  const [of] = node.inputs;
  if (node.op === "transpose") {
    const { perm } = node.attrs;
    return { of, axis: perm[row.axis], isLast: row.isLast, order: permute(perm, row.order) };
  }
  const { axes } = node.attrs;
  return axes.length === 1 && axes[0] === row.axis ? { ...row, of, isLast: !row.isLast } : undefined;
}

/** More transposes and reversals than any exporter puts after a loop. */
const MAX_DEPTH = 4;

function earliest(row: Row, depth = MAX_DEPTH): Row {
  const before = depth > 0 ? rowBefore(row) : undefined;
  return before ? earliest(before, depth - 1) : row;
}

const endRow = op("gather", [anything, such(({ rank }) => rank === 0)])
  .call("gather")
  .with(({ gather }) => {
    const read = rowRead(gather);
    const row = read && earliest(read);
    return row?.axis === 0 ? { row, perm: row.order.map((axis) => axis - 1) } : undefined;
  });

const endsThere = (node: Node<"scan" | "while" | RecurrentOp>, { isLast }: Row) =>
  node.op !== "while" && node.attrs.reverse ? !isLast : isLast;

/** The carried result that the body gives the same value as it gives these rows. */
function carriedTwin({ row }: { row: Row }) {
  const loop = producedBy(row.of, "scan", "while");
  if (!loop || !endsThere(loop, row)) return undefined;
  const { firstResult, carried } = regionEnds(loop);
  const position = loop.outputs.indexOf(row.of);
  const given = loop.attrs.body.outputs[firstResult + position];
  const twin = carriedOf(loop).findIndex(({ next }) => next === given);
  return position >= carried && twin >= 0 ? { state: loop.outputs[twin] } : undefined;
}

const lastRowOfLoop = rule("last row of a loop", {
  match: endRow.with(carriedTwin),
  replace: (b, { state, perm }) => b.transpose(state, perm),
});

const lastRowOfLayer = rule("last row of a recurrent layer", {
  match: endRow.with(({ row }) => {
    const layer = producedBy(row.of, "lstm", "gru", "rnn");
    return layer?.outputs[0] === row.of ? { layer } : undefined;
  }),
  when({ layer, row }) {
    const [, , , , firstHidden] = layer.inputs;
    // Until its first valid step a sequence puts out zeros, and keeps its first state.
    const repeatsState = layer.attrs.masking === "repeat" && splatOf(firstHidden) === 0;
    return endsThere(layer, row) && (layer.attrs.masking === "none" || repeatsState);
  },
  replace: (b, { layer, perm }) => b.transpose(layer.outputs[1], perm),
});

const mayReadLoop = (node: Node) =>
  matches(endRow, node).some(({ row }) => producedBy(row.of, "scan", "while", "lstm", "gru", "rnn"));

export const takeLastRows = patternPass("take last rows", [lastRowOfLoop, lastRowOfLayer], mayReadLoop);
