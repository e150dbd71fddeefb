import { ensure } from "../graph/errors.js";
import type { Node } from "../graph/graph.js";
import { indices, repeated, sameShape } from "../graph/shape.js";
import { allocate, countOf, Tensor } from "../graph/tensor.js";
import type { Type } from "../graph/type.js";
import type { ListOp } from "../ops/lists.js";
import { concatTensors } from "../ops/slicing.js";
import { checkedIndex, takeAlong } from "../ops/strided.js";

/** An element that was never set is undefined. */
type List = readonly (Tensor | undefined)[];
export type Datum = Tensor | List;

/** Without an element to go by, a dynamic size is 0. */
const sizesOf = ({ shape }: Type) => shape.map((size) => (typeof size === "number" ? size : 0));

function filled(list: List, type: Type): Tensor[] {
  const shape = list.find((element) => element)?.shape ?? sizesOf(type);
  return list.map((element) => element ?? Tensor.wrap(type.dtype, shape, allocate(type.dtype, countOf(shape))));
}

export function stackRows(rows: readonly Tensor[], row: Type): Tensor {
  if (rows.length === 0) return Tensor.of(row.dtype, [0, ...sizesOf(row)], []);
  const [{ shape }] = rows;
  ensure(
    rows.every((other) => sameShape(other.shape, shape)),
    "rows of different shapes are stacked",
  );
  return concatTensors(
    rows.map((x) => x.reshape([1, ...shape])),
    0,
    [rows.length, ...shape],
  );
}

const rowsOf = (x: Tensor) => indices(x.shape[0]).map((i) => takeAlong(x, 0, [i]).reshape(x.shape.slice(1)));

export function evaluateList(node: Node<ListOp>, inputs: readonly Datum[]): Datum {
  const list = inputs[0] as List;
  const [first, second, third] = inputs as readonly Tensor[];
  const position = (length: number) => checkedIndex(second.numeric[0], length, false);
  const [type] = node.inputs;
  switch (node.op) {
    case "list_new":
      return repeated(undefined, first.numeric[0]);
    case "list_from":
      return rowsOf(first);
    case "list_length":
      return Tensor.scalar("int64", list.length);
    case "list_get":
      return list[position(list.length)] ?? filled(list, type)[position(list.length)];
    case "list_set": {
      const length = node.attrs.grow ? Math.max(list.length, second.numeric[0] + 1) : list.length;
      return [...list, ...repeated(undefined, length - list.length)].with(position(length), third);
    }
    case "list_append":
      return [...list, second];
    case "list_extend":
      return [...list, ...rowsOf(second)];
    case "list_insert":
      return list.toSpliced(position(list.length + 1), 0, third);
    case "list_erase":
      return list.toSpliced(position(list.length), 1);
    case "list_stack":
      return stackRows(filled(list, type), type);
    case "list_concat": {
      const parts = filled(list, type);
      const { axis } = node.attrs;
      const shape = (parts[0]?.shape ?? sizesOf(type)).with(
        axis,
        parts.reduce((sum, part) => sum + part.shape[axis], 0),
      );
      return parts.length ? concatTensors(parts, axis, shape) : Tensor.of(type.dtype, shape, []);
    }
  }
}
