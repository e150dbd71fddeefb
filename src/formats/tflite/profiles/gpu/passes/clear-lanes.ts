/**
 * Where the channels are no multiple of four, the last vector has unused lanes. An elementwise kernel computes those
 * too, and a division leaves NaN there. A kernel that sums over the channels then multiplies it by zero, and gives NaN
 * throughout. So the lanes are cleared first, by a condition that is true for each channel and padded with false.
 *
 *   FULLY_CONNECTED(DIV(x, y)[…, 5])   →   FULLY_CONNECTED(SELECT_V2(true[5], DIV(x, y), 0))
 */
import { Tensor } from "../../../../../graph/tensor.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type Operator, type OperatorTensor, operandsOf } from "../../../operators/graph.js";
import { constantTensor } from "../../../operators/list.js";
import { LANES } from "../lanes.js";

/** Past this, two such numbers may make an infinity, even in float16. */
const MODEST = 1e4;

const hasPole = isOneOf("LOG", "RSQRT", "SQRT", "EXP", "FLOOR_MOD");
// biome-ignore format: one list
const mixesChannels = isOneOf(
  "FULLY_CONNECTED", "CONV_2D", "TRANSPOSE_CONV", "BATCH_MATMUL", "SUM", "MEAN", "REDUCE_PROD", "SOFTMAX", "CUMSUM",
);

const channelsOf = (tensor: OperatorTensor | undefined) => Number(tensor?.shape.at(-1) ?? 1);
const isExtreme = ({ data }: OperatorTensor) => data?.size === 1 && !(Math.abs(data.numeric[0]) <= MODEST);

function soilsLanes(operator: Operator): boolean {
  const [, divisor] = operator.inputs;
  const dividesByLanes = operator.name === "DIV" && divisor?.data?.size !== 1;
  return dividesByLanes || hasPole(operator) || operandsOf(operator).some(isExtreme);
}

export const clearLanes = subgraphPass("clear unused lanes", (editor) => {
  const soiled = new Set<OperatorTensor | undefined>();
  for (const operator of editor.operators) {
    const [y] = operator.outputs;
    if (mixesChannels(operator)) {
      const inputs = operator.inputs.map((x) => {
        if (!x || !soiled.has(x)) return x;
        const used = constantTensor(Tensor.generate("bool", [1, 1, 1, channelsOf(x)], () => true));
        return editor.before(operator).op("SELECT_V2", [used, x, constantTensor(Tensor.scalar("float32", 0))], x);
      });
      if (inputs.some((x, slot) => x !== operator.inputs[slot])) editor.update(operator, { inputs });
    } else if (y.type === "FLOAT32" && channelsOf(y) % LANES !== 0) {
      const inherits = operator.inputs.some((x) => soiled.has(x) && channelsOf(x) === channelsOf(y));
      if (inherits || soilsLanes(operator)) soiled.add(y);
    }
  }
});
