/** The maps of axes that many ops share. In each, strand `i` is axis `i` of the value that has them all. */
import type { Call, Value } from "../../graph/graph.js";
import { indices, repeated, withoutAxes } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { ADDED, type Axes, type AxisMap, type CallWith, type Rearranging, type Role, type Strands } from "./map.js";

/** For ops on lists, sizes and sparse tensors, and for those that hold regions. */
export const UNMAPPED = (): undefined => undefined;

/** `role` for the strands that are `among`; the others run through. */
export const rolesWith = (count: number, role: Role, among: readonly number[]): Role[] =>
  indices(count).map((strand) => (among.includes(strand) ? role : "through"));

/** The strands of a value that broadcasts against `count` of them. */
export const lastStrands = (count: number, rank: number): number[] => indices(count).slice(count - rank);

export const placesIn = (order: Strands, strands: Strands): number[] => strands.map((strand) => order.indexOf(strand));

export const sortedPlacesIn = (order: Strands, strands: Strands): number[] =>
  placesIn(order, strands).sort((p, q) => p - q);

/** Builds the op again, with the attributes that `changes` gives for an order. */
export function restating<A>(
  { op, attrs }: CallWith<A>,
  changes: (order: Strands) => Partial<A>,
  subjects = 1,
): Rearranging {
  return {
    subjects,
    build: (b, inputs, order) => b.emit({ op, inputs, attrs: { ...attrs, ...changes(order) } } as Call),
  };
}

/** A vector with an element for each strand, or several such in a row, in a new order. An added strand gets `fill`. */
export function perStrand(b: Builder, vector: Value, order: Strands, fill: number, rows = 1): Value {
  const length = Number(vector.shape[0]);
  const picks = indices(rows).flatMap((row) =>
    order.map((strand) => (strand === ADDED ? length : (row * length) / rows + strand)),
  );
  const source = order.includes(ADDED) ? b.concat([vector, b.vector([fill])], 0) : vector;
  return b.gather(source, b.vector(picks));
}

/** Gives an operand the strands that it lacks, at size 1, unless they still come first. */
export function aligned(b: Builder, x: Value, lacking: Strands, order: Strands): Value {
  const axes = placesIn(order, lacking);
  const stillFirst = axes.every((axis) => axis < axes.length);
  return x.rank === 0 || stillFirst ? x : b.unsqueeze(x, axes);
}

/** Each result element comes from the operands' elements at the same place, after broadcasting. */
export const ELEMENTWISE: Axes<unknown> = ({ op, inputs, attrs }) => {
  const count = Math.max(...inputs.map(({ rank }) => rank));
  return {
    roles: repeated("through", count),
    operands: inputs.map(({ rank }) => lastStrands(count, rank)),
    results: [indices(count)],
    rearranging: {
      subjects: inputs.length,
      build(b, moved, order) {
        const operands = moved.map((x, i) => aligned(b, x, indices(count - inputs[i].rank), order));
        return b.emit({ op, inputs: operands, attrs } as Call);
      },
    },
  };
};

/** The results have the axes of `x`, the first operand. The op works on those in `among`. */
export function keepingAxes(x: Value, role: Role, among: readonly number[]): AxisMap {
  const all = indices(x.rank);
  return { roles: rolesWith(x.rank, role, among), operands: [all], results: [all] };
}

/** An op that works along its `axis`, wherever that is. */
export function alongAxis<A extends { readonly axis: number }>(role: Role): Axes<A> {
  return (call) => {
    const { axis } = call.attrs;
    const rearranging = restating(call, (order) => ({ axis: order.indexOf(axis) }) as Partial<A>);
    return { ...keepingAxes(call.inputs[0], role, [axis]), rearranging };
  };
}

/** An op that works along its `axes`, wherever they are. Each keeps its place in the list. */
export function alongAxes<A extends { readonly axes: readonly number[] }>(role: Role): Axes<A> {
  return (call) => {
    const { axes } = call.attrs;
    const rearranging = restating(call, (order) => ({ axes: placesIn(order, axes) }) as unknown as Partial<A>);
    return { ...keepingAxes(call.inputs[0], role, axes), rearranging };
  };
}

/** The result lacks the axes of `x` that are in `among`. */
export function droppingAxes(x: Value, role: Role, among: readonly number[]): AxisMap {
  return { ...keepingAxes(x, role, among), results: [withoutAxes(indices(x.rank), among)] };
}
