/**
 * Lists of tensors of one dtype and rank. Positions are int64 scalars, from 0. The interpreter evaluates them, and
 * passes turn most of them into stacked outputs and plain tensors.
 */

import * as D from "../graph/dim.js";
import type { DType } from "../graph/dtype.js";
import { ensure, refuse } from "../graph/errors.js";
import { type Call, contents, type NoAttributes, producedBy, type Value } from "../graph/graph.js";
import { joinTypes, type ListType, type Type } from "../graph/type.js";
import { UNMAPPED } from "./axes/patterns.js";
import { ensureAxes, ensureSizes, type Family, sharedDType } from "./definition.js";

interface Attributes {
  /** list_new(length): elements that are not set yet. They read as zeros, of the shape that the others have. */
  list_new: { readonly dtype: DType };
  /** list_from(x): the rows of `x`. */
  list_from: NoAttributes;
  list_length: NoAttributes;
  /** list_get(list, position) */
  list_get: NoAttributes;
  /** list_set(list, position, x). With `grow`, a position past the end lengthens the list. */
  list_set: { readonly grow: boolean };
  /** list_append(list, x) */
  list_append: NoAttributes;
  /** list_extend(list, x) appends each row of `x`. */
  list_extend: NoAttributes;
  /** list_insert(list, position, x) and list_erase(list, position) */
  list_insert: NoAttributes;
  list_erase: NoAttributes;
  /** The elements, joined along a new first axis. */
  list_stack: NoAttributes;
  list_concat: { readonly axis: number };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

export type ListOp = keyof Attributes;

function listOf({ list }: Type): ListType {
  ensure(list, "an operand is a tensor, not a list");
  return list;
}

function elementOf(list: Value): Type {
  if (listOf(list).blank) refuse("a list is read before anything shows the shape of its elements");
  return { dtype: list.dtype, shape: list.shape };
}

function holding(list: Value, element: Type, length: D.Dim): Type {
  const added = { dtype: sharedDType(element), shape: element.shape, list: { length, blank: false } };
  return { ...(listOf(list).length === 0 ? added : joinTypes(list, added)), list: added.list };
}

function rowOf(x: Value): Type {
  ensureAxes([0], x.rank);
  return { dtype: sharedDType(x), shape: x.shape.slice(1) };
}

const rowsOf = (list: Value) => producedBy(list, "list_from")?.inputs[0];

export const listOps: Family<ListOp> = {
  list_new: {
    operands: ["length"],
    axes: UNMAPPED,
    data: [],
    infer([length], { dtype }) {
      ensureSizes(0, length);
      return { dtype, shape: [], list: { length: contents(length)[0], blank: true } };
    },
  },
  list_from: {
    operands: ["x"],
    axes: UNMAPPED,
    infer: ([x]) => ({ ...rowOf(x), list: { length: x.shape[0], blank: false } }),
  },
  list_length: {
    operands: ["list"],
    axes: UNMAPPED,
    infer: ([list]) => ({
      dtype: "int64",
      shape: [],
      symbolic: D.isKnown(listOf(list).length) ? [listOf(list).length] : undefined,
    }),
  },
  list_get: {
    operands: ["list", "position"],
    axes: UNMAPPED,
    data: ["list"],
    infer([list, position]) {
      ensureSizes(0, position);
      return elementOf(list);
    },
    simplify(b, [list, position]) {
      const rows = rowsOf(list);
      return rows && b.gather(rows, position);
    },
  },
  list_set: {
    operands: ["list", "position", "x"],
    axes: UNMAPPED,
    data: ["list", "x"],
    infer([list, position, x], { grow }) {
      ensureSizes(0, position);
      const { length } = listOf(list);
      return holding(list, x, grow ? D.max(length, D.add(contents(position)[0], 1)) : length);
    },
  },
  list_append: {
    operands: ["list", "x"],
    axes: UNMAPPED,
    infer: ([list, x]) => holding(list, x, D.add(listOf(list).length, 1)),
  },
  list_extend: {
    operands: ["list", "x"],
    axes: UNMAPPED,
    infer: ([list, x]) => holding(list, rowOf(x), D.add(listOf(list).length, x.shape[0])),
    simplify: (b, [list, x]) => (listOf(list).length === 0 ? b.op("list_from", [x]) : undefined),
  },
  list_insert: {
    operands: ["list", "position", "x"],
    axes: UNMAPPED,
    data: ["list", "x"],
    infer([list, position, x]) {
      ensureSizes(0, position);
      return holding(list, x, D.add(listOf(list).length, 1));
    },
    simplify: (b, [list, position, x]) =>
      D.same(contents(position)[0], listOf(list).length) ? b.op("list_append", [list, x]) : undefined,
  },
  list_erase: {
    operands: ["list", "position"],
    axes: UNMAPPED,
    data: ["list"],
    infer([list, position]) {
      ensureSizes(0, position);
      return { ...elementOf(list), list: { length: D.sub(listOf(list).length, 1), blank: false } };
    },
  },
  list_stack: {
    operands: ["list"],
    axes: UNMAPPED,
    infer: ([list]) => ({ dtype: list.dtype, shape: [listOf(list).length, ...elementOf(list).shape] }),
    simplify: (_, [list]) => rowsOf(list),
  },
  list_concat: {
    operands: ["list"],
    axes: UNMAPPED,
    infer([list], { axis }) {
      const { dtype, shape } = elementOf(list);
      ensureAxes([axis], shape.length);
      return { dtype, shape: shape.with(axis, D.mul(shape[axis], listOf(list).length)) };
    },
  },
};

export const isListOp = <C extends Call>(call: C): call is C & Call<ListOp> => Object.hasOwn(listOps, call.op);
