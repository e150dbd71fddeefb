/** Finds the carried lists that a loop only writes, and what can stand for each. */
import * as D from "../../graph/dim.js";
import { type Node, producedBy, splatOf, type Uses, type Value } from "../../graph/graph.js";
import { isStatic, repeated, type Shape } from "../../graph/shape.js";
import type { Builder, Size } from "../../ops/builder/builder.js";
import { type Carried, carriedOf, type Loop } from "./body.js";
import { isIteration } from "./counters.js";
import { sameAsDeclared } from "./failures.js";
import { type Counterparts, shapeOutside } from "./outer-shapes.js";

/** What a loop gives in place of a list. */
export interface ListWrite {
  /** The element that an iteration writes. */
  readonly row: Value;
  /** For a list that is not stacked: what the loop carries in its place at first. */
  readonly first?: Value;
  /** The axis along which each row is added to that, if it does not replace it. */
  readonly axis?: number;
  /** The list after the loop, from the stacked rows or from what was carried. */
  readonly list: (result: Value) => Value;
}

/** One carried list, and the one node of the body that touches it. */
interface Written extends Carried {
  readonly b: Builder;
  readonly loop: Loop;
  readonly write: Node<"list_append" | "list_set">;
  readonly row: Value;
  /** The loop's operands in the old graph and in the new. */
  readonly operands: readonly Counterparts[];
}

const listOfOne = (b: Builder) => (element: Value) => b.op("list_from", [b.unsqueeze(element, [0])]);

/** A list of one element, which each iteration replaces. */
function replaced({ b, loop, initial, write, row, operands }: Written): ListWrite | undefined {
  if (write.op !== "list_set" || initial.list?.length !== 1 || splatOf(write.inputs[1]) !== 0) return undefined;
  const starts = carriedOf(loop).map((carried): Counterparts => [carried.parameter, carried.initial]);
  const shape = shapeOutside(row.shape, [...operands, ...starts]);
  if (!shape) return undefined;
  if (!initial.list.blank) return { row, first: b.op("list_get", [initial, b.scalar(0)]), list: listOfOne(b) };
  // With no iteration the element is never set, and only one of a fixed shape can then be read.
  const twin = isStatic(shape) ? undefined : carriedOf(loop).find(({ next }) => next === row);
  return { row, first: twin?.initial ?? b.zeros(shape, row.dtype), list: listOfOne(b) };
}

/** A list that starts without elements, gets them in order, and is concatenated along `axis` afterwards. */
function joined({ b, loop, initial, write, row, operands }: Written, axis: number): ListWrite | undefined {
  const inOrder =
    write.op === "list_append" ? initial.list?.length === 0 : initial.list?.blank && isIteration(write.inputs[1], loop);
  const empty = inOrder && shapeOutside(row.shape.with(axis, 0), operands);
  return empty ? { row, axis, first: b.zeros(empty, row.dtype), list: listOfOne(b) } : undefined;
}

/** Whether rows can be joined to the elements that they leave. A list that is stacked has elements of one shape. */
function mayJoin(rows: Shape, elements: Shape, isStacked: boolean): boolean {
  const agree = (size: D.Dim, other: D.Dim) =>
    isStacked ? D.unify(size, other) !== undefined : sameAsDeclared(size, other);
  return rows.every((size, axis) => agree(size, elements[axis]));
}

/** A list whose first elements the rows overwrite, and which keeps the rest. */
function overwritten({ b, loop, initial, write, row }: Written, isStacked: boolean): ListWrite | undefined {
  const made = producedBy(initial, "list_new", "list_from");
  if (write.op !== "list_set" || !made || !isIteration(write.inputs[1], loop)) return undefined;
  if (made.op === "list_from" && !mayJoin(row.shape, initial.shape, isStacked)) return undefined;
  const [source] = made.inputs;
  const list = (rows: Value) => {
    const count = b.size(rows, 0);
    if (D.atMost(initial.list?.length ?? D.UNKNOWN, rows.shape[0])) return b.op("list_from", [rows]);
    if (made.op === "list_from") return b.op("list_from", [b.concat([rows, b.slice(source, 0, count)], 0)]);
    const none = repeated<Size>(0, rows.rank);
    const unset = b.sub(source, count);
    return b.op("list_from", [b.pad(rows, none, none.with(0, write.attrs.grow ? b.max(unset, 0) : unset))]);
  };
  return { row, list };
}

/** `after` is the list as the old loop gives it. */
function writeOf(written: Written, after: Value, uses: Uses): ListWrite | undefined {
  const { b, loop, initial, write, row, operands } = written;
  const last = replaced(written);
  if (last || (loop.op === "scan" && loop.attrs.reverse)) return last;
  const isStacked = uses.readers(after).some(({ op }) => op === "list_stack");
  if (!isStacked && !shapeOutside(row.shape, operands)) {
    const reader = uses.only(after);
    return reader?.op === "list_concat" ? joined(written, reader.attrs.axis) : undefined;
  }
  if (write.op === "list_append") return { row, list: (rows) => b.op("list_extend", [initial, rows]) };
  return overwritten(written, isStacked);
}

/** For each carried value of a loop, what stands for it if it is such a list. `old` is the loop in the old graph. */
export function listWritesOf(b: Builder, loop: Loop, old: Node, uses: Uses): (ListWrite | undefined)[] {
  const operands = old.inputs.map((operand, i): Counterparts => [operand, loop.inputs[i]]);
  const { outputs } = loop.attrs.body;
  return carriedOf(loop).map((carried, position) => {
    const { parameter, next } = carried;
    const write = producedBy(next, "list_append", "list_set");
    if (!write || uses.only(parameter) !== write) return undefined;
    const isOnlyCarried = uses.count(next) === 1 && outputs.indexOf(next) === outputs.lastIndexOf(next);
    const row = write.inputs[write.inputs.length - 1];
    return isOnlyCarried
      ? writeOf({ ...carried, b, loop, write, row, operands }, old.outputs[position], uses)
      : undefined;
  });
}
