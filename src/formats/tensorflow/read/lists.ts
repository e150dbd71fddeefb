/** TF2's TensorLists and TF1's TensorArrays, which are both read as lists. */

import * as D from "../../../graph/dim.js";
import { refuse } from "../../../graph/errors.js";
import { contents, producedBy, splatOf, type Value } from "../../../graph/graph.js";
import { repeated } from "../../../graph/shape.js";
import type { Builder } from "../../../ops/builder/builder.js";
import { storageOf } from "../dtypes.js";
import type { Attributes } from "./attributes.js";
import { allPositional, type Context, Handle, type Positional, type Translators } from "./translator.js";

/** What an op declares of the elements' shape, with negative numbers for unknown sizes. */
type Hint = readonly D.Dim[] | undefined;

const lengthOf = (b: Builder, list: Value) => b.op("list_length", [list]);

const uncast = (value: Value): Value => producedBy(value, "cast")?.inputs[0] ?? value;

/** Whether positions are 0, 1, 2... */
function countsUp(positions: Value): boolean {
  const range = producedBy(uncast(positions), "range");
  if (range) return splatOf(range.inputs[0]) === 0 && splatOf(range.inputs[2]) === 1;
  return positions.constant?.numbers().every((position, index) => position === index) ?? false;
}

function create({ b, attrs }: Context, length: Value, attribute = "element_dtype"): Value {
  return b.op("list_new", [b.dim(length)], { dtype: storageOf(attrs.type(attribute)).dtype });
}

/** The attribute `element_shape`, for elements of the dtype that the attribute `dtype` names. */
function declaredShape(attrs: Attributes, dtype: string): Hint {
  const shape = attrs.shape("element_shape");
  return shape && [...shape, ...storageOf(attrs.type(dtype)).parts];
}

/** The list, with zeros for elements if none has been set and `hint` says how large they are. */
function shaped(b: Builder, list: Value, hint: Hint): Value {
  if (!list.list?.blank || !hint?.every((size) => D.isKnown(size) && D.atMost(0, size))) return list;
  return b.op("list_from", [b.zeros([lengthOf(b, list), ...hint], list.dtype)]);
}

/** `x` with zero rows after its own, up to `rows` in all. */
function padded(b: Builder, x: Value, rows: Value): Value {
  const none = repeated(0, x.rank - 1);
  return b.pad(x, [0, ...none], [b.max(b.sub(b.dim(rows), b.size(x, 0)), 0), ...none]);
}

function gather(b: Builder, list: Value, positions: Value): Value {
  const rows = b.op("list_stack", [list]);
  if (!countsUp(positions)) return b.gather(rows, positions);
  const limit = producedBy(uncast(positions), "range")?.inputs[1];
  const all = limit && uncast(uncast(limit)) === lengthOf(b, list);
  return all ? rows : b.slice(rows, 0, 0, b.size(positions, 0));
}

function scatter(b: Builder, list: Value, positions: Value, rows: Value): Value {
  if (list.list?.blank && countsUp(positions)) return b.op("list_from", [padded(b, rows, lengthOf(b, list))]);
  const options = { count: b.size(rows, 0), carried: [list], sliced: [positions, rows] };
  return b.scan(options, ({ carried: [items], slices: [position, row] }) => ({
    carried: [b.op("list_set", [items, b.dim(position), row], { grow: true })],
  })).carried[0];
}

/** Consecutive runs of the rows of `x`. */
function split(b: Builder, x: Value, lengths: Value): Value {
  const count = b.size(lengths, 0);
  const each = splatOf(lengths);
  if (each !== undefined) return b.op("list_from", [b.reshape(x, [count, each, ...x.shape.slice(1)])]);
  const carried = [b.op("list_new", [b.scalar(0)], { dtype: x.dtype }), b.scalar(0)];
  return b.scan({ count, carried, sliced: [lengths] }, ({ carried: [items, start], slices: [length] }) => {
    const end = b.add(start, b.dim(length));
    return { carried: [b.op("list_append", [items, b.slice(x, 0, start, end)]), end] };
  }).carried[0];
}

/** The elements joined along their first axis, and how many rows each has. */
function concat(b: Builder, list: Value): [Value, Value] {
  const joined = b.op("list_concat", [list], { axis: 0 });
  const count = lengthOf(b, list);
  const [rows] = list.shape;
  if (D.isKnown(rows)) return [joined, b.full([count], b.dim(rows))];
  const { stacked } = b.scan({ count, carried: [] }, ({ index }) => ({
    carried: [],
    stacked: [b.size(b.op("list_get", [list, index]), 0)],
  }));
  return [joined, stacked[0]];
}

/** Input 0, where the input at `index` is the elements' shape, or a scalar if even their rank is unknown. */
function listWithShape(node: Context, index: number): Value {
  const shape = node.tensor(index);
  const { parts } = storageOf(node.attrs.type("element_dtype"));
  return shaped(node.b, node.tensor(0), shape.rank === 1 ? [...contents(shape), ...parts] : undefined);
}

const concatList: Positional = ({ b, attrs }, list) => {
  const [tensor, lengths] = concat(b, shaped(b, list, declaredShape(attrs, "element_dtype")));
  return { tensor, lengths };
};

const scatterNew: Positional = (node, rows, positions, _shape, ...[length = node.b.scalar(0)]) =>
  scatter(node.b, create(node, node.b.max(length, 0)), positions, rows);

export const tensorListTranslators = allPositional({
  EmptyTensorList: (node) => create(node, node.b.scalar(0)),
  TensorListReserve: (node) => create(node, node.tensor(1)),
  TensorListFromTensor: ({ b }, rows) => b.op("list_from", [rows]),
  TensorListScatter: scatterNew,
  TensorListScatterV2: scatterNew,
  TensorListSplit: ({ b }, x, _shape, lengths) => split(b, x, lengths),

  TensorListSetItem: ({ b, attrs }, list, position, item) =>
    b.op("list_set", [list, b.dim(position), item], { grow: attrs.bool("resize_if_index_out_of_bounds", false) }),
  TensorListPushBack: ({ b }, list, item) => b.op("list_append", [list, item]),
  TensorListPopBack: (node) => {
    const { b } = node;
    const list = listWithShape(node, 1);
    const last = b.sub(lengthOf(b, list), 1);
    return { output_handle: b.op("list_erase", [list, last]), tensor: b.op("list_get", [list, last]) };
  },
  TensorListScatterIntoExistingList: ({ b }, list, rows, positions) => scatter(b, list, positions, rows),
  TensorListResize({ b }, list, size) {
    if (list.list?.blank) return b.op("list_new", [b.dim(size)], { dtype: list.dtype });
    return b.op("list_from", [b.slice(padded(b, b.op("list_stack", [list]), size), 0, 0, size)]);
  },

  TensorListLength: ({ b }, list) => b.cast(lengthOf(b, list), "int32"),
  TensorListGetItem: (node) => node.b.op("list_get", [listWithShape(node, 2), node.b.dim(node.tensor(1))]),
  TensorListGather: (node) => gather(node.b, listWithShape(node, 2), node.tensor(1)),
  TensorListStack: (node) => node.b.op("list_stack", [listWithShape(node, 1)]),
  TensorListConcat: concatList,
  TensorListConcatV2: concatList,
});

/** An array's handle only names it. Its list travels in the `flow` scalar, by which TF1 orders reads and writes. */
class TensorArray extends Handle {
  constructor(
    name: string,
    readonly grows: boolean,
    readonly elementShape: Hint,
  ) {
    super(name);
  }
}

function flow(node: Context, index: number): Value {
  const list = node.tensor(index);
  return list.list ? list : refuse("the array's flow has passed through arithmetic");
}

/** The array may declare its elements' shape, and so may an op that reads it. */
function readFlow(node: Context, index: number): Value {
  const list = shaped(node.b, flow(node, index), node.handle(0, TensorArray).elementShape);
  return shaped(node.b, list, declaredShape(node.attrs, "dtype"));
}

const tensorArrays: Translators = {
  TensorArrayV3: (node) => {
    const { attrs } = node;
    const handle = new TensorArray(node.name, attrs.bool("dynamic_size", false), declaredShape(attrs, "dtype"));
    return { handle, flow: create(node, node.tensor(0), "dtype") };
  },
  TensorArrayWriteV3: (node) =>
    node.b.op("list_set", [flow(node, 3), node.b.dim(node.tensor(1)), node.tensor(2)], {
      grow: node.handle(0, TensorArray).grows,
    }),
  TensorArrayScatterV3: (node) => scatter(node.b, flow(node, 3), node.tensor(1), node.tensor(2)),
  TensorArraySplitV3: (node) => split(node.b, node.tensor(1), node.tensor(2)),
  TensorArraySizeV3: (node) => node.b.cast(lengthOf(node.b, flow(node, 1)), "int32"),
  TensorArrayReadV3: (node) => node.b.op("list_get", [readFlow(node, 2), node.b.dim(node.tensor(1))]),
  TensorArrayGatherV3: (node) => gather(node.b, readFlow(node, 2), node.tensor(1)),
  TensorArrayConcatV3: (node) => {
    // It only shapes the result for an array of no elements, which is not supported.
    node.attrs.ignore("element_shape_except0");
    const [value, lengths] = concat(node.b, readFlow(node, 1));
    return { value, lengths };
  },
  TensorArrayCloseV3: () => [],
};

export const listTranslators: Translators = { ...tensorListTranslators, ...tensorArrays };
