/**
 * Reads a list's elements straight from the values that were put in, wherever that is known during conversion.
 * The elements may differ in shape.
 *
 *   list_concat(list_extend(list_append(list_new(0), a), rows))  →  concat(a, reshape(rows))
 */
import * as D from "../../graph/dim.js";
import { type Call, splatOf, type Value } from "../../graph/graph.js";
import { indices, movingAxis, repeated } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { isListOp } from "../../ops/lists.js";
import { type Rule, rulePass } from "../rewrite.js";

/** One element, several as the rows of a tensor, or one that is not set. */
type Piece = { readonly element: Value } | { readonly rows: Value } | undefined;

/** Longer lists are not worth taking apart. */
const MAX_PIECES = 4096;

const lengthOf = (pieces: readonly Piece[]) =>
  D.sum(pieces.map((piece) => (piece && "rows" in piece ? piece.rows.shape[0] : 1)));

/** Pieces of one element each, if the length is fixed. */
function singles(b: Builder, pieces: readonly Piece[]): Piece[] | undefined {
  const length = lengthOf(pieces);
  if (typeof length !== "number" || length > MAX_PIECES) return undefined;
  return pieces.flatMap((piece) =>
    piece && "rows" in piece
      ? indices(Number(piece.rows.shape[0])).map((i) => ({ element: b.gather(piece.rows, i) }))
      : [piece],
  );
}

function piecesAfter(b: Builder, call: Call, before: readonly Piece[] | undefined): readonly Piece[] | undefined {
  const [first, second, third] = call.inputs;
  if (call.op === "list_from") return [{ rows: first }];
  if (call.op === "list_new") {
    const length = splatOf(first);
    return length !== undefined && length >= 0 && length <= MAX_PIECES ? repeated(undefined, length) : undefined;
  }
  if (!before || before.length >= MAX_PIECES) return undefined;
  if (call.op === "list_append") return [...before, { element: second }];
  if (call.op === "list_extend") return [...before, { rows: second }];
  const position = splatOf(second);
  const elements = position === undefined ? undefined : singles(b, before);
  if (position === undefined || !elements || position < 0 || position > elements.length) return undefined;
  if (call.op === "list_erase") return elements.toSpliced(position, 1);
  const overwritten = call.op === "list_set" ? 1 : 0;
  return elements.toSpliced(position, overwritten, { element: third });
}

/** The rows of `x`, joined along one of their axes. */
export function concatRows(b: Builder, x: Value, axis: number): Value {
  const [count, ...row] = x.shape;
  return b.reshape(
    b.transpose(x, movingAxis(x.rank, 0, axis)),
    row.map((size, i) => (i === axis ? b.count([count, size]) : size)),
  );
}

function read(b: Builder, call: Call, pieces: readonly Piece[]): Value | undefined {
  const sample = pieces.find((piece) => piece);
  if (!sample) return undefined;
  if (call.op === "list_length") return b.dim(lengthOf(pieces));
  const shape = "rows" in sample ? sample.rows.shape.slice(1) : sample.element.shape;
  const filled = pieces.map((piece) => piece ?? { element: b.zeros(shape, call.inputs[0].dtype) });
  if (call.op === "list_stack") {
    const parts = filled.map((piece) => ("rows" in piece ? piece.rows : b.unsqueeze(piece.element, [0])));
    return b.concat(parts, 0);
  }
  if (call.op === "list_concat") {
    const { axis } = call.attrs;
    const parts = filled.map((piece) => ("rows" in piece ? concatRows(b, piece.rows, axis) : piece.element));
    return b.concat(parts, axis);
  }
  const position = splatOf(call.inputs[1]);
  const found = position === undefined ? undefined : singles(b, filled)?.[position];
  return found && "element" in found ? found.element : undefined;
}

function ruleFor(): Rule {
  const known = new Map<Value, readonly Piece[] | undefined>();
  return (b, call, node) => {
    if (!isListOp(call)) return undefined;
    const before = known.get(call.inputs[0]);
    if (!node.outputs[0].list) return before && read(b, call, before);
    const [list] = b.emit(call);
    // The builder may have given a list that is known already, or an op that stands for this one.
    if (!known.has(list)) known.set(list, piecesAfter(b, list.producer ?? call, before));
    return list;
  };
}

export const unpackLists = rulePass("unpack lists", isListOp, ruleFor);
