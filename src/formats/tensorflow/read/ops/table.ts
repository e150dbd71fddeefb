import type { Value } from "../../../../graph/graph.js";
import type { PlainOp } from "../../../../ops/builder/builder.js";
import type { Context, Outputs } from "../translator.js";

export type OpNode = Pick<Context, "b" | "attrs" | "note" | "options">;

/** It takes the node's inputs as parameters, and is not called with fewer than it declares. */
export type OpTranslator = (node: OpNode, ...inputs: Value[]) => Outputs<Value>;

export type OpTable = Readonly<Record<string, OpTranslator>>;

/** One translator under several names. */
export const alike = (names: readonly string[], translate: OpTranslator): OpTable =>
  Object.fromEntries(names.map((name) => [name, translate]));

export const unary =
  (op: PlainOp): OpTranslator =>
  ({ b }, x) =>
    b.op(op, [x]);

export const binary =
  (op: PlainOp): OpTranslator =>
  ({ b }, x, y) =>
    b.op(op, [x, y]);
