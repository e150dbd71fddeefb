/** `onert` computes on integers, but moves only floats and int32. */
import type { Value } from "../../../graph/graph.js";
import { definitionOf } from "../../../ops/index.js";
import { dataOperands, holdsData } from "../../../ops/operands.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { exactQuotient } from "../../../passes/lowerings/division.js";

/** Moves the high and the low half of each int64 by an op that the target has for int32. */
export const int64InHalves: Lowering = (b, call, _, { ops }) => {
  const data = dataOperands(call);
  const dtypes = ops[call.op]?.dtypes;
  const applies = definitionOf(call).moves && dtypes?.includes("int32") && !dtypes.includes("int64");
  if (!applies || data[0].dtype !== "int64") return undefined;
  const unit = b.scalar(2 ** 32);
  const low = (x: Value) => b.cast(x, "int32");
  const high = (x: Value) => low(exactQuotient(b, b.sub(x, b.cast(low(x), "int64")), unit));
  const moved = (half: (x: Value) => Value) => {
    const inputs = call.inputs.map((x, i) => (holdsData(call, i) ? half(x) : x));
    return b.emit({ ...call, inputs }).map((y) => b.cast(y, "int64"));
  };
  const lows = moved(low);
  const highs = moved(high);
  return lows.map((y, i) => b.add(y, b.mul(highs[i], unit)));
};
