/**
 * Makes every int64 tensor an int32 one, and drops the casts between the two. A constant that does not fit is refused,
 * except for the type's ends, which stand for "no bound". The biases of 16-bit kernels, which have a scale, stay.
 */
import { extremes } from "../../../../graph/dtype.js";
import { refuse } from "../../../../graph/errors.js";
import { Tensor } from "../../../../graph/tensor.js";
import { editSubgraphs, mapTensors } from "../../operators/edit.js";
import type { OperatorPass, OperatorTensor } from "../../operators/graph.js";
import type { TensorType } from "../../schema/options.js";

const [LOWEST, HIGHEST] = extremes("int32").map(Number);
const UNBOUNDED = 2 ** 62;

function narrowData(data: Tensor, runtime: string): Tensor {
  const values = data.numbers();
  const wide = values.find((value) => (value < LOWEST || value > HIGHEST) && Math.abs(value) < UNBOUNDED);
  if (wide !== undefined) refuse(`${runtime} has no int64, and the model's constant ${wide} does not fit in int32`);
  return Tensor.generate("int32", data.shape, (i) => Math.min(Math.max(values[i], LOWEST), HIGHEST));
}

const narrowType = (type: TensorType | undefined) => (type === "INT64" ? "INT32" : type);

export const narrowIntegers = (runtime: string): OperatorPass => ({
  name: "narrow integers",
  run(graph) {
    const narrow = (tensor: OperatorTensor): OperatorTensor =>
      tensor.type === "INT64" && !tensor.quantization
        ? { ...tensor, type: "INT32", data: tensor.data && narrowData(tensor.data, runtime) }
        : tensor;
    const subgraphs = graph.subgraphs.map((subgraph) => mapTensors(subgraph, narrow));
    return editSubgraphs({ ...graph, subgraphs }, (editor) => {
      for (const operator of editor.operators) {
        const [x] = operator.inputs;
        if (operator.name === "ARG_MAX" || operator.name === "ARG_MIN") {
          editor.update(operator, { options: { outputType: "INT32" } });
        } else if (
          operator.name === "CAST" &&
          x?.type === operator.outputs[0].type &&
          x.quantization === operator.outputs[0].quantization
        ) {
          editor.replace(operator, [x]);
        } else if (operator.name === "CAST") {
          const { inDataType, outDataType } = operator.options;
          editor.update(operator, {
            options: { inDataType: narrowType(inDataType), outDataType: narrowType(outDataType) },
          });
        }
      }
    });
  },
});
