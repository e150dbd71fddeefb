/**
 * A carried list that a loop only writes becomes a result of the loop.
 *
 *   l' = list_append(l, y), or list_set(l, iteration, y)  →  the stacked rows y
 *   l' = list_set(l, 0, y), of a list of one                →  y as a carried value
 *   rows of different shapes that are only concatenated     →  a carried tensor, to which each is added
 *
 * Rows are stacked only if they all have one shape: their sizes do not change in the loop, or the list is stacked anyway.
 */
import * as D from "../../graph/dim.js";
import { type Call, type Graph, type Node, producedBy, splatOf, Uses, Value } from "../../graph/graph.js";
import { isStatic, repeated } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { regionEnds } from "../../ops/control.js";
import { type Rule, rulePass } from "../rewrite.js";
import { type Carried, carriedOf, isIteration, type Loop } from "./counters.js";
import { shapeOutside } from "./outer-shapes.js";

const carriesList = (node: Call): node is Loop =>
  (node.op === "while" || node.op === "scan") && carriedOf(node).some(({ parameter }) => parameter.list);

interface Write {
  readonly position: number;
  readonly row: Value;
  /** For a list that is not stacked: what the loop carries in its place at first. */
  readonly first?: Value;
  /** The axis along which each row is added to that, if it does not replace it. */
  readonly axis?: number;
  /** The list after the loop, from the stacked rows or the last one. */
  readonly list: (rows: Value) => Value;
}

/** A list whose first elements the rows overwrite, and which keeps the rest. */
function overwritten(b: Builder, list: Value, grows: boolean): ((rows: Value) => Value) | undefined {
  const made = producedBy(list, "list_new", "list_from");
  if (!made) return undefined;
  return (rows) => {
    const [source] = made.inputs;
    const count = b.size(rows, 0);
    if (D.atMost(list.list?.length ?? D.UNKNOWN, rows.shape[0])) return b.op("list_from", [rows]);
    if (made.op === "list_from") return b.op("list_from", [b.concat([rows, b.slice(source, 0, count)], 0)]);
    const none = repeated<D.Dim | Value>(0, rows.rank);
    const rest = b.sub(source, count);
    return b.op("list_from", [b.pad(rows, none, none.with(0, grows ? b.max(rest, 0) : rest))]);
  };
}

/** The axis along which a list is concatenated, if nothing else reads it. */
function concatAxis(list: Value, uses: Uses): number | undefined {
  const reader = uses.only(list);
  return reader?.op === "list_concat" ? reader.attrs.axis : undefined;
}

function writesOf(b: Builder, loop: Loop, old: Node, uses: Uses): Write[] {
  const operands = old.inputs.map((operand, i) => [operand, loop.inputs[i]] as const);
  const starts = carriedOf(loop).map(({ parameter, initial }) => [parameter, initial] as const);
  return carriedOf(loop).flatMap(({ initial, parameter, next }, position): Write[] => {
    const write = producedBy(next, "list_append", "list_set");
    if (!write || uses.only(parameter) !== write || uses.count(next) > 1) return [];
    if (loop.attrs.body.outputs.indexOf(next) !== loop.attrs.body.outputs.lastIndexOf(next)) return [];
    const row = write.inputs[write.inputs.length - 1];
    const atFirst = shapeOutside(row.shape, [...operands, ...starts]);
    if (write.op === "list_set" && initial.list?.length === 1 && splatOf(write.inputs[1]) === 0 && atFirst) {
      // With no iteration the element is never set, and only one of a fixed shape can then be read.
      const twin = isStatic(atFirst) ? undefined : carriedOf(loop).find((other) => other.next === row)?.initial;
      const first = initial.list.blank
        ? (twin ?? b.zeros(atFirst, row.dtype))
        : b.op("list_get", [initial, b.scalar(0)]);
      return [{ position, row, first, list: (last) => b.op("list_from", [b.unsqueeze(last, [0])]) }];
    }
    const uniform =
      shapeOutside(row.shape, operands) || uses.readers(old.outputs[position]).some(({ op }) => op === "list_stack");
    if (loop.op === "scan" && loop.attrs.reverse) return [];
    if (!uniform) {
      const axis = concatAxis(old.outputs[position], uses);
      const inOrder =
        write.op === "list_append"
          ? initial.list?.length === 0
          : initial.list?.blank && isIteration(write.inputs[1], loop);
      const empty = axis === undefined || !inOrder ? undefined : shapeOutside(row.shape.with(axis, 0), operands);
      const alone = (all: Value) => b.op("list_from", [b.unsqueeze(all, [0])]);
      return empty ? [{ position, row, axis, first: b.zeros(empty, row.dtype), list: alone }] : [];
    }
    if (write.op === "list_append") return [{ position, row, list: (rows) => b.op("list_extend", [initial, rows]) }];
    const list = isIteration(write.inputs[1], loop) ? overwritten(b, initial, write.attrs.grow) : undefined;
    return list ? [{ position, row, list }] : [];
  });
}

function ruleFor(graph: Graph): Rule {
  const uses = new Uses(graph);
  const rule: Rule = (b, loop, old) => {
    const writes = carriesList(loop) ? writesOf(b, loop, old, uses) : [];
    if (!carriesList(loop) || writes.length === 0) return undefined;
    const { body } = loop.attrs;
    const all = carriedOf(loop);
    const carried = all.flatMap((entry, position): (Carried & { position: number; axis?: number })[] => {
      const write = writes.find((other) => other.position === position);
      if (!write) return [{ ...entry, position }];
      if (!write.first) return [];
      return [{ initial: write.first, parameter: new Value(write.row), next: write.row, position, axis: write.axis }];
    });
    const stacking = writes.filter((write) => !write.first);
    const { firstParameter, firstResult } = regionEnds(loop);
    const rows = body.outputs.slice(firstResult + all.length);
    const step = body.part(
      body.inputs.toSpliced(firstParameter, all.length, ...carried.map(({ parameter }) => parameter)),
      [
        ...body.outputs.slice(0, firstResult),
        ...carried.map(({ next }) => next),
        ...rows,
        ...stacking.map(({ row }) => row),
      ],
    );
    const attrs = { ...loop.attrs, body: step, carried: carried.length };
    const operands = loop.inputs.toSpliced(1, all.length, ...carried.map(({ initial }) => initial));
    const results = b.rebuild({ op: loop.op, attrs, inputs: operands } as Loop, (_, parameters) =>
      b.inline(step, parameters, rule).map((result, i) => {
        const slot = i - firstResult;
        const axis = carried[slot]?.axis;
        return axis === undefined ? result : b.concat([parameters[firstParameter + slot], result], axis);
      }),
    );

    const finals = all.map((_, position) => {
      const write = writes.find((other) => other.position === position);
      const kept = carried.findIndex((entry) => entry.position === position);
      const result = results[write && kept < 0 ? carried.length + rows.length + stacking.indexOf(write) : kept];
      return write ? write.list(result) : result;
    });
    return [...finals, ...results.slice(carried.length, carried.length + rows.length)];
  };
  return rule;
}

export const stackLists = rulePass("stack lists", carriesList, ruleFor);
