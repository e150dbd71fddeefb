/** For targets that compute on integers, but select, move or look up only floats. */
import type { Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { definitionOf } from "../../ops/index.js";
import { dataOperands, holdsData } from "../../ops/operands.js";
import type { Lowering } from "../capabilities.js";
import { liesWithin } from "./bounds.js";

/** y + condition·(x - y) is exact, because integers wrap. */
export const selectByArithmetic: Lowering = (b, { op, inputs }, { outputs: [{ dtype }] }) => {
  if (op !== "select" || (dtype !== "int32" && dtype !== "int64")) return undefined;
  const [condition, x, y] = inputs;
  return b.add(y, b.mul(b.cast(condition, dtype), b.sub(x, y)));
};

/** Every integer up to here is a float32. */
const EXACT = 2 ** 24;
const HALF = 2 ** 16;

/**
 * Moves integers of 32 bits as floats: whole where they are known to be small, and otherwise as two halves.
 *
 *   move(x)   →   int(move(float(x / 65536)))·65536 + int(move(float(x rem 65536)))
 */
export function movedAsFloats(
  b: Builder,
  data: readonly Value[],
  move: (floats: Value[]) => readonly Value[],
): Value[] {
  const [{ dtype }] = data;
  const moved = (parts: readonly Value[]) => move(parts.map((x) => b.cast(x, "float32"))).map((y) => b.cast(y, dtype));
  if (data.every((x) => liesWithin(x, -EXACT, EXACT))) return moved(data);
  const highs = data.map((x) => b.div(x, HALF));
  const lows = moved(data.map((x, i) => b.sub(x, b.mul(highs[i], HALF))));
  return moved(highs).map((high, i) => b.add(b.mul(high, HALF), lows[i]));
}

/** Only for targets that narrow int64 to 32 bits. */
export const moveIntegersAsFloats: Lowering = (b, call, _, { ops }) => {
  const data = dataOperands(call);
  const dtypes = ops[call.op]?.dtypes;
  const isInteger = data[0]?.dtype === "int32" || data[0]?.dtype === "int64";
  if (!definitionOf(call).moves || !isInteger || !dtypes || dtypes.includes(data[0].dtype)) return undefined;
  return movedAsFloats(b, data, (floats) => {
    const inputs = call.inputs.map((x, slot) => (holdsData(call, slot) ? floats[data.indexOf(x)] : x));
    return b.emit({ ...call, inputs });
  });
};
