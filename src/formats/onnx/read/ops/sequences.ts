/** Sequences, which become lists, and optionals. */
import { AttributeProto_AttributeType as Kind, type TypeProto } from "onnx-buf";
import type { DType } from "../../../../graph/dtype.js";
import { ensure } from "../../../../graph/errors.js";
import { contents, producedBy, type Value } from "../../../../graph/graph.js";
import { indices, movingAxis, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { OnnxNode, Translators } from "../node.js";
import { contentOf, Optional, type Pieces, plain, presenceOf } from "../operand.js";
import { dtypeOf } from "../tensors.js";
import { elementsOf, splitInto } from "./slicing.js";

/** A sequence of a fixed length up to this is followed element by element, so that each keeps its own shape. */
const MAX_SPELLED_OUT = 1024;

const listOf = (b: Builder, elements: readonly Value[], dtype: DType) =>
  elements.reduce((list, element) => b.op("list_append", [list, element]), b.op("list_new", [b.scalar(0)], { dtype }));

/** The elements of a list that was built by appending them. */
function knownElements(list: Value): Value[] | undefined {
  ensure(list.list, "an operand is a tensor, not a sequence");
  const elements: Value[] = [];
  for (let rest = list; rest.list?.length !== 0; ) {
    const appended = producedBy(rest, "list_append");
    if (!appended || elements.length === MAX_SPELLED_OUT) return undefined;
    elements.push(appended.inputs[1]);
    rest = appended.inputs[0];
  }
  return elements.reverse();
}

const lengthOf = (b: Builder, { x, pieces }: OnnxNode) => pieces.get(x)?.count ?? b.op("list_length", [x]);

/** The position in input `index`, counted from the start; `fromEnd` stands in where there is none. */
function positionOf(b: Builder, node: OnnxNode, index: number, fromEnd = 0): Value {
  const given = node.optional(index);
  const length = lengthOf(b, node);
  if (!given) return b.sub(length, fromEnd);
  const position = b.dim(given);
  return b.select(b.less(position, 0), b.add(position, length), position);
}

/** Works on the elements themselves, where they and the position are known. */
function atPosition(
  list: Value,
  position: Value,
  edit: (elements: Value[], at: number) => Value,
  beyond = 0,
): Value | undefined {
  const elements = knownElements(list);
  const [at] = contents(position);
  if (!elements || typeof at !== "number") return undefined;
  ensure(at >= 0 && at < elements.length + beyond, () => `position ${at} is outside a sequence of ${elements.length}`);
  return edit(elements, at);
}

/** `split` is the size of every piece but the last, or a vector of all their sizes. */
function piecesOf(b: Builder, x: Value, axis: number, split: Value): Pieces {
  if (split.rank === 0) {
    const count = b.div(b.add(b.size(x, axis), b.sub(split, 1)), split);
    return { count, at: (index) => b.slice(x, axis, b.mul(split, index), b.mul(split, b.add(index, 1))) };
  }
  const ends = b.op("cum_sum", [split], { axis: 0, exclusive: false, reverse: false });
  const starts = b.sub(ends, split);
  return { count: b.size(split, 0), at: (index) => b.slice(x, axis, b.gather(starts, index), b.gather(ends, index)) };
}

function splitToSequence(b: Builder, node: OnnxNode): Value {
  const { x } = node;
  const axis = node.axis(0);
  const split = node.optional(1);
  const keepDims = node.flag("keepdims", true);
  if (!split) {
    const rows = b.transpose(x, movingAxis(x.rank, axis, 0));
    return b.op("list_from", [keepDims ? b.unsqueeze(rows, [axis + 1]) : rows]);
  }
  if (split.rank > 0 && typeof split.shape[0] === "number")
    return listOf(b, splitInto(b, x, axis, elementsOf(b, split)), x.dtype);
  const { count, at } = piecesOf(b, x, axis, b.cast(split, "int64"));
  const [fixed] = contents(count);
  if (typeof fixed === "number" && fixed >= 0 && fixed <= MAX_SPELLED_OUT) {
    return listOf(
      b,
      indices(fixed).map((index) => at(b.scalar(index))),
      x.dtype,
    );
  }
  const [list] = b.scan({ count, carried: [listOf(b, [], x.dtype)] }, ({ index, carried }) => ({
    carried: [b.op("list_append", [carried[0], at(index)])],
  })).carried;
  node.pieces.set(list, { count, at });
  return list;
}

function concatFromSequence(b: Builder, node: OnnxNode): Value {
  const list = node.x;
  const stacks = node.flag("new_axis");
  const elements = knownElements(list);
  const axis = node.int("axis");
  if (elements) return stacks ? b.stack(elements, axis) : b.concat(elements, axis);
  if (!stacks) return b.op("list_concat", [list], { axis: resolveAxis(axis, list.rank) });
  const rows = b.op("list_stack", [list]);
  return b.transpose(rows, movingAxis(rows.rank, 0, resolveAxis(axis, rows.rank)));
}

const elementAt = (b: Builder, node: OnnxNode, list: Value, position: Value) =>
  node.pieces.get(list)?.at(position) ??
  atPosition(list, position, (elements, at) => elements[at]) ??
  b.op("list_get", [list, position]);

function sequenceMap(b: Builder, node: OnnxNode): readonly Value[] {
  const operands = node.inputs();
  const { read } = node.body("body");
  const apply = (index: Value) => read(operands.map((x) => (x.list ? elementAt(b, node, x, index) : x))).map(plain);
  const rows = knownElements(node.x)?.map((_, index) => apply(b.scalar(index)));
  if (rows?.length)
    return rows[0].map(({ dtype }, i) =>
      listOf(
        b,
        rows.map((row) => row[i]),
        dtype,
      ),
    );
  // This first application only shows the dtypes. Nothing reads its results, so they leave no trace.
  const count = lengthOf(b, node);
  const empty = read(operands.map((x) => (x.list ? b.op("list_get", [x, b.sub(count, 1)]) : x))).map((y) =>
    listOf(b, [], plain(y).dtype),
  );
  return b.scan({ count, carried: empty }, ({ index, carried }) => ({
    carried: apply(index).map((y, i) => b.op("list_append", [carried[i], y])),
  })).carried;
}

/** Something of this type, for an empty optional to carry through branches and loops. */
function standIn(b: Builder, type: TypeProto | undefined): Value | undefined {
  const element = type?.value.case === "sequenceType" ? type.value.value.elemType?.value : undefined;
  if (element?.case === "tensorType") return listOf(b, [], dtypeOf(element.value.elemType));
  if (type?.value.case !== "tensorType") return undefined;
  const { shape, elemType } = type.value.value;
  return (
    shape &&
    b.zeros(
      shape.dim.map(({ value }) => (value.case === "dimValue" ? Number(value.value) : 1)),
      dtypeOf(elemType),
    )
  );
}

export const sequenceOps: Translators = {
  ConcatFromSequence: concatFromSequence,
  SequenceAt: (b, node) => elementAt(b, node, node.x, positionOf(b, node, 1)),
  SequenceConstruct: (b, node) => listOf(b, node.inputs(), node.x.dtype),
  SequenceEmpty: (b, node) => listOf(b, [], node.dtype("dtype", "float32")),
  SequenceErase(b, node) {
    const list = node.x;
    const position = positionOf(b, node, 1, 1);
    const edited = atPosition(list, position, (elements, at) => listOf(b, elements.toSpliced(at, 1), list.dtype));
    return edited ?? b.op("list_erase", [list, position]);
  },
  SequenceInsert(b, node) {
    const [list, x] = node.inputs(2);
    if (!node.optional(2)) return b.op("list_append", [list, x]);
    const position = positionOf(b, node, 2);
    const edited = atPosition(list, position, (elements, at) => listOf(b, elements.toSpliced(at, 0, x), x.dtype), 1);
    return edited ?? b.op("list_insert", [list, position, x]);
  },
  SequenceLength: lengthOf,
  SequenceMap: sequenceMap,
  SplitToSequence: splitToSequence,

  Optional(b, node) {
    const given = node.optional(0);
    const type = node.attribute("type", Kind.TYPE_PROTO)?.tp;
    return new Optional(presenceOf(b, given), given ?? standIn(b, type));
  },
  OptionalGetElement: (_, node) => contentOf(node.operand(0) ?? node.x),
  OptionalHasElement: (b, node) => presenceOf(b, node.operand(0)),
};
