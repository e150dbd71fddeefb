import * as D from "./dim.js";
import type { DType } from "./dtype.js";
import { ensure, RankConflict } from "./errors.js";
import { formatShape, type Shape, sameShape } from "./shape.js";

export interface ListType {
  readonly length: D.Dim;
  /** No element has been stored yet, so the elements' shape is still open. */
  readonly blank: boolean;
}

export interface Type {
  readonly dtype: DType;
  /** For a list, the shape of its elements, with `UNKNOWN` where they may differ. */
  readonly shape: Shape;
  readonly list?: ListType;
  /** What is known of the elements of a small integer or boolean tensor, such as a shape. */
  readonly symbolic?: readonly D.Dim[];
}

export function formatType({ dtype, shape, list }: Type): string {
  if (!list) return dtype + formatShape(shape);
  return `list<${list.length} of ${dtype}${list.blank ? "" : formatShape(shape)}>`;
}

const joinDims = (a: D.Dim, b: D.Dim) => (D.same(a, b) ? a : D.UNKNOWN);

/** The type of a value that may be either. */
export function joinTypes(a: Type, b: Type): Type {
  const both = () => `${formatType(a)} or ${formatType(b)}`;
  ensure(a.dtype === b.dtype && !a.list === !b.list, () => `one value may be ${both()}`);
  const x = a.list?.blank ? b.shape : a.shape;
  const y = b.list?.blank ? a.shape : b.shape;
  if (x.length !== y.length) throw new RankConflict(`a value has no fixed rank: it may be ${both()}`);
  return {
    dtype: a.dtype,
    shape: x.map((dim, axis) => joinDims(dim, y[axis])),
    list: a.list && b.list && { length: joinDims(a.list.length, b.list.length), blank: a.list.blank && b.list.blank },
  };
}

/** Whether two types say the same, where `UNKNOWN` says the same as `UNKNOWN`. */
export const sameType = (a: Type, b: Type): boolean =>
  a.dtype === b.dtype && ((!a.list && !b.list && sameShape(a.shape, b.shape)) || formatType(a) === formatType(b));
