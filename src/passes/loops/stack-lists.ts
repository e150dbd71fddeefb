/**
 * A carried list that a loop only writes becomes a result of the loop.
 *
 *   l' = list_append(l, y), or list_set(l, iteration, y)  →  the stacked rows y
 *   l' = list_set(l, 0, y), of a list of one                →  y as a carried value
 *   rows of different shapes that are only concatenated     →  a carried tensor, to which each is added
 *
 * Rows are stacked only if they all have one shape: their sizes do not change in the loop, or the list is stacked anyway.
 */
import { type Call, type Graph, Uses, Value } from "../../graph/graph.js";
import { regionEnds } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { type Carried, carriedOf, isLoop, type Loop } from "./body.js";
import { type ListWrite, listWritesOf } from "./list-writes.js";

const carriesList = (call: Call): call is Loop =>
  isLoop(call) && carriedOf(call).some(({ parameter }) => parameter.list);

/** What the new loop carries for the old one's value at `position`. */
interface Kept extends Carried {
  readonly position: number;
  /** The axis along which `next` is added to the value, if it does not replace it. */
  readonly axis?: number;
}

function keptOf(loop: Loop, writes: readonly (ListWrite | undefined)[]): Kept[] {
  return carriedOf(loop).flatMap((carried, position) => {
    const write = writes[position];
    if (!write) return [{ ...carried, position }];
    const { first, row, axis } = write;
    return first ? [{ initial: first, parameter: new Value(row), next: row, position, axis }] : [];
  });
}

function ruleFor(graph: Graph): Rule {
  const uses = new Uses(graph);
  const rule: Rule = (b, loop, old) => {
    if (!carriesList(loop)) return undefined;
    const writes = listWritesOf(b, loop, old, uses);
    if (!writes.some((write) => write)) return undefined;
    const { body } = loop.attrs;
    const { firstParameter, firstResult, carried } = regionEnds(loop);
    const kept = keptOf(loop, writes);
    const stacking = writes.flatMap((write) => (write && !write.first ? [write] : []));
    const rows = body.outputs.slice(firstResult + carried);
    const step = body.part(body.inputs.toSpliced(firstParameter, carried, ...kept.map(({ parameter }) => parameter)), [
      ...body.outputs.slice(0, firstResult),
      ...kept.map(({ next }) => next),
      ...rows,
      ...stacking.map(({ row }) => row),
    ]);
    const attrs = { ...loop.attrs, body: step, carried: kept.length };
    const inputs = loop.inputs.toSpliced(1, carried, ...kept.map(({ initial }) => initial));
    const results = b.rebuild({ op: loop.op, attrs, inputs } as Loop, (_, parameters) =>
      b.inline(step, parameters, rule).map((result, i) => {
        const slot = i - firstResult;
        const axis = kept[slot]?.axis;
        return axis === undefined ? result : b.concat([parameters[firstParameter + slot], result], axis);
      }),
    );

    const oldRows = results.slice(kept.length, kept.length + rows.length);
    const newRows = results.slice(kept.length + rows.length);
    const finals = writes.map((write, position) => {
      if (write && !write.first) return write.list(newRows[stacking.indexOf(write)]);
      const last = results[kept.findIndex((entry) => entry.position === position)];
      return write ? write.list(last) : last;
    });
    return [...finals, ...oldRows];
  };
  return rule;
}

export const stackLists = rulePass("stack lists", carriesList, ruleFor);
