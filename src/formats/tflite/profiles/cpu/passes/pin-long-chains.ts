/**
 * XNNPACK makes a table of up to ten elementwise operators that start from 8 bits. If the chain goes on, it makes a second
 * table out of the first and frees that twice. A tensor with a second reader ends a chain.
 *
 *   y = QUANTIZE(TANH(… x))   →   the same, and SHAPE(y)
 */
import { sameShape } from "../../../../../graph/shape.js";
import { subgraphPass } from "../../../operators/edit.js";
import { type Operator, type OperatorTensor, operandsOf } from "../../../operators/graph.js";
import { pinner } from "../../../operators/pin.js";
import { isLayer } from "../../../write/integers/kernels.js";

const LONGEST_CHAIN = 10;

const mayBeElementwise = (operator: Operator) =>
  !isLayer(operator) && operandsOf(operator).some(({ shape }) => sameShape(shape, operator.outputs[0].shape));

const hasEightBits = ({ type, data }: OperatorTensor) => !data && (type === "INT8" || type === "UINT8");

export const pinLongChains = subgraphPass("pin long chains", (editor) => {
  const pin = pinner(editor);
  /** For a tensor that a chain goes on from, the number of operators so far. */
  const lengths = new Map<OperatorTensor, number>();
  for (const operator of editor.operators.filter(({ outputs }) => outputs.length === 1).filter(mayBeElementwise)) {
    const earlier = operandsOf(operator).flatMap((x) => lengths.get(x) ?? (hasEightBits(x) ? 0 : []));
    const [y] = operator.outputs;
    if (earlier.length === 0 || editor.uses(y) !== 1) continue;
    const length = Math.max(...earlier) + 1;
    if (length < LONGEST_CHAIN) lengths.set(y, length);
    else pin(y);
  }
});
